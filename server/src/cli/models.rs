//! `sidekeep models`. It asks the providers itself, since to start the service would resume a stopped turn.

use sidekeep_config::Loader;
use sidekeep_models::Models;
use sidekeep_service::list_models;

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
        let default = list.default.as_deref().filter(|_| output::is_for_a_person());
        output::lines(&list.models.iter().map(|model| row(model, default)).collect::<Vec<_>>())?;
    }
    Ok(if list.models.is_empty() { Exit::Usage } else { Exit::Done })
}

fn row(model: &str, default: Option<&str>) -> Line {
    if default == Some(model) {
        Line::of(style::BOLD, model).and(style::DIM, " · default")
    } else {
        Line::of(style::PLAIN, model)
    }
}
