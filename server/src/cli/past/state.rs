//! `sidekeep state`.

use sidekeep_protocol::facts::Mode;
use sidekeep_protocol::methods::{State, StateAt};
use sidekeep_protocol::{SessionState, SessionSummary};

use super::points::At;
use crate::cli::arguments::Format;
use crate::cli::choice::Purpose;
use crate::cli::failure::{Exit, Failure};
use crate::cli::output;
use crate::cli::workspace::Workspace;
use crate::show::{Line, question, sessions, style, words};

pub async fn state(workspace: &Workspace, at: At, format: Format) -> Result<Exit, Failure> {
    let mut client = workspace.reader("state");
    let (session, at_sequence) = at.find(&mut client, Purpose::Look).await?;
    let found = client.call(&State { session_id: session.session_id.clone(), at_sequence }).await?;
    output::warn(&found.warnings);
    if format.json {
        output::json(found)?;
    } else {
        output::print(|screen| {
            let width = screen.size().0;
            record(&session, &found).iter().for_each(|line| screen.print(&line.clip(width)));
        })?;
    }
    Ok(Exit::Done)
}

fn record(session: &SessionSummary, StateAt { sequence, state, .. }: &StateAt) -> Vec<Line> {
    let SessionState { title, status, detail, model, turn_id, usage, .. } = state;
    let label = |name: &str| Line::of(style::DIM, format!("  {name:8} "));
    let field = |name: &str, text: &str| label(name).then(Line::start_of(style::PLAIN, text));
    let place = format!(" · event {sequence} of {}", session.sequence.max(*sequence));
    let mut lines =
        vec![Line::of(style::BOLD, format!("Session {}", session.session_id)).and(style::DIM, place)];
    lines.extend((!title.is_empty()).then(|| field("title", title)));
    let detail = detail.as_ref().map(|detail| format!(" · {detail}")).unwrap_or_default();
    lines
        .push(label("status").and(style::of_status(*status), words::status(*status)).and(style::DIM, detail));
    lines.extend(state.node.iter().map(|node| {
        field("node", &format!("{}, {}, under {}", node.role, node.status.name(), node.parent_id))
    }));
    lines.extend(model.iter().map(|model| field("model", model)));
    lines.extend(state.effort.map(|effort| field("effort", effort.name())));
    lines.extend((state.mode == Mode::Plan).then(|| field("mode", "plan")));
    lines.extend(turn_id.iter().map(|turn| field("turn", &turn.0)));
    lines.push(field("usage", &words::usage(*usage)));
    if state.turn_usage != *usage {
        let turn = if turn_id.is_some() { "this turn" } else { "the last turn" };
        lines.push(label("").and(style::DIM, format!("{turn}: {}", words::usage(state.turn_usage))));
    }
    lines.extend(state.window.iter().map(|window| {
        field("window", &format!("{} of {} tokens", words::tokens(window.used), words::tokens(window.size)))
    }));
    lines.extend(state.todos.iter().map(|todo| label("to do").then(sessions::todo(todo))));
    lines.extend(state.background.iter().map(|command| label("runs").then(sessions::background(command))));
    lines.extend(state.questions.iter().map(|asked| field("asks", &question::summary(asked))));
    lines.extend(state.queued.iter().map(|queued| field("queued", &queued.title)));
    let recap = state.assist.iter().filter(|assist| !assist.recap.is_empty());
    lines.extend(recap.map(|assist| field("recap", &assist.recap)));
    lines.extend(state.pins.iter().map(|pin| field("pinned", pin)));
    lines.extend(
        state.draft.iter().filter(|draft| !draft.text.is_empty()).map(|draft| field("writing", &draft.text)),
    );
    lines
}
