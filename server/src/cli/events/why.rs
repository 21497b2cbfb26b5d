//! `sidekeep events why`.

use clap::Args;
use sidekeep_protocol::{Event, EventId, Fact, Sequence, SessionSummary, methods};

use crate::cli::arguments::{Format, Session};
use crate::cli::choice::{Choice, Purpose};
use crate::cli::failure::{Exit, Failure};
use crate::cli::output::{self, Reader};
use crate::cli::past::points;
use crate::cli::workspace::Workspace;
use crate::show::events::Rows;
use crate::show::{Line, Screen, style};

#[derive(Args)]
pub struct Why {
    /// The event's sequence number, or its id
    event: String,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    format: Format,
}

pub async fn why(workspace: &Workspace, options: Why) -> Result<Exit, Failure> {
    let mut client = workspace.reader("events");
    let choice = Choice::load(&mut client).await?;
    let session = owner(&choice, &options)?;
    let mut next = Some(match options.event.parse() {
        Ok(number) => points::event(&mut client, session, Sequence(number)).await?.event_id,
        Err(_) => EventId(options.event),
    });
    let mut story = Story { rows: Rows::new(session.sequence), told: 0, reply: None };
    while let Some(event_id) = next {
        let page = client.call(&methods::Why { session_id: session.session_id.clone(), event_id }).await?;
        let reader = if options.format.json {
            output::json_lines(&page.events)?
        } else {
            output::print(|screen| page.events.iter().for_each(|event| story.tell(event, screen)))?
        };
        let goes_on = page.has_more && reader == Reader::Listening;
        next = page.events.last().and_then(|last| last.source_event_id.clone()).filter(|_| goes_on);
    }
    if let Some(reply) = story.reply {
        let context = workspace.session_command(&format!("context --at {reply}"), &session.session_id);
        output::lines(&[Line::default(), Line::of(style::DIM, format!("What the model saw: {context}"))])?;
    }
    Ok(Exit::Done)
}

/// An event's id starts with that of the session that it happened in.
fn owner<'a>(choice: &'a Choice, options: &Why) -> Result<&'a SessionSummary, Failure> {
    let prefix = options.session.prefix.as_deref();
    let origin = options.event.rsplit_once('-').map(|(origin, _)| origin).filter(|_| prefix.is_none());
    match choice.0.iter().find(|session| Some(&*session.session_id.0) == origin) {
        Some(session) => Ok(session),
        None => choice.pick(prefix, Purpose::Look),
    }
}

/// The event and the request in full, and a row for each step between them.
struct Story {
    rows: Rows,
    told: usize,
    /// The reply that is nearest to the event.
    reply: Option<Sequence>,
}

impl Story {
    fn tell(&mut self, event: &Event, screen: &mut Screen) {
        let fact = event.fact().unwrap_or(Fact::Unknown);
        if matches!(fact, Fact::ModelReply(_)) {
            self.reply.get_or_insert(event.sequence);
        }
        if self.told == 1 {
            screen.print(&Line::default());
            screen.print(&Line::of(style::BOLD, "Because of:"));
        }
        if self.told == 0 || matches!(fact, Fact::UserInput(_)) {
            self.rows.print_whole(event, screen);
        } else {
            self.rows.print(event, screen);
        }
        self.told += 1;
    }
}
