//! Which editors are installed, and whether each has what `sidekeep setup` gives it. None is started.

use std::fs;
use std::path::PathBuf;

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use toml_edit::DocumentMut;

use super::finding::{Check, Finding};
use crate::cli::setup::{VSCODE_PROGRAMS, helix_folder, neovim_data, neovim_folder, on_path};

struct Editor {
    name: &'static str,
    /// What `sidekeep setup` calls it.
    argument: &'static str,
    programs: &'static [&'static str],
    integration: fn(&Xdg) -> Integration,
}

enum Integration {
    Missing,
    /// Another release has set it up.
    Outdated,
    Present,
}

const EDITORS: [Editor; 3] = [
    Editor { name: "Neovim", argument: "neovim", programs: &["nvim"], integration: neovim },
    Editor { name: "Helix", argument: "helix", programs: &["hx", "helix"], integration: helix },
    Editor { name: "VS Code", argument: "vscode", programs: &VSCODE_PROGRAMS, integration: vscode },
];

pub fn check() -> Vec<Finding> {
    let Ok(user) = Xdg::new() else {
        return vec![Check::Editors.warning("cannot find your home folder").remedy("Set HOME.")];
    };
    let is_on_path = |program: &&str| on_path(program).is_some();
    let installed = EDITORS.iter().filter(|editor| editor.programs.iter().any(is_on_path));
    let mut findings: Vec<_> = installed.map(|editor| editor.check(&user)).collect();
    if findings.is_empty() {
        findings.push(Check::Editors.ok("none of Neovim, Helix and VS Code is on your PATH"));
    } else if !is_on_path(&"sidekeep") {
        let finding = Check::Editors.warning("`sidekeep` is not on your PATH, where editors look for it");
        findings.push(finding.remedy("Add its folder to PATH."));
    }
    findings
}

impl Editor {
    fn check(&self, user: &Xdg) -> Finding {
        let Self { name, argument, .. } = self;
        let trouble = match (self.integration)(user) {
            Integration::Present => return Check::Editors.ok(format!("{name} is set up")),
            Integration::Outdated => "was set up by another release",
            Integration::Missing => "is installed, but not set up",
        };
        Check::Editors.warning(format!("{name} {trouble}")).remedy(format!("Run: sidekeep setup {argument}"))
    }
}

fn neovim(user: &Xdg) -> Integration {
    let folder = neovim_folder(user);
    let is_current =
        |(path, content): &(&str, &[u8])| fs::read(folder.join(path)).is_ok_and(|found| found == *content);
    match folder.exists() {
        false if has_a_managed_plugin(user) => Integration::Present,
        false => Integration::Missing,
        true if sidekeep_editors::NEOVIM.iter().all(is_current) => Integration::Present,
        true => Integration::Outdated,
    }
}

/// A plugin manager names its clone after the repository, and keeps it up to date itself.
fn has_a_managed_plugin(user: &Xdg) -> bool {
    let entries =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let data = neovim_data(user);
    let packages = entries(data.join("site/pack")).flat_map(entries);
    let mut plugins = packages.chain([data.join("lazy"), data.join("plugged")]).flat_map(entries);
    plugins.any(|plugin| plugin.join("plugin/sidekeep.lua").is_file())
}

fn helix(user: &Xdg) -> Integration {
    let text = fs::read_to_string(helix_folder(user).join("languages.toml")).unwrap_or_default();
    let languages: DocumentMut = text.parse().unwrap_or_default();
    match languages.get("language-server").and_then(|servers| servers.get("sidekeep")) {
        Some(_) => Integration::Present,
        None => Integration::Missing,
    }
}

/// An extension's folder is named `PUBLISHER.NAME-VERSION`, and `-PLATFORM` may follow.
fn vscode(user: &Xdg) -> Integration {
    let homes = [".vscode", ".vscode-oss", ".vscode-insiders", ".vscode-server"]
        .map(|name| user.home_dir().join(name));
    let homes = homes.into_iter().chain([user.data_dir().join("code-server")]);
    let extensions = homes.filter_map(|home| home.join("extensions").read_dir().ok()).flatten().flatten();
    let versions: Vec<String> = extensions
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_prefix("sidekeep.sidekeep-")?.to_owned()))
        .collect();
    let is_current = |version: &String| {
        let rest = version.strip_prefix(env!("CARGO_PKG_VERSION"));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    match versions.iter().any(is_current) {
        true => Integration::Present,
        false if versions.is_empty() => Integration::Missing,
        false => Integration::Outdated,
    }
}
