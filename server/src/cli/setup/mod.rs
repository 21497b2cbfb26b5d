//! `sidekeep setup`: puts an editor's integration in place, from the files that the binary carries.
//!
//! Each editor only makes a plan, so a dry run is the same run, and a fault in one file changes no other.

mod helix;
mod plan;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use sidekeep_host::Folders;

use crate::cli::failure::{Exit, Failure};
use crate::cli::workspace::quoted;
use plan::Plan;

pub const VSCODE_PROGRAMS: [&str; 4] = ["code", "codium", "code-insiders", "code-server"];

#[derive(Args)]
pub struct Setup {
    editor: Editor,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Editor {
    Neovim,
    Helix,
    Vscode,
}

pub fn setup(Setup { editor, dry_run }: Setup) -> Result<Exit, Failure> {
    // Neovim and Helix follow XDG on macOS too.
    let user = Xdg::new().map_err(|_| Failure::usage("cannot find your home folder; set HOME"))?;
    let plan = match editor {
        Editor::Neovim => neovim(&user)?,
        Editor::Helix => helix::plan(&user, &Folders::from_environment()?)?,
        Editor::Vscode => vscode(&Folders::from_environment()?)?,
    };
    if dry_run { plan.show() } else { plan.apply() }.map(|()| Exit::Done)
}

pub fn neovim_folder(user: &Xdg) -> PathBuf {
    let name = std::env::var_os("NVIM_APPNAME").filter(|name| !name.is_empty()).unwrap_or("nvim".into());
    user.data_dir().join(name).join("site/pack/sidekeep/start/sidekeep")
}

pub fn helix_folder(user: &Xdg) -> PathBuf {
    user.config_dir().join("helix")
}

fn neovim(user: &Xdg) -> Result<Plan, Failure> {
    let folder = neovim_folder(user);
    let mut plan = Plan::default();
    plan.mirror(&folder, sidekeep_editors::NEOVIM, &[])?;
    plan.advise_on_path();
    plan.advise("Restart Neovim, and run :Sidekeep. `:help sidekeep` is the manual.");
    plan.advise(format!("lazy.nvim loads only what it knows of, so give it {{ dir = {folder:?} }}."));
    Ok(plan)
}

/// A package can only be built with Node, which Sidekeep's own build does without.
fn vscode(folders: &Folders) -> Result<Plan, Failure> {
    let folder = folders.state.join("vscode");
    let mut plan = Plan::default();
    plan.mirror(&folder, sidekeep_editors::VSCODE, &["node_modules", "dist", "sidekeep.vsix"])?;
    plan.advise_on_path();
    let code = VSCODE_PROGRAMS.into_iter().find(|name| on_path(name).is_some());
    plan.advise("This builds the extension and installs it. It needs Node 22 or later:");
    plan.advise(format!(
        "  (cd {} && npm ci --ignore-scripts && npm run package && {} --install-extension sidekeep.vsix)",
        quoted(&folder.to_string_lossy()),
        code.unwrap_or("code"),
    ));
    Ok(plan)
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
}
