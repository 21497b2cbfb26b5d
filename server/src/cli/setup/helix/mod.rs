//! Merges our keys, settings and server into a person's Helix configuration.

mod installed;
mod keys;
mod languages;

use std::path::Path;

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;
use sidekeep_host::Folders;

use super::plan::Plan;
use crate::cli::failure::Failure;
use crate::cli::setup::settings::Settings;
use crate::lsp::standard;
use installed::Helix;

/// How the files in `editors/helix` spell the folder of the prompt and the pages, under the home folder.
const USUAL_FOLDER: &str = ".local/state/sidekeep/chat";

pub fn plan(user: &Xdg, folders: &Folders) -> Result<Plan, Failure> {
    let folder = super::helix_folder(user);
    let mut config = Settings::read(folder.join("config.toml"))?;
    let mut languages = Settings::read(folder.join("languages.toml"))?;
    let helix = Helix::find()?;

    // The paths start from the home folder, so that the configuration can be shared between machines.
    let prompt = standard::prompt_file(folders);
    let prompt =
        prompt.strip_prefix(user.home_dir()).map_or(prompt.clone(), |rest| Path::new("~").join(rest));
    let pages = standard::folder(folders);
    let pages = pages.strip_prefix(user.home_dir()).unwrap_or(&pages);

    let mut plan = Plan::default();
    let menu = keys::add(&mut config, &prompt, &mut plan)?;
    languages::add(&mut languages, &helix, pages, menu.as_deref())?;
    config.save(&mut plan);
    languages.save(&mut plan);
    for (path, content) in sidekeep_editors::HELIX.iter().filter(|(path, _)| path.starts_with("runtime/")) {
        let file = folder.join(path);
        if !file.exists() {
            plan.edit(file, None, String::from_utf8_lossy(content).into_owned());
        }
    }
    plan.advise(match menu {
        Some(menu) => format!("Restart Helix. {menu} i opens the prompt, and {menu} shows the other keys."),
        None => {
            "No key was free. Restart Helix, and run `:lsp-workspace-command sidekeep.prompt`.".to_owned()
        }
    });
    Ok(plan)
}
