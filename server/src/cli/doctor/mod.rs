//! `sidekeep doctor`: looks at everything that work depends on, and says how to mend it. It writes nothing,
//! starts no service and spends no tokens.

mod editors;
mod finding;
mod journal;
mod logout;
mod model;
mod settings;
mod setup;
mod system;
mod tools;

use finding::{Finding, Health};
use serde_json::json;

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;
use crate::show::{Line, style, words};

pub async fn doctor(workspace: &Workspace, format: Format) -> Result<Exit, Failure> {
    let environment = crate::client::environment();
    let root = &workspace.target.workspace;
    let mut report = Report { findings: Vec::new(), format };

    report.add(system::check(root))?;
    let config = workspace.target.loader().load(root);
    report.add(settings::check(workspace, config.as_deref()))?;
    if let Ok(config) = &config {
        report.add(setup::check(workspace, config))?;
        report.add(model::check(workspace, config, &environment).await)?;
        report.add([tools::sandbox(config, root, &environment), tools::undo(config, root, &environment)])?;
        report.add(tools::servers(workspace, config, &environment).await)?;
    }
    report.add(journal::check(workspace).await)?;
    report.add(editors::check())?;
    report.add([logout::check(workspace, &environment).await])?;
    report.conclude()
}

struct Report {
    findings: Vec<Finding>,
    format: Format,
}

impl Report {
    /// A person sees each finding at once, since the next may take seconds.
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> Result<(), Failure> {
        for finding in findings {
            if !self.format.json {
                output::print(|screen| finding.print(screen))?;
            }
            self.findings.push(finding);
        }
        Ok(())
    }

    fn conclude(self) -> Result<Exit, Failure> {
        let count = |health| self.findings.iter().filter(|finding| finding.status == health).count();
        let (errors, warnings) = (count(Health::Error), count(Health::Warning));
        let verdict = match (errors, warnings) {
            (0, 0) => Line::of(style::GOOD, "Ready to work."),
            (0, _) => {
                Line::of(style::PLAIN, format!("Ready to work, with {}.", words::count(warnings, "warning")))
            }
            _ => Line::of(style::BAD, format!("Not ready: {} to mend.", words::count(errors, "error"))),
        };
        if self.format.json {
            output::json(json!({ "ready": errors == 0, "checks": self.findings }))?;
        } else {
            output::lines(&[Line::default(), verdict])?;
        }
        Ok(if errors == 0 { Exit::Done } else { Exit::Failed })
    }
}
