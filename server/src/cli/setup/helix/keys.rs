//! config.toml: the display settings, and one menu of keys.

use std::path::Path;

use toml_edit::{Item, Value};

use super::USUAL_FOLDER;
use crate::cli::failure::Failure;
use crate::cli::setup::plan::Plan;
use crate::cli::setup::settings::{Settings, entries, ours};

const SPACE: [&str; 3] = ["keys", "normal", "space"];
/// Helix leaves these free in its space menu. Our file uses the first.
const MENU_KEYS: [&str; 4] = ["i", "I", "A", "Z"];
/// Sidekeep works without this setting, so a person's own choice stands.
const OPTIONAL: &str = "display-progress-messages";

/// Returns the keys that open our menu.
pub fn add(config: &mut Settings, prompt: &Path, plan: &mut Plan) -> Result<Option<String>, Failure> {
    let ours = ours(sidekeep_editors::HELIX_CONFIG)?;
    for (section, settings) in entries(&ours["editor"]) {
        for (name, wanted) in entries(settings) {
            switch_on(config, section, name, wanted, plan)?;
        }
    }
    let Some(menu) = menu_key(config) else { return Ok(None) };
    let table = config.table(&[&SPACE[..], &[menu.as_str()]].concat())?;
    for (key, binding) in entries(&ours["keys"]["normal"]["space"][MENU_KEYS[0]]) {
        if let (false, Some(binding)) = (table.contains_key(key), binding.as_value()) {
            table.insert(key, Item::Value(with_prompt(binding, prompt)));
        }
    }
    Ok(Some(format!("Space {menu}")))
}

fn switch_on(
    config: &mut Settings,
    section: &str,
    name: &str,
    wanted: &Item,
    plan: &mut Plan,
) -> Result<(), Failure> {
    let table = config.table(&["editor", section])?;
    let Some((theirs, wanted)) = table.get_mut(name).and_then(Item::as_value_mut).zip(wanted.as_value())
    else {
        table.insert(name, wanted.clone());
        return Ok(());
    };
    if name != OPTIONAL && (theirs.as_str(), theirs.as_bool()) != (wanted.as_str(), wanted.as_bool()) {
        let [old, new] = [&*theirs, wanted].map(|value| value.clone().decorated("", ""));
        plan.advise(format!(
            "editor.{section}.{name} goes from {old} to {new}, or Helix would hide what Sidekeep says."
        ));
        let comments = theirs.decor().clone();
        *theirs = new;
        *theirs.decor_mut() = comments;
    }
    Ok(())
}

/// Gives the menu key of an earlier setup, wherever the person has moved it in the space menu, or else a free one.
fn menu_key(config: &Settings) -> Option<String> {
    let Some(space) = config.get(&SPACE) else { return Some(MENU_KEYS[0].to_owned()) };
    let is_ours = |menu| entries(menu).any(|(_, binding)| binding.to_string().contains("sidekeep.send"));
    let earlier = entries(space).find(|(_, menu)| is_ours(menu)).map(|(key, _)| key);
    let free = MENU_KEYS.into_iter().find(|key| space.is_table_like() && space.get(key).is_none());
    earlier.or(free).map(str::to_owned)
}

fn with_prompt(binding: &Value, prompt: &Path) -> Value {
    if let Some(sequence) = binding.as_array() {
        return sequence.iter().map(|command| with_prompt(command, prompt)).collect();
    }
    let path = prompt.to_string_lossy();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "~/._-".contains(c));
    // Helix's command line takes single quotes as they are, and a doubled one for itself.
    let word = if is_plain { path.into_owned() } else { format!("'{}'", path.replace('\'', "''")) };
    binding.as_str().unwrap_or_default().replace(&format!("~/{USUAL_FOLDER}/prompt.md"), &word).into()
}
