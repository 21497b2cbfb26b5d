//! Asks the editor what its language servers say of some files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use lsp_types::Url;
use serde_json::{Value, json};
use sidekeep_protocol::link::{FileProblems, Problem};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::messages::Messages;

const METHOD: &str = "sidekeep/diagnostics";
/// The editor gets this long beyond its own wait.
const GRACE: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(4);
const MOST_PROBLEMS: usize = 1000;
/// LSP's numbers for the severities that matter here.
const ERROR: u64 = 1;
const WARNING: u64 = 2;

#[derive(Default)]
pub struct Diagnostics {
    /// The editor said in `initialize` that it answers.
    pub is_offered: bool,
    unanswered: HashMap<String, oneshot::Sender<Value>>,
}

impl Diagnostics {
    /// Sends the requests at once. The future gives the files for which an answer comes in time.
    pub fn ask(
        &mut self,
        messages: &mut Messages,
        paths: Vec<PathBuf>,
        wait: Duration,
    ) -> impl Future<Output = Vec<FileProblems>> + use<> {
        let (wait, mut asked) = (wait.min(LONGEST_WAIT), Vec::new());
        let end = Instant::now() + wait;
        self.unanswered.retain(|_, answer| !answer.is_closed());
        for path in paths.into_iter().filter(|_| self.is_offered) {
            let Ok(uri) = Url::from_file_path(&path) else { continue };
            let (sender, answer) = oneshot::channel();
            let id = messages.request(METHOD, json!({ "uri": uri, "waitMs": wait.as_millis() as u64 }));
            self.unanswered.insert(id, sender);
            asked.push(async move {
                let result = timeout_at(end + GRACE, answer).await.ok()?.ok()?;
                let problems =
                    result["diagnostics"].as_array()?.iter().filter_map(problem).take(MOST_PROBLEMS);
                Some(FileProblems { path, problems: problems.collect(), is_settled: Instant::now() < end })
            });
        }
        async { futures_util::future::join_all(asked).await.into_iter().flatten().collect() }
    }

    pub fn take_response(&mut self, response: &Value) {
        if let Some(answer) = response["id"].as_str().and_then(|id| self.unanswered.remove(id)) {
            answer.send(response["result"].clone()).ok();
        }
    }
}

/// The specification recommends taking a diagnostic with no severity for an error.
fn problem(diagnostic: &Value) -> Option<Problem> {
    let severity =
        Some(diagnostic["severity"].as_u64().unwrap_or(ERROR)).filter(|severity| *severity <= WARNING)?;
    Some(Problem {
        line: u32::try_from(diagnostic["range"]["start"]["line"].as_u64()?).ok()?.saturating_add(1),
        is_error: severity == ERROR,
        message: diagnostic["message"].as_str()?.to_owned(),
        source: diagnostic["source"].as_str().map(str::to_owned),
    })
}
