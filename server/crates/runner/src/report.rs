//! Turns the spool of a runner that has gone into the call's result.

use std::io;
use std::time::Duration;

use sidekeep_domain::ToolOutcome;
use sidekeep_files::text::add_note;
use sidekeep_protocol::facts::ToolStatus;

use super::hosts::HostNews;
use super::output::Output;
use super::spool::{Ended, Ending, Entry, Leftovers, Spool, VERSION};

pub fn outcome(spool: &Spool, timeout: Option<Duration>) -> io::Result<ToolOutcome> {
    Ok(match spool.entries()?.as_slice() {
        [Entry::Version(VERSION), .., Entry::Ended(ended)] => {
            let mut outcome = known(ended, &Output::load(&spool.output()), timeout);
            HostNews::load(spool).add_to(&mut outcome.output);
            outcome
        }
        [Entry::Version(version), ..] if *version != VERSION => {
            let cause = format!("another release of Sidekeep ran it (spool version {version})");
            ToolOutcome { output: String::new(), ..unknown(spool, &cause) }
        }
        entries => {
            // Nobody else would enforce its time-out, and the model could not check on a moving target.
            if let [.., Entry::Started(shell)] = entries {
                shell.kill();
            }
            unknown(spool, "its runner was lost")
        }
    })
}

pub fn unknown(spool: &Spool, cause: &str) -> ToolOutcome {
    let error = format!(
        "the command was started, but {cause}. It may have done none, part or all of its work: \
         check before you run it again"
    );
    ToolOutcome {
        output: Output::load(&spool.output()).text(),
        ..ToolOutcome::not_ok(ToolStatus::Unknown, error)
    }
}

fn known(ended: &Ended, output: &Output, timeout: Option<Duration>) -> ToolOutcome {
    let mut outcome = match &ended.how {
        Ending::Exited(0) => ToolOutcome::ok(""),
        Ending::Exited(code) => ToolOutcome::error(format!("the command ended with exit status {code}")),
        Ending::Signalled(signal) => ToolOutcome::error(format!("the command was killed by signal {signal}")),
        Ending::TimedOut => ToolOutcome::error(format!(
            "the command timed out{}, and was ended. If it needs longer, set timeout_seconds",
            timeout.map(|timeout| format!(" after {} s", timeout.as_secs_f64())).unwrap_or_default()
        )),
        Ending::TooLarge(why) => ToolOutcome::error(format!("the command was ended, because {why}")),
        Ending::Stopped => {
            ToolOutcome::not_ok(ToolStatus::Interrupted, "the command was ended before it finished")
        }
        Ending::Failed(cause) => ToolOutcome::error(format!("the command could not be started: {cause}")),
    };
    outcome.output = output.text();
    if output.total() != ended.output_bytes {
        add_note(&mut outcome.output, "The end of the output could not be stored. The disk may be full.");
    }
    if let Ending::Exited(code) = ended.how {
        outcome.exit_code = Some(code);
        if ended.leftovers == Leftovers::Ended {
            add_note(&mut outcome.output, "What the command left running was ended.");
        }
    }
    if ended.leftovers == Leftovers::Survived {
        add_note(&mut outcome.output, "Some of the command's processes could not be ended.");
    }
    let set_aside =
        |path| format!("The sandbox protects {path}, so the command's change to it was set aside.");
    outcome.warnings = ended.put_back.iter().map(set_aside).chain(ended.warnings.iter().cloned()).collect();
    for warning in &outcome.warnings {
        add_note(&mut outcome.output, warning);
    }
    if let Some(refused) = &ended.refused {
        add_note(&mut outcome.output, &refused.refusal());
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(claim: &str, output: &[u8]) -> ToolOutcome {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("claim"), claim).unwrap();
        std::fs::write(folder.path().join("output"), output).unwrap();
        outcome(&Spool::at(folder.path()), None).unwrap()
    }

    const CLAIM: &str = r#"{"version":1}
{"ended":{"how":{"exited":3},"leftovers":"none","output_bytes":2}}"#;
    const OUTPUT: &[u8] = b"\x02\0\0\0\0\0\0\0hi";

    #[test]
    fn a_spool_of_the_first_version_stays_readable() {
        let outcome = read(CLAIM, OUTPUT);
        assert_eq!(
            (outcome.status, outcome.exit_code, outcome.output.as_str()),
            (ToolStatus::Error, Some(3), "hi")
        );
    }

    #[test]
    fn a_claim_that_is_cut_off_anywhere_gives_an_unknown_result_with_the_output() {
        for end in 0..CLAIM.len() {
            let outcome = read(&CLAIM[..end], OUTPUT);
            assert_eq!((outcome.status, outcome.output.as_str()), (ToolStatus::Unknown, "hi"), "{end}");
        }
    }

    #[test]
    fn a_spool_of_another_version_is_not_guessed_at() {
        let outcome = read(&CLAIM.replace(":1}", ":2}"), OUTPUT);
        assert_eq!((outcome.status, outcome.output.as_str()), (ToolStatus::Unknown, ""));
        assert!(outcome.error.unwrap().contains("spool version 2"));
    }

    #[test]
    fn output_that_was_not_stored_is_not_passed_off_as_whole() {
        assert!(read(CLAIM, b"").output.contains("could not be stored"));
    }
}
