//! The conversation without live rows: a prompt or an answer a line.

use std::io::{self, IsTerminal};

use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Delivery;
use tokio::signal::unix::{SignalKind, signal};

use super::chat::{Chat, Next, Past};
use crate::cli::failure::{Exit, Failure};
use crate::cli::input::{answer, lines};
use crate::client::news;

/// A person's lines steer as usual. A script's are all there at once, so each waits for the work that the
/// one before it began, and so does the end of the input.
pub async fn converse(chat: &mut Chat<'_>, session: Option<&SessionId>) -> Result<Exit, Failure> {
    let is_script = !io::stdin().is_terminal();
    let delivery = if is_script { Delivery::Queue } else { Delivery::Steer };
    let mut lines = lines::each();
    chat.open(session, Past::Recent).await?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let (mut has_spoken, mut offered) = (false, None);
    let ending = loop {
        let question = chat.transcript.open_question().map(|shown| &shown.question);
        if let Some(question) = question.filter(|question| offered.as_ref() != Some(&question.question_id)) {
            offered = Some(question.question_id.clone());
            let choices = answer::choices(question);
            chat.transcript.screen.print(&choices);
        }
        let is_under_way = chat.expects_more() || chat.transcript.is_working() || !chat.commands.is_empty();
        let holds = is_script && has_spoken && is_under_way;
        tokio::select! {
            biased;
            _ = interrupts.recv() => {
                if !chat.is_busy() {
                    break Ok(Exit::Interrupted);
                }
                chat.interrupt().await;
            }
            () = chat.transcript.screen.due(false) => chat.transcript.screen.draw(&[], None),
            () = chat.transcript.output_due() => chat.transcript.print_output(),
            news = news::next(&mut chat.client) => if chat.hear(news).await == Next::Leave {
                break Ok(Exit::Done);
            },
            line = lines.recv(), if !holds => match line {
                Some(Ok(typed)) => {
                    has_spoken = true;
                    if chat.submit(typed, delivery).await == Next::Leave {
                        break Ok(Exit::Done);
                    }
                }
                Some(Err(failure)) => break Err(failure),
                None => break Ok(Exit::Done),
            },
        }
    };
    chat.await_confirmations().await;
    chat.mark_seen().await;
    chat.leave(false);
    match (ending?, chat.last_failure) {
        (Exit::Done, Some(exit)) if is_script => Ok(exit),
        (Exit::Done, _) if is_script && chat.transcript.open_question().is_some() => Ok(Exit::NeedsApproval),
        (exit, _) => Ok(exit),
    }
}
