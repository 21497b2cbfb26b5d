//! Subsessions: a root's news of them, and a child's own brief and end.

use sidekeep_protocol::facts::{Briefed, NodeClosed, NodeSpawned, NodeStatus, Origin, UserInput};
use sidekeep_protocol::methods::TreeView;
use sidekeep_protocol::{Event, EventId, SessionId};

use super::{Transcript, Viewer};
use crate::show::calls::print_quote;
use crate::show::{Line, gist, nodes, style};

const REPORT_LINES: usize = 8;
const MISSION_LINES: usize = 20;
const RUNNING_ROWS: usize = 5;

#[derive(Default)]
pub(super) struct Children {
    pub running: Vec<Child>,
    /// News that waits for a reply, a question or a command to end.
    untold: Vec<Aside>,
    /// The last `NodeClosed`, whose report then comes again as an input.
    last_closing: Option<EventId>,
}

pub(super) struct Child {
    id: SessionId,
    role: String,
    mission: Line,
    /// Its last progress report or checkpoint.
    progress: Option<Line>,
}

struct Aside {
    heading: Line,
    quote: String,
    hint: Option<&'static str>,
}

impl Children {
    pub fn is_running(&self, id: &SessionId) -> bool {
        self.running.iter().any(|child| child.id == *id)
    }

    pub fn progressed(&mut self, id: &SessionId, progress: &str) {
        if let Some(child) = self.running.iter_mut().find(|child| child.id == *id) {
            child.progress = Some(Line::start_of(style::DIM, progress));
        }
    }

    pub fn rows(&self) -> Vec<Line> {
        let row = |child: &Child| {
            let lead = Line::of(style::DIM, format!("  ◇ {} {}: ", child.id, child.role));
            lead.then(child.progress.as_ref().unwrap_or(&child.mission).clone())
        };
        let more = self.running.len().saturating_sub(RUNNING_ROWS);
        let more = (more > 0).then(|| Line::of(style::DIM, format!("  ◇ and {more} more")));
        self.running.iter().take(RUNNING_ROWS).map(row).chain(more).collect()
    }

    fn add(&mut self, id: &SessionId, role: &str, mission: &str) {
        if !self.is_running(id) {
            let mission = Line::start_of(style::DIM, mission);
            self.running.push(Child { id: id.clone(), role: role.to_owned(), mission, progress: None });
        }
    }
}

impl Transcript {
    /// For children that were spawned before the events on show.
    pub fn know_of(&mut self, tree: &TreeView) {
        for node in tree.nodes.iter().filter(|node| nodes::is_running(node)) {
            self.children.add(&node.node_id, &node.role, &node.title);
        }
    }

    pub(super) fn spawned(
        &mut self,
        event: &Event,
        NodeSpawned { node_id, parent_id, brief, .. }: &NodeSpawned,
    ) {
        self.children.add(node_id, &brief.role, &brief.mission);
        if self.turn.is_none() {
            // A client's spawn opens a turn with no prompt.
            self.unfinished.extend(event.turn_id.clone());
        }
        let mut place = format!(" · {node_id}");
        place.extend((*parent_id != event.session_id).then(|| format!(" under {parent_id}")));
        place.extend(brief.continues.iter().map(|old| format!(" continues {old}")));
        let place = Line::of(style::DIM, place);
        let heading = Line::of(style::GOOD, "● ")
            .and(style::BOLD, "Spawn ")
            .then(Line::start_of(style::PLAIN, &format!("{}: {}", brief.role, brief.mission)));
        let heading = heading.clip(self.screen.size().0.saturating_sub(place.width()).max(20)).then(place);
        self.children.untold.push(Aside { heading, quote: String::new(), hint: None });
    }

    pub(super) fn node_closed(&mut self, event: &Event, closed: &NodeClosed) {
        let NodeClosed { node_id, status, report, usage, .. } = closed;
        self.spend(Some(*usage));
        let child = self.children.running.extract_if(.., |child| child.id == *node_id).next();
        let mut heading = Line::of(nodes::colour(*status), "◇ ")
            .and(style::BOLD, format!("Subsession {node_id} "))
            .and(nodes::colour(*status), status.name());
        if let Some(child) = child {
            heading = heading.and(style::DIM, format!(" · {}: ", child.role)).then(child.mission);
        }
        let is_stuck = *status == NodeStatus::Blocked && self.viewer == Viewer::Attached;
        self.children.untold.push(Aside {
            heading: heading.clip(self.screen.size().0),
            quote: nodes::report_text(report),
            hint: is_stuck.then_some("/tree shows the command that lets it go on."),
        });
        self.children.last_closing = Some(event.event_id.clone());
    }

    /// A brief, a report or a reminder. None may pass for the person's words.
    pub(super) fn word_from_the_tree(&mut self, event: &Event, input: &UserInput) {
        let heading = match input.origin {
            Origin::Report if event.source_event_id != self.children.last_closing => "A subsession reports",
            Origin::Service => "Reminded",
            // `NodeClosed` or `Briefed` has said it.
            _ => return,
        };
        let heading = Line::of(style::DIM, "◇ ").and(style::BOLD, heading);
        self.children.untold.push(Aside { heading, quote: input.content.clone(), hint: None });
    }

    pub(super) fn briefed(&mut self, Briefed { node, .. }: &Briefed) {
        self.is_subsession = true;
        self.note(style::BOLD, "◇", "Brief");
        print_quote(&node.brief.mission, MISSION_LINES, &mut self.screen);
        self.hint(&gist::terms(node));
    }

    pub(super) fn closed(&mut self, status: NodeStatus) {
        self.is_subsession = true;
        self.cut_reply();
        self.note(nodes::colour(status), "◇", &format!("Closed: {}", status.name()));
    }

    pub(super) fn awaiting(&mut self) {
        self.close_reply();
        self.release_held();
        self.tell_of_children();
        self.turn.iter_mut().for_each(|turn| turn.is_awaiting = true);
        if !self.screen.is_live() {
            self.note(style::DIM, "…", "Waiting for subsessions");
        }
    }

    /// For news that can come at any moment.
    pub(super) fn tell_between_replies(&mut self, news: Line) {
        let heading = news.clip(self.screen.size().0);
        self.children.untold.push(Aside { heading, quote: String::new(), hint: None });
    }

    pub(super) fn tell_of_children(&mut self) {
        let is_running_a_command = matches!(self.announced, Some((_, true)));
        if self.reply.is_some() || self.held.is_some() || self.question.is_some() || is_running_a_command {
            return;
        }
        for Aside { heading, quote, hint } in std::mem::take(&mut self.children.untold) {
            // A spawn is one line, and stands among the calls.
            if !(quote.is_empty() && self.among_calls) {
                self.set_apart();
            }
            self.among_calls = quote.is_empty();
            self.screen.print(&heading);
            print_quote(&quote, REPORT_LINES, &mut self.screen);
            hint.inspect(|hint| self.hint(hint));
        }
    }
}
