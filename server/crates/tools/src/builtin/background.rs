//! `background` reads, waits for or stops a command that runs on after its call.

use std::time::{Duration, Instant};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use serde::Deserialize;
use serde_json::json;
use sidekeep_domain::{Descriptor, Effect, Headline, Offer};
use sidekeep_files::text::add_note;
use sidekeep_protocol::transcript::{Block, BlockKind, Topic};
use sidekeep_runner::BackgroundCommand;

use super::shell;
use crate::headline::{Recorded, block, headline};
use crate::kept::note_on_kept_output;
use crate::limits;
use crate::search::pattern::check_size;
use crate::tool::{Call, Step, Tool};

/// How soon a wait notices what it waits for.
const POLL: Duration = Duration::from_millis(100);

pub struct Background;

#[derive(Deserialize)]
struct Arguments {
    id: String,
    wait_seconds: Option<f64>,
    until: Option<String>,
    stop: Option<bool>,
}

impl Tool for Background {
    fn descriptor(&self) -> Descriptor {
        let description = "Read a background command's latest output, wait for it, or stop it.";
        let parameters = json!({
            "type": "object",
            "properties": {
                "id": { "type": "string" },
                "wait_seconds": { "type": "number", "description": "Wait for its end, at most 300" },
                "until": { "type": "string", "description": "Wait until its output matches this regex" },
                "stop": { "type": "boolean" },
            },
            "required": ["id"],
        });
        Descriptor {
            // It stops only what the session itself started, and stopping again does no harm.
            effect: Effect::Reads,
            offer: Offer::With(shell::NAME),
            ..Descriptor::new::<Arguments>("background", description, parameters)
        }
    }

    fn headline(&self, call: Recorded) -> Headline {
        let has_time = call.arguments["wait_seconds"].as_f64().is_some_and(|seconds| seconds > 0.0);
        let verb = if call.arguments["stop"] == true {
            "Stop"
        } else if has_time || !call.text("/until").is_empty() {
            "Wait for"
        } else {
            "Check on"
        };
        Headline {
            body: block(BlockKind::Output, call.output()).map(Block::folded).into_iter().collect(),
            ..headline(Topic::Background, verb, call.text("/id"))
        }
    }

    fn examine(&self, call: Call) -> Result<Step, String> {
        let Arguments { id, wait_seconds, until, stop } = call.arguments()?;
        // Some models fill every optional argument with zero or an empty text.
        let until =
            until.filter(|pattern| !pattern.is_empty()).map(|pattern| matcher(&pattern)).transpose()?;
        let time = wait_seconds.filter(|seconds| *seconds > 0.0);
        let time =
            time.map(|seconds| Duration::from_secs_f64(seconds.min(limits::LONGEST_WAIT.as_secs_f64())));
        let (command, stop) = (call.host.background_command(&id), stop == Some(true));
        let mut note = None;
        match (until, time) {
            (Some(pattern), time) => {
                let time = time.unwrap_or(limits::PATTERN_WAIT);
                note = Some(wait_for_pattern(call, &id, &command, &pattern, time));
            }
            (None, Some(time)) => wait(call, &command, time, || false),
            (None, None) if stop => {}
            // A look that would show just what the last one did waits for news.
            (None, None) => wait(call, &command, limits::NEWS_WAIT, || command.has_news()),
        }
        // A call that was taken back while it waited must not stop the command.
        let mut outcome = call.host.inspect_background_command(&id, stop && !call.stop.is_cancelled());
        note.into_iter().for_each(|note| add_note(&mut outcome.output, note));
        if command.is_shown_in_part() {
            add_note(&mut outcome.output, &note_on_kept_output(&id));
        }
        Ok(Step::Done(outcome))
    }
}

fn matcher(pattern: &str) -> Result<RegexMatcher, String> {
    check_size(pattern)?;
    let built = RegexMatcherBuilder::new().multi_line(true).size_limit(limits::REGEX_MEMORY).build(pattern);
    built.map_err(|error| format!("until is not a regular expression: {error}"))
}

/// Waits until the command ends, the time is up, the call is dropped or `is_enough`.
fn wait(call: Call, command: &BackgroundCommand, time: Duration, mut is_enough: impl FnMut() -> bool) {
    let mut end = Instant::now() + time;
    while command.is_running() && Instant::now() < end && !call.stop.is_cancelled() && !is_enough() {
        let before = Instant::now();
        std::thread::sleep(POLL);
        // The time stands still while the command waits for a person.
        if command.awaits_an_answer() {
            end += before.elapsed();
        }
    }
}

/// Says how the wait came out. The pattern is tried on the redacted text, or it could spell out a key.
fn wait_for_pattern(
    call: Call,
    id: &str,
    command: &BackgroundCommand,
    pattern: &RegexMatcher,
    time: Duration,
) -> &'static str {
    let matches =
        || call.host.kept_output(id).is_some_and(|text| pattern.is_match(text.as_bytes()).unwrap_or(false));
    let mut searched = None;
    wait(call, command, time, || {
        let printed = Some(command.bytes_printed());
        std::mem::replace(&mut searched, printed) != printed && matches()
    });
    if matches() { "Its output matches the pattern." } else { "Its output does not match the pattern." }
}
