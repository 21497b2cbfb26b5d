//! languages.toml: our server, and its place at the end of each language's list.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, InlineTable, Item, Table, TableLike, Value, value};

use super::installed::Helix;
use crate::cli::failure::Failure;
use crate::cli::setup::on_path;
use crate::cli::setup::settings::{Settings, entries, ours};

const NAME: &str = "sidekeep";
const SERVERS: &str = "language-servers";
/// Helix gives some default servers of these languages only some features, which `--health` does not show.
const UNKNOWABLE: &[&str] = &["gjs", "gts", "pkgbuild"];

pub fn add(settings: &mut Settings, helix: &Helix, pages: &Path, menu: Option<&str>) -> Result<(), Failure> {
    let ours = ours(sidekeep_editors::HELIX_LANGUAGES)?;
    add_server(settings, &ours["language-server"][NAME], menu)?;

    let misfit =
        settings.misfit("`language`", "a list of tables, each with a name and perhaps a list of servers");
    let languages = settings.document.entry("language").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    let Some(mut theirs) = tables(languages).filter(|all| all.iter().all(|language| is_sound(*language)))
    else {
        return Err(misfit);
    };
    let configured: Vec<String> = theirs.iter().filter_map(|language| name_of(*language)).collect();
    for (language, name) in theirs.iter_mut().zip(&configured) {
        if !language.contains_key(SERVERS) && !UNKNOWABLE.contains(&name.as_str()) {
            language
                .insert(SERVERS, value(Array::from_iter(helix.default_servers(name)?.unwrap_or_default())));
        }
        language.get_mut(SERVERS).and_then(Item::as_array_mut).into_iter().for_each(join);
    }

    if !configured.iter().any(|name| name == NAME) {
        let mut own: Table = entries(&ours["language"][0]).map(|(key, item)| (key, item.clone())).collect();
        let glob = format!("{}/*.md", globset::escape(&pages.to_string_lossy()));
        own["file-types"] = value(Array::from_iter([InlineTable::from_iter([("glob", glob)])]));
        push(languages, own);
    }
    for name in
        sidekeep_editors::HELIX_LANGUAGE_NAMES.lines().filter(|name| !configured.iter().any(|it| it == name))
    {
        if let Some(defaults) = helix.default_servers(name)? {
            let servers: Array = defaults.iter().map(String::as_str).chain([NAME]).collect();
            push(languages, Table::from_iter([("name", value(name)), (SERVERS, value(servers))]));
        }
    }
    Ok(())
}

fn add_server(settings: &mut Settings, ours: &Item, menu: Option<&str>) -> Result<(), Failure> {
    let server = settings.table(&["language-server", NAME])?;
    if !server.contains_key("command") && on_path(NAME).is_none() {
        server.insert("command", value(std::env::current_exe()?.to_string_lossy().as_ref()));
    }
    for (key, item) in entries(ours).filter(|(key, _)| *key != "config" || menu.is_some()) {
        if !server.contains_key(key) {
            server.insert(key, item.clone());
        }
    }
    if let Some(menu) = menu {
        let options = settings.table(&["language-server", NAME, "config"])?;
        if options.get("menuKey").and_then(Item::as_str) != Some(menu) {
            options.insert("menuKey", value(menu));
        }
    }
    Ok(())
}

/// Our server goes last, since Helix gives most requests to the first server that takes them.
fn join(servers: &mut Array) {
    let is_ours = |server: &Value| {
        let name = server.as_inline_table().and_then(|server| server.get("name")).unwrap_or(server);
        name.as_str() == Some(NAME)
    };
    if !servers.iter().any(is_ours) {
        servers.push(NAME);
    }
}

/// The languages may be spelled as sections or inline.
fn tables(languages: &mut Item) -> Option<Vec<&mut dyn TableLike>> {
    match languages {
        Item::ArrayOfTables(sections) => Some(sections.iter_mut().map(|table| table as _).collect()),
        inline => {
            inline.as_array_mut()?.iter_mut().map(|table| Some(table.as_inline_table_mut()? as _)).collect()
        }
    }
}

fn push(languages: &mut Item, language: Table) {
    match languages {
        Item::ArrayOfTables(sections) => sections.push(language),
        inline => {
            inline.as_array_mut().into_iter().for_each(|all| all.push(language.clone().into_inline_table()))
        }
    }
}

fn name_of(language: &dyn TableLike) -> Option<String> {
    Some(language.get("name")?.as_str()?.to_owned())
}

fn is_sound(language: &dyn TableLike) -> bool {
    name_of(language).is_some() && language.get(SERVERS).is_none_or(Item::is_array)
}
