//! `sidekeep session search`.

use std::cmp::Reverse;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use sidekeep_host::Store;
use sidekeep_protocol::methods::{Search, SearchHit};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::arguments::Format;
use super::failure::{Exit, Failure};
use super::output;
use super::workspace::Workspace;
use crate::client::{Client, Mode, Target};
use crate::show::{Line, style, words};

#[derive(Args)]
pub struct Options {
    /// The words to find, in any case; the last may be the start of one
    #[arg(required = true)]
    text: Vec<String>,
    /// Search every workspace
    #[arg(long, short)]
    all: bool,
    /// Show at most this many matches
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Hit {
    workspace: String,
    #[serde(flatten)]
    found: SearchHit,
}

/// One workspace that cannot be read does not hide the others.
pub async fn search(workspace: &Workspace, options: Options) -> Result<Exit, Failure> {
    let (text, limit, folders) =
        (options.text.join(" "), usize::from(options.limit), &workspace.target.folders);
    let roots = match options.all {
        true => Store::all(folders)?.iter().filter_map(Store::workspace).collect(),
        false => vec![workspace.target.workspace.clone()],
    };
    let (mut hits, mut errors) = (Vec::new(), Vec::new());
    for root in roots {
        let name = root.to_string_lossy().into_owned();
        // One hit beyond the limit shows that there are more.
        match hits_in(Target { folders: folders.clone(), workspace: root, here: None }, &text, limit + 1)
            .await
        {
            Ok(found) => hits.extend(found.into_iter().map(|found| Hit { workspace: name.clone(), found })),
            Err(refusal) if refusal.code == ErrorCode::InvalidParams => {
                return Err(Failure::usage(refusal.message));
            }
            Err(refusal) => errors.push(format!("{name}: {}", refusal.message)),
        }
    }
    hits.sort_by_key(|hit| Reverse(hit.found.time));
    let has_more = hits.len() > limit;
    hits.truncate(limit);
    if options.format.json {
        output::json(json!({ "hits": hits, "hasMore": has_more }))?;
    } else if hits.is_empty() {
        output::line(format!("No session has {}.", sidekeep_view::words::quoted(&text)))?;
    } else {
        let mut lines = by_session(hits, options.all);
        lines.extend(
            has_more.then(|| Line::of(style::DIM, "There are older matches: raise --limit, or add a word.")),
        );
        output::lines(&lines)?;
    }
    if errors.is_empty() { Ok(Exit::Done) } else { Err(Failure::failed(errors.join("\n"))) }
}

async fn hits_in(target: Target, text: &str, wanted: usize) -> Result<Vec<SearchHit>, Refusal> {
    let mut client = Client::new(target, "session", Mode::Watch);
    let (mut hits, mut cursor) = (Vec::new(), None);
    loop {
        let page =
            client.call(&Search { text: text.to_owned(), limit: Some(wanted - hits.len()), cursor }).await?;
        hits.extend(page.hits);
        cursor = page.cursor;
        if cursor.is_none() || hits.len() >= wanted {
            return Ok(hits);
        }
    }
}

/// Gives each session a heading, in the order of their latest hits.
fn by_session(mut hits: Vec<Hit>, names_workspaces: bool) -> Vec<Line> {
    let (mut lines, width) = (Vec::new(), output::width());
    while let Some(Hit { workspace, found }) = hits.first() {
        let (id, workspace) = (found.session_id.clone(), workspace.clone());
        let facts = [
            Some(words::age(found.time)),
            found.archived.then(|| "archived".to_owned()),
            names_workspaces.then(|| workspace.clone()),
        ];
        let name = Line::of(style::ACCENT, format!("{id}  ")).and(style::BOLD, &found.title);
        lines.push(name.and(style::DIM, format!(" · {}", words::joined(facts))));
        for Hit { found, .. } in
            hits.extract_if(.., |hit| hit.found.session_id == id && hit.workspace == workspace)
        {
            let label = Line::of(style::DIM, format!("  {:6}  ", found.label));
            lines.push(label.and(style::PLAIN, &found.snippet).clip(width));
        }
    }
    lines
}
