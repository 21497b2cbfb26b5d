//! The user's settings, the workspace's, and the rules that `always` has saved.

use sidekeep_config::{Config, Consent};
use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::TrustStatus;

use super::finding::{Check, Finding};
use crate::cli::workspace::Workspace;
use crate::show::words;

pub fn check(workspace: &Workspace, config: Result<&Config, &Refusal>) -> Vec<Finding> {
    let file = &workspace.target.folders.config_file;
    let config = match config {
        Ok(config) => config,
        Err(refusal) => {
            let remedy =
                "Mend that, and run this again: the key, the model, the sandbox and MCP were not checked.";
            return vec![Check::Config.error(&refusal.message).remedy(remedy)];
        }
    };
    let source = if file.exists() {
        file.display().to_string()
    } else {
        format!("the defaults; `sidekeep init` writes {}", file.display())
    };
    let consent = workspace.target.consent();
    let warnings = config.warnings.iter().map(|warning| Check::Config.warning(warning));
    let consents = trust(workspace).into_iter().chain(rules(&consent));
    [Check::Config.ok(source)].into_iter().chain(warnings).chain(consents).collect()
}

fn trust(workspace: &Workspace) -> Option<Finding> {
    let state = match workspace.target.loader().review(&workspace.target.workspace) {
        Ok(review) => review.state(),
        Err(refusal) => {
            return Some(Check::Trust.warning(format!("it cannot be given: {}", refusal.message)));
        }
    };
    let firsts = state.allows.iter().filter_map(|allowance| allowance.lines().next());
    let list: String = firsts.flat_map(|line| ["\n", line.trim_end_matches(':')]).collect();
    let [show, give] = ["trust --dry-run", "trust"].map(|command| workspace.command(command));
    let remedy = format!("To let all of it count, read it with `{show}`, and run: {give}");
    Some(match state.status {
        TrustStatus::NotNeeded => return None,
        TrustStatus::Given => {
            Check::Trust.ok(format!("this workspace is trusted with what it asks for:{list}"))
        }
        TrustStatus::NotGiven => {
            Check::Trust.warning(format!("this workspace is not trusted:{list}")).remedy(remedy)
        }
        TrustStatus::Outdated => Check::Trust
            .warning(format!("this workspace has changed since you trusted it:{list}"))
            .remedy(remedy),
    })
}

fn rules(consent: &Consent) -> Option<Finding> {
    let text = std::fs::read_to_string(&consent.rules).ok()?;
    let count = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).count();
    let (rules, file) = (words::count(count, "rule"), consent.rules.display());
    Some(Check::Rules.ok(format!("`always` has saved {rules} in {file}")))
}
