//! Passes on the last lines of a command while it runs.
//!
//! They are read from the runner's spool, which holds only the two ends of the output. So a flood costs the same as
//! a trickle, and a service that adopts a runner finds its output as the last one did.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use anstream::adapter::strip_str;
use sidekeep_protocol::notifications::LiveOutput;
use sidekeep_protocol::{EventId, Sequence, limits};
use sidekeep_view::safe;

use super::{Assignment, Report, Workers};

const INTERVAL: Duration = Duration::from_millis(100);
/// This is shorter than the part by which a secret is known again.
const LONGEST_COUNT: usize = 7;

/// Whether a word is a bar such as `=====`, a count such as `3/10`, or the letters with which tests tell their results.
fn is_progress(word: &str) -> bool {
    let is_count =
        word.len() <= LONGEST_COUNT && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'/');
    is_count || word.chars().all(|c| "_-+/=FEsxX".contains(c))
}

impl Workers {
    /// `call` is the event of the command's step.
    pub(super) async fn relay_output(
        &self,
        assignment: &Assignment,
        call: Sequence,
        spool: &Path,
    ) -> Infallible {
        let session_id = &assignment.ticket.session;
        let mut relayed = 0;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let (workers, own, spool) = (self.clone(), assignment.clone(), spool.to_owned());
            let read = move || {
                let (total, text) = sidekeep_runner::output_so_far(&spool);
                (total > relayed).then(|| (total, workers.last_lines(&own, &text)))
            };
            if let Ok(Some((total_bytes, text))) = self.runtime.spawn_blocking(read).await {
                relayed = total_bytes;
                let step_id = EventId::new(session_id, call);
                let output = LiveOutput { session_id: session_id.clone(), step_id, text, total_bytes };
                self.report(assignment, Report::Output(output));
            }
        }
    }

    /// Secrets are taken out before anything is cut, since one may be known only by what stands around it.
    fn last_lines(&self, assignment: &Assignment, output: &str) -> String {
        // The start of a secret is not yet known for one, so a last word waits for its end.
        let is_in_a_word = |c: char| c.is_ascii_alphanumeric() || "_-+/=".contains(c);
        let mut text = strip_str(output).to_string();
        let last_word = text.trim_end_matches(is_in_a_word).len();
        if !is_progress(&text[last_word..]) {
            text.truncate(last_word);
        }
        self.guard(assignment, None).redact(&mut text);
        // A progress bar draws over its own line.
        let as_last_drawn =
            |line: &str| safe::defuse(line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default());
        let mut lines: Vec<_> =
            text.trim_end().lines().rev().take(limits::LIVE_LINES).map(as_last_drawn).collect();
        lines.reverse();
        let text = lines.join("\n");
        text[text.ceil_char_boundary(text.len().saturating_sub(limits::LIVE_BYTES))..].to_owned()
    }
}
