//! The user's settings, the workspace's, and the rules that `always` has saved.

use sidekeep_config::{Config, Consent, Trust};
use sidekeep_protocol::Refusal;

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
    let consent = Consent::of(file, &workspace.target.workspace);
    let warnings = config.warnings.iter().map(|warning| Check::Config.warning(warning));
    let consents = trust(workspace, &consent).into_iter().chain(rules(&consent));
    [Check::Config.ok(source)].into_iter().chain(warnings).chain(consents).collect()
}

fn trust(workspace: &Workspace, consent: &Consent) -> Option<Finding> {
    let file = consent.settings.display();
    let remedy = format!("To let all of it count, read it and run: {}", workspace.command("trust"));
    Some(match consent.trust() {
        Ok(Trust::NotNeeded) => return None,
        Ok(Trust::Given) => Check::Trust.ok(format!("{file} is trusted")),
        Ok(Trust::NotGiven) => Check::Trust.warning(format!("{file} is not trusted")).remedy(remedy),
        Ok(Trust::Outdated) => Check::Trust.warning(format!("{file} is no longer trusted")).remedy(remedy),
        Err(refusal) => Check::Trust.error(refusal.message),
    })
}

fn rules(consent: &Consent) -> Option<Finding> {
    let text = std::fs::read_to_string(&consent.rules).ok()?;
    let count = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).count();
    let (rules, file) = (words::count(count, "rule"), consent.rules.display());
    Some(Check::Rules.ok(format!("`always` has saved {rules} in {file}")))
}
