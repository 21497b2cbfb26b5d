//! Searching, starting a turn and running commands in a very large workspace.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use scripted_model::Reply;
use serde_json::json;

use crate::Result;
use crate::agents::sidekeep::Sidekeep;
use crate::bench::Bench;
use crate::mock::overheads;
use crate::report::{Report, grouped, median_ms, ms};
use crate::scratch::Scratch;
use crate::trial::{Running, Trial};

const RUNS: usize = 7;
/// Each has too few matches for `grep` to stop early.
const PATTERNS: [(&str, &str); 2] = [("a word", "VALUE_4321_7"), ("a pattern", r"[A-Z]+_4\d21_\d+: u32 = 0")];
/// The target in ms for a step that must not look at the whole tree.
const UNNOTICED: f64 = 100.0;
/// How much longer than any other the very first command may take, in ms.
const FIRST_COMMAND: f64 = 50.0;

pub fn measure(bench: &Bench, report: &mut Report) -> Result<()> {
    let (agent, files) = (Sidekeep(&bench.binary), bench.scaled(100_000));
    let trial = Trial::new(bench, &agent, 1)?;
    plant(&trial.scratch.workspace, files)?;
    let mut running = trial.open(None)?;
    for (kind, pattern) in PATTERNS {
        let what = format!("`grep` for {kind} in {} files", grouped(files));
        search(&trial.scratch, &mut running, &what, pattern, report)?;
    }

    let turns = (0..=RUNS).map(|_| turn(&mut running)).collect::<Result<Vec<_>>>()?;
    let later = |part: fn(&Turn) -> Duration| median_ms(turns[1..].iter().map(part).collect());
    report.at_most("There, from a prompt to its model request", later(|turn| turn.start), "ms", UNNOTICED);
    let other = later(|turn| turn.second);
    report.at_most("… the first command ever", ms(turns[0].first), "ms", other + FIRST_COMMAND);
    report.at_most("… a later turn's first command", later(|turn| turn.first), "ms", UNNOTICED);
    report.at_most("… its second command", other, "ms", UNNOTICED);
    report.at_most("… from its answer to its end", later(|turn| turn.end), "ms", UNNOTICED);
    Ok(())
}

/// Files of about 1 KB, 20 in a folder.
pub fn plant(root: &Path, files: usize) -> Result<()> {
    for file in 0..files {
        let folder = root.join(format!("package_{}/module_{}", file / 1000, file / 20));
        fs::create_dir_all(&folder)?;
        let line = |line| format!("pub const VALUE_{file}_{line}: u32 = {};\n", file * line);
        fs::write(folder.join(format!("file_{file}.rs")), (0..25).map(line).collect::<String>())?;
    }
    rustix::fs::syncfs(fs::File::open(root)?)?;
    Ok(())
}

/// The tool and ripgrep take turns, and must find the same lines.
fn search(
    scratch: &Scratch,
    running: &mut Running,
    what: &str,
    pattern: &str,
    report: &mut Report,
) -> Result<()> {
    let version = scratch.run("rg", &["--version"]).ok();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let exchanges = running.turn([Reply::call("grep", json!({ "pattern": pattern }))])?;
        ours.extend(overheads(&exchanges));
        if version.is_some() {
            let start = Instant::now();
            let found = scratch.run("rg", &["--line-number", "--hidden", "--glob", "!.git", pattern])?;
            theirs.push(start.elapsed());
            let mut found: Vec<_> = found.lines().collect();
            found.sort_by_key(|line| line.split(':').next());
            if !exchanges[1].request.last_text().lines().eq(found) {
                return Err(format!("grep and ripgrep find other lines for {pattern}").into());
            }
        }
    }
    let Some(version) = version else {
        report.unjudged(what, median_ms(ours), "ms");
        report.absent("… ripgrep");
        return Ok(());
    };
    let baseline = median_ms(theirs);
    report.at_most(what, median_ms(ours), "ms", 1.5 * baseline);
    let name: Vec<_> = version.split_whitespace().take(2).collect();
    report.figure(&format!("… {}", name.join(" ")), baseline, "ms");
    Ok(())
}

/// The parts of a turn with two commands.
struct Turn {
    start: Duration,
    first: Duration,
    second: Duration,
    end: Duration,
}

fn turn(running: &mut Running) -> Result<Turn> {
    let prompted = Instant::now();
    let exchanges = running.turn(["true 1", "true 2"].map(Reply::shell))?;
    let (end, calls) = (exchanges[2].answered.elapsed(), overheads(&exchanges));
    Ok(Turn { start: exchanges[0].request.began - prompted, first: calls[0], second: calls[1], end })
}
