//! `sidekeep tree --follow`. It looks again only when the service says that something has changed.

use std::io;

use sidekeep_protocol::SessionId;
use tokio::signal::unix::{SignalKind, signal};

use super::{TreeSnapshot, blocked, queue_entry, remark_on_the_stop};
use crate::cli::arguments::Format;
use crate::cli::failure::{Exit, Failure};
use crate::cli::output::{self, Reader};
use crate::cli::workspace::Workspace;
use crate::client::news::{self, News};
use crate::client::{Client, attach_with_items};
use crate::show::{Line, Screen, nodes, safe};

/// A terminal gets one tree that is drawn again and again. Any other output gets one tree after another.
struct Display<'a> {
    workspace: &'a Workspace,
    format: Format,
    screen: Screen,
    /// The last tree that was printed.
    printed: String,
    /// The blocked nodes that have their entry above the live rows, which would cut a long command.
    announced: Vec<SessionId>,
}

pub async fn follow(
    workspace: &Workspace,
    mut client: Client,
    root: SessionId,
    format: Format,
) -> Result<Exit, Failure> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let screen = Screen::new(io::stdout());
    let screen = if format.json { screen.without_live_rows() } else { screen };
    let mut display = Display { workspace, format, screen, printed: String::new(), announced: Vec::new() };
    client.call(&attach_with_items(root.clone(), None)).await?;
    loop {
        let snapshot = TreeSnapshot::take(&mut client, &root).await?;
        if display.show(&snapshot)? == Reader::Gone {
            return Ok(Exit::Done);
        }
        if !snapshot.is_moving {
            return display.finish(&snapshot).map(|()| Exit::Done);
        }
        let is_served = tokio::select! {
            _ = interrupt.recv() => return display.finish(&snapshot).map(|()| Exit::Interrupted),
            is_served = change(&mut client) => is_served,
        };
        if !is_served {
            display.finish(&snapshot)?;
            remark_on_the_stop(workspace, &root);
            return Ok(Exit::Interrupted);
        }
    }
}

/// Waits for a change to the tree or to its root. Returns false if the service has ended.
async fn change(client: &mut Client) -> bool {
    loop {
        match news::next(client).await {
            News::TreeChanged | News::Notice(_) | News::Items(_) => return true,
            News::Stopping | News::Lost(_) => return false,
            _ => {}
        }
    }
}

impl Display<'_> {
    fn show(&mut self, snapshot: &TreeSnapshot) -> Result<Reader, Failure> {
        if !self.screen.is_live() {
            return self.print(snapshot);
        }
        for node in blocked(&snapshot.tree) {
            if !self.announced.contains(&node.node_id) {
                self.announced.push(node.node_id.clone());
                queue_entry(self.workspace, node)[1..].iter().for_each(|line| self.screen.print(line));
                self.screen.gap();
            }
        }
        let (width, height) = self.screen.size();
        let mut rows = snapshot.rows(width);
        if rows.len() >= height {
            // What runs matters most, and a running node's ancestors run too.
            let mut tree = snapshot.tree.clone();
            tree.nodes.retain(nodes::is_running);
            rows.splice(1.., nodes::rows(&tree));
        }
        rows.push(Line::default());
        self.screen.draw(&rows, None);
        Ok(Reader::Listening)
    }

    fn print(&mut self, snapshot: &TreeSnapshot) -> Result<Reader, Failure> {
        let text = match self.format.json {
            true => safe::json(&snapshot.tree),
            false => {
                snapshot.lines(self.workspace, usize::MAX).iter().map(|line| line.render(false)).collect()
            }
        };
        if self.printed == text {
            return Ok(output::reader());
        }
        if !std::mem::replace(&mut self.printed, text).is_empty() && !self.format.json {
            output::line("")?;
        }
        snapshot.print(self.workspace, self.format)
    }

    /// The last tree stays, whole.
    fn finish(&mut self, snapshot: &TreeSnapshot) -> Result<(), Failure> {
        if self.screen.is_live() {
            snapshot.rows(self.screen.size().0).iter().for_each(|row| self.screen.print(row));
        }
        Ok(self.screen.finish()?)
    }
}
