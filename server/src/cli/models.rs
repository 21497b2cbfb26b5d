//! `sidekeep models`. It asks the providers itself, since to start the service would resume a stopped turn.

use sidekeep_config::Loader;
use sidekeep_models::Models;
use sidekeep_protocol::methods::ModelDetails;
use sidekeep_service::list_models;
use sidekeep_view::words;

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::client::environment;
use crate::show::{Line, style};

/// A pipe gets bare names, for `grep` and `--model`.
pub async fn models(workspace: &Workspace, format: Format) -> Result<Exit, Failure> {
    let target = &workspace.target;
    let config =
        Loader::new(target.folders.config_file.clone(), sidekeep_tools::catalog()).load(&target.workspace)?;
    let list = list_models(&Models::default(), &config, &environment()).await;
    output::warn(&config.warnings);
    output::warn(&list.warnings);
    if format.json {
        output::json(&list)?;
    } else {
        let row = |details: &ModelDetails| {
            let is_default = list.default.as_ref() == Some(&details.name);
            let facts =
                words::joined([Some(words::model(details)), is_default.then(|| "default".to_owned())]);
            let name = Line::of(if is_default { style::BOLD } else { style::PLAIN }, &details.name);
            if facts.is_empty() || !output::is_for_a_person() {
                name
            } else {
                name.and(style::DIM, format!(" · {facts}"))
            }
        };
        output::lines(&list.details.iter().map(row).collect::<Vec<_>>())?;
    }
    Ok(if list.models.is_empty() { Exit::Usage } else { Exit::Done })
}
