//! The conversation without a terminal: a prompt or an answer a line.

use sidekeep_protocol::SessionSummary;
use sidekeep_protocol::facts::Delivery;
use tokio::signal::unix::{SignalKind, signal};

use super::chat::{Chat, Next};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::{answer, lines};
use crate::cli::news;

/// At the end of its input it stays until the work is done or needs a person.
pub async fn converse(
    chat: &mut Chat<'_>,
    session: Option<&SessionSummary>,
    others: usize,
) -> Result<Exit, Failure> {
    let mut lines = lines::each();
    chat.open(session, others).await?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let (mut reading, mut offered, mut ending) = (true, None, Ok(Exit::Done));
    while reading || chat.expects_more() || chat.transcript.is_working() {
        let question = chat.transcript.open_question().map(|question| question.approval.clone());
        if let Some(approval) = question.filter(|approval| offered.as_ref() != Some(&approval.approval_id)) {
            chat.transcript.screen.print(&answer::choices(&approval));
            offered = Some(approval.approval_id);
        }
        tokio::select! {
            biased;
            _ = interrupts.recv() => {
                if !chat.is_busy() {
                    ending = Ok(Exit::Interrupted);
                    break;
                }
                chat.interrupt().await;
            }
            () = chat.transcript.screen.due(false) => chat.transcript.screen.draw(&[], None),
            news = news::next(&mut chat.client) => chat.hear(news),
            // Each line is a turn of its own, and waits for the one before, so a script of any length fits.
            line = lines.recv(), if reading && !chat.expects_more() && !chat.transcript.is_working() => match line {
                Some(Ok(typed)) => reading = chat.submit(typed, Delivery::Queue).await == Next::Stay,
                Some(Err(failure)) => (reading, ending) = (false, Err(failure)),
                None => reading = false,
            },
        }
    }
    chat.leave().await;
    match (ending?, chat.last_refusal.take()) {
        (Exit::Done, Some(refusal)) => Ok(Failure::from(refusal).exit),
        (Exit::Done, None) if chat.transcript.open_question().is_some() => Ok(Exit::NeedsApproval),
        (exit, _) => Ok(exit),
    }
}
