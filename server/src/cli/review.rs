//! `sidekeep review`.

use sidekeep_protocol::methods::{GetInbox, GetReview};

use super::arguments::Session;
use super::choice::{Choice, Purpose};
use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use super::{attach, output};
use crate::show::changes::print_unreviewed;
use crate::show::{Line, style};

pub async fn review(workspace: &Workspace, session: Session) -> Result<Exit, Failure> {
    let mut reader = workspace.reader("review");
    let choice = Choice::load(&mut reader).await?;
    let prefix = match session.prefix {
        Some(prefix) => Some(prefix),
        None => {
            let entries = reader.call(&GetInbox {}).await?.entries.into_iter();
            let latest = entries.filter(|entry| entry.unreviewed_files > 0).max_by_key(|entry| entry.time);
            latest.map(|entry| entry.session_id.0)
        }
    };
    let root = choice.pick(prefix.as_deref(), Purpose::Look)?.root().clone();
    let mut query = GetReview::all(root.clone());
    let mut page = reader.call(&query).await?;
    output::warn(&page.warnings);
    if page.files.is_empty() {
        output::remark(Line::default(), "Nothing to review.");
        return Ok(Exit::Done);
    }
    if attach::is_interactive() {
        drop(reader);
        return attach::review(workspace, root).await;
    }
    output::lines(&[Line::of(style::BOLD, &page.summary)])?;
    loop {
        let printed = output::print(|screen| print_unreviewed(&page.files, screen))?;
        if !page.has_more || printed == output::Reader::Gone {
            return Ok(Exit::Done);
        }
        query.after_path = page.files.last().map(|file| file.path.clone());
        page = reader.call(&query).await?;
    }
}
