//! `sidekeep setup`: chooses a model, or puts an editor's integration in place from the files that the binary carries.
//!
//! Each of them only makes a plan, so a dry run is the same run, and a fault in one file changes no other.

mod helix;
mod model;
mod plan;
mod settings;
mod vscode;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use sidekeep_host::Folders;

use crate::cli::block_on;
use crate::cli::failure::{Exit, Failure};
use plan::Plan;
pub use vscode::VSCODE_PROGRAMS;

#[derive(Args)]
#[command(disable_help_subcommand = true)]
pub struct Setup {
    #[command(subcommand)]
    subject: Subject,
    /// Show what would change, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
}

#[derive(Subcommand)]
enum Subject {
    /// Choose a provider and a model, store the key, and check that they work
    Model(model::Options),
    /// Install the plugin for Neovim
    Neovim,
    /// Add Sidekeep's keys and server to Helix's settings
    Helix,
    /// Install the extension for VS Code
    Vscode,
}

pub fn setup(Setup { subject, dry_run }: Setup) -> Result<Exit, Failure> {
    // Neovim and Helix follow XDG on macOS too.
    let user = || Xdg::new().map_err(|_| Failure::usage("cannot find your home folder; set HOME"));
    let plan = match subject {
        Subject::Model(options) => return block_on(model::set_up(options, dry_run)).map(|()| Exit::Done),
        Subject::Neovim => neovim(&user()?)?,
        Subject::Helix => helix::plan(&user()?, &Folders::from_environment()?)?,
        Subject::Vscode => vscode::plan(&Folders::from_environment()?)?,
    };
    if dry_run { plan.show() } else { plan.apply() }.map(|()| Exit::Done)
}

pub fn neovim_folder(user: &Xdg) -> PathBuf {
    neovim_data(user).join("site/pack/sidekeep/start/sidekeep")
}

pub fn neovim_data(user: &Xdg) -> PathBuf {
    let name = std::env::var_os("NVIM_APPNAME").filter(|name| !name.is_empty()).unwrap_or("nvim".into());
    user.data_dir().join(name)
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

pub fn on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())
}
