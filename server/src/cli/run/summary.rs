//! The one line of JSON with which `--summary` ends a run.

use serde::Serialize;
use sidekeep_protocol::facts::Outcome;
use sidekeep_protocol::methods::Diff;
use sidekeep_protocol::transcript::ChangedFile;
use sidekeep_protocol::{Refusal, SessionId, TokenTotals, TurnId};

use crate::cli::arguments::Following;
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::client::Client;
use crate::show::changes::Changes;

/// Every field is always there, so that a script need not test for it. What is not known is null.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub session_id: Option<SessionId>,
    pub turn_id: Option<TurnId>,
    pub outcome: Option<Outcome>,
    pub exit_code: u8,
    pub answer: Option<String>,
    pub error: Option<String>,
    pub files: Option<Vec<ChangedFile>>,
    pub cost: Option<f64>,
    pub usage: TokenTotals,
    pub blocked: Vec<SessionId>,
}

impl Summary {
    /// Prints the line if it is wanted, however the run ended.
    pub fn close(mut self, following: Following, ending: Result<Exit, Failure>) -> Result<Exit, Failure> {
        if following.summary {
            self.exit_code = ending.as_ref().map_or_else(|failure| failure.exit, |exit| *exit) as u8;
            self.error = ending.as_ref().err().map(|failure| failure.message.clone());
            self.cost = self.usage.cost;
            let printed = output::json(&self);
            return ending.and_then(|exit| printed.map(|_| exit));
        }
        ending
    }
}

pub async fn changed_files(
    client: &mut Client,
    session: &SessionId,
    turn: &TurnId,
) -> Result<Vec<ChangedFile>, Refusal> {
    let query =
        Diff { session_id: session.clone(), turn_id: Some(turn.clone()), paths: None, after_path: None };
    let (mut changes, mut files) = (Changes::new(query), Vec::new());
    while let Some(page) = changes.next(client).await? {
        files.extend(page.into_iter().map(|file| ChangedFile { path: file.path, status: file.status }));
    }
    Ok(files)
}
