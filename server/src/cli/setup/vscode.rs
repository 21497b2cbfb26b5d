//! Installs the extension that a released binary carries. Any other binary carries its source, since a package
//! can only be built with Node, which `cargo install` does without.

use sidekeep_editors::VSCODE;
use sidekeep_host::Folders;

use super::on_path;
use super::plan::Plan;
use crate::cli::failure::Failure;
use crate::cli::workspace::quoted;

pub const VSCODE_PROGRAMS: [&str; 4] = ["code", "codium", "code-insiders", "code-server"];
const PACKAGE: &str = "sidekeep.vsix";

pub fn plan(folders: &Folders) -> Result<Plan, Failure> {
    let folder = folders.state.join("vscode");
    let code = VSCODE_PROGRAMS.into_iter().find(|name| on_path(name).is_some());
    let mut plan = Plan::default();
    plan.mirror(&folder, VSCODE, &["node_modules", "dist", PACKAGE])?;
    plan.advise_on_path();
    let package = folder.join(PACKAGE).to_string_lossy().into_owned();
    match (VSCODE.iter().any(|(name, _)| *name == PACKAGE), code) {
        (true, Some(code)) => {
            plan.run(code, ["--install-extension", &package, "--force"]);
            plan.advise("Reload VS Code's window, and choose Sidekeep in its activity bar.");
        }
        (true, None) => plan.advise(format!(
            "`code` is not on your PATH. In VS Code, run \"Extensions: Install from VSIX\" and choose {package}"
        )),
        (false, _) => {
            plan.advise("This sidekeep was built from source, so it carries only the source of the extension.");
            plan.advise("Install the .vsix of a release, or build one with Node 22 or later:");
            plan.advise(format!(
                "  (cd {} && npm ci --ignore-scripts && npm run package && {} --install-extension {PACKAGE})",
                quoted(&folder.to_string_lossy()),
                code.unwrap_or("code"),
            ));
        }
    }
    Ok(plan)
}
