//! What skills add to a cold launch.

use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::Result;
use crate::agents::sidekeep::Sidekeep;
use crate::bench::Bench;
use crate::report::{Report, median_ms};
use crate::trial::Trial;

const SKILLS: usize = 50;
const LAUNCHES: usize = 40;
/// A file that has only just changed is read again at each decision, which is not how skills are found.
const SETTLING: Duration = Duration::from_secs(4);

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let agent = Sidekeep(&bench.binary);
    let (bare, skilled) = (Trial::new(bench, &agent, 1)?, Trial::new(bench, &agent, 1)?);
    let (description, body) =
        ("Use it for one kind of task. ".repeat(10), "Do this step with care.\n".repeat(300));
    for number in 0..SKILLS {
        let owner = if number % 2 == 0 { &skilled.scratch.workspace } else { &skilled.scratch.home };
        let folder = owner.join(format!(".claude/skills/skill-{number}"));
        fs::create_dir_all(&folder)?;
        fs::write(
            folder.join("SKILL.md"),
            format!("---\nname: skill-{number}\ndescription: {description}\n---\n{body}"),
        )?;
    }
    thread::sleep(SETTLING);

    // The two take turns, so that a slow moment of the machine falls on both.
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..bench.scaled(LAUNCHES) {
        for ((trial, expected), times) in
            [(&bare, "Sidekeep"), (&skilled, "skill-49")].into_iter().zip(&mut times)
        {
            let start = Instant::now();
            let exchanges = trial.open(None)?.turn([])?;
            times.push(exchanges[0].request.began - start);
            if !exchanges[0].request.body_text().contains(expected) {
                return Err(format!("a first request lacks {expected:?}").into());
            }
        }
    }
    let [without, with] = times.map(median_ms);
    report.at_most(&format!("What {SKILLS} skills add to a cold launch"), with - without, "ms", 5.0);
    Ok(())
}
