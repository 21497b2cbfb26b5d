//! Finds the registries in a package manager's file. An address in a comment or in any other setting is none: it is
//! more likely the project's own server, whose port the agent needs.

use std::path::Path;

use url::Url;

use crate::address::Target;
use crate::gradle::{Token, tokens};

/// The settings of npm, Yarn, pip, uv, Cargo, Go and Gradle's wrapper, in lower case and with no `-` or `_`.
const KEYS: &str = "defaultindex distributionurl extraindexurl f findlinks goproxy gosumdb i index indexurl \
    npmregistryserver registry";
/// In these tables, `url` is a registry's.
const TABLES: [&str; 5] =
    ["index", "tool.pdm.source", "tool.poetry.source", "tool.rye.sources", "tool.uv.index"];
/// The other tools in `pyproject.toml` may mean anything by such a key as `index`.
const PYTHONS_INSTALLERS: [&str; 3] = ["tool.pixi.pypi-options", "tool.uv", "tool.uv.pip"];
const MAVENS_ELEMENTS: [&str; 4] = ["mirror", "pluginRepository", "repository", "snapshotRepository"];

/// The part of a file's text that names registries.
pub fn settings_in(path: &Path, text: &str) -> String {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("xml") => mavens_repositories(text).into_iter().map(|(_, url)| url + "\n").collect(),
        Some("gradle" | "kts") => of_gradle(text),
        _ => of_lines(&text.replace("\\:", ":"), path.ends_with("pyproject.toml")),
    }
}

/// The addresses of the web in a text, whole.
pub fn urls_in(text: &str) -> impl Iterator<Item = Url> {
    text.split(|c: char| c.is_whitespace() || "\"'<>,|".contains(c)).filter_map(|word| {
        let start = ["https://", "http://"].into_iter().filter_map(|scheme| word.find(scheme)).min()?;
        Url::parse(&word[start..]).ok()
    })
}

pub fn targets_in(text: &str) -> impl Iterator<Item = Target> {
    text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/\"'<>,|)".contains(c)).next()?;
        Target::of(&Url::parse(&format!("http://{authority}")).ok()?).ok()
    })
}

/// INI, TOML, YAML, properties and pip's requirements all have a key at the start of a line.
fn of_lines(text: &str, is_shared_by_tools: bool) -> String {
    let (mut found, mut table, mut counts) = (String::new(), "", false);
    for whole in text.lines() {
        let starts_a_comment = |at: &usize| {
            whole[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || "\"',]".contains(c))
        };
        let end = whole.match_indices(['#', ';']).map(|(at, _)| at).find(starts_a_comment);
        let line = whole[..end.unwrap_or(whole.len())].trim();
        let first = line.split(['=', ' ', '\t']).next().unwrap_or_default();
        if line.starts_with('[') {
            (table, counts) = (line.trim_matches(['[', ']', ' ']), false);
        } else if first.contains("://") || first.starts_with('{') {
            // It goes on with the list of the key before it, unless it is a requirement of its own.
            counts &= whole.starts_with([' ', '\t', '"', '\'', '{']);
        } else if !line.is_empty() {
            let key = first.trim_matches(['"', '\'', ':']).rsplit([':', '.']).next().unwrap_or_default();
            let key = key.to_lowercase().replace(['-', '_'], "");
            let is_an_installers = !is_shared_by_tools || PYTHONS_INSTALLERS.contains(&table);
            counts = (is_an_installers && KEYS.split(' ').any(|known| known == key))
                || (key == "url" && TABLES.contains(&table));
        }
        if counts {
            found.extend([line, "\n"]);
        }
    }
    found
}

/// The id and the address of each mirror and repository.
pub fn mavens_repositories(text: &str) -> Vec<(String, String)> {
    let text = without_parts(text, "<!--", "-->");
    let with_its_property = |url: &str| {
        let (name, rest) = url.strip_prefix("${")?.split_once('}')?;
        Some(format!("{}{rest}", contents(&text, name).pop()?.trim()))
    };
    let described = |repository: &str| {
        let id = contents(repository, "id").pop().unwrap_or_default().trim().to_owned();
        let url = contents(repository, "url").pop()?.trim();
        Some((id, with_its_property(url).unwrap_or_else(|| url.to_owned())))
    };
    MAVENS_ELEMENTS.into_iter().flat_map(|name| contents(&text, name)).filter_map(described).collect()
}

pub fn without_parts(text: &str, start: &str, end: &str) -> String {
    let mut parts = text.split(start);
    let first = parts.next().unwrap_or_default();
    [first].into_iter().chain(parts.filter_map(|part| Some(part.split_once(end)?.1))).collect()
}

pub fn contents<'a>(xml: &'a str, element: &str) -> Vec<&'a str> {
    let (start, end) = (format!("<{element}>"), format!("</{element}>"));
    xml.split(start.as_str()).skip(1).filter_map(|rest| Some(rest.split_once(end.as_str())?.0)).collect()
}

/// The strings inside `repositories { … }`.
fn of_gradle(script: &str) -> String {
    let (mut found, mut depth, mut is_announced) = (String::new(), 0_usize, false);
    for token in tokens(script) {
        match token {
            Token::Text(text) if depth > 0 => found.extend([text, "\n"]),
            Token::Open if is_announced || depth > 0 => depth += 1,
            Token::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_announced = token == Token::Word("repositories") || (is_announced && !token.ends_a_statement());
    }
    found
}
