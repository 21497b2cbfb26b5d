//! What recording costs a real build, and taking back the deletion of a whole workspace.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use scripted_model::Reply;
use serde_json::json;

use crate::agents::sidekeep::Sidekeep;
use crate::bench::Bench;
use crate::mock::overheads;
use crate::report::{Report, grouped, median_ms, ms};
use crate::trial::{Running, Trial};
use crate::{Result, processes, tree};

const BUILDS: usize = 3;
const SLOWDOWN: f64 = 1.2;
const MEMORY_MIB: f64 = 100.0;

pub fn deletion(bench: &Bench, report: &mut Report) -> Result<()> {
    let (agent, files) = (Sidekeep(&bench.binary), bench.scaled(100_000));
    let trial = Trial::new(bench, &agent, 1)?;
    tree::plant(&trial.scratch.workspace, files)?;
    let contents = || trial.scratch.run("bash", &["-c", "tar -c --sort=name --mtime=@0 -- * | cksum"]);
    let before = contents()?;
    let mut running = trial.open(None)?;
    let start = running.call("state", json!({}))?["sequence"].take();

    let (exchanges, deleting) = with_peak_memory(|| running.turn([Reply::shell("rm -rf *")]))?;
    let reverted_at = Instant::now();
    let (_, reverting) = with_peak_memory(|| running.call("revert", json!({ "toSequence": start })))?;
    let revert_time = reverted_at.elapsed();
    if contents()? != before {
        return Err("the revert did not bring everything back".into());
    }
    report.figure(
        &format!("`rm -rf *` in {} files, recorded", grouped(files)),
        ms(overheads(&exchanges)[0]),
        "ms",
    );
    report.at_most("… the most memory of any one process", deleting, "MiB", MEMORY_MIB);
    report.figure("… the revert that brings all of them back", ms(revert_time), "ms");
    report.at_most("… the most memory of any one process in that", reverting, "MiB", MEMORY_MIB);
    Ok(())
}

/// Builds one of Sidekeep's own crates, and installs the packages of its VS Code extension. Both come from the
/// caches that `scripts/test` has filled.
pub fn builds(bench: &Bench, report: &mut Report) -> Result<()> {
    let agent = Sidekeep(&bench.binary);
    let trial = Trial::new(bench, &agent, 1)?;
    let (source, workspace) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), &trial.scratch.workspace);
    let copy = "git -C \"$0\" ls-files -z | tar -C \"$0\" --null -T - -c | tar -C \"$1\" -x";
    output_of(Command::new("bash").args(["-c", copy]).arg(source).arg(workspace))?;
    let toolchain = output_of(Command::new("rustc").args(["--print", "sysroot"]))?;
    let cargo_home =
        env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let cargo_home = cargo_home.ok_or("HOME is not set")?.display().to_string();
    let npm_cache = output_of(Command::new("npm").args(["config", "get", "cache"]))?;

    let mut running = trial.open(None)?;
    // The commands get caches of their own in the session's `/tmp`, and only read the real ones.
    running.turn([Reply::shell(format!(
        "mkdir /tmp/cargo /tmp/npm && ln -s '{cargo_home}'/{{registry,config.toml}} /tmp/cargo && \
         cp -r '{npm_cache}/_cacache' /tmp/npm"
    ))])?;
    let cargo = format!(
        "PATH='{toolchain}/bin':$PATH CARGO_HOME=/tmp/cargo cargo build --quiet --offline --package sidekeep-protocol"
    );
    let npm = "cd editors/vscode && npm ci --silent --offline --ignore-scripts --cache /tmp/npm";
    for (what, command, product) in
        [("cargo build", &*cargo, "target"), ("npm ci", npm, "editors/vscode/node_modules")]
    {
        let (mut recorded, mut plain) = (Vec::new(), Vec::new());
        for _ in 0..BUILDS {
            for is_recorded in [true, false] {
                fs::remove_dir_all(workspace.join(product)).ok();
                rustix::fs::syncfs(fs::File::open(workspace)?)?;
                set_recording(&trial, is_recorded)?;
                let (whole, inner) = time(&mut running, command)?;
                // A recorded step counts whole. Of the other only the command does, as it has its two scans.
                if is_recorded { recorded.push(whole) } else { plain.push(inner) }
            }
        }
        let plain = median_ms(plain);
        report.at_most(
            &format!("A step with `{what}`, recorded"),
            median_ms(recorded),
            "ms",
            SLOWDOWN * plain,
        );
        report.figure("… the command alone, unrecorded", plain, "ms");
    }
    Ok(())
}

fn set_recording(trial: &Trial, is_on: bool) -> Result<()> {
    let config = fs::read_to_string(trial.scratch.home.join("config.toml"))?;
    let others: Vec<_> = config.lines().filter(|line| !line.starts_with("sandbox.record")).collect();
    trial.scratch.put("config.toml", &format!("{}\nsandbox.record = {is_on}\n", others.join("\n")))
}

/// The time of the whole step, and that of the command by its own clock.
fn time(running: &mut Running, command: &str) -> Result<(Duration, Duration)> {
    let timed = format!("start=$(date +%s%N); {command} && echo \"took $(($(date +%s%N) - start)) ns\"");
    let exchanges =
        running.turn([Reply::call("shell", json!({ "command": timed, "timeout_seconds": 280 }))])?;
    let output = exchanges[1].request.last_text();
    let nanoseconds = output.rsplit_once("took ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    Ok((overheads(&exchanges)[0], Duration::from_nanos(nanoseconds.ok_or("a build gave no time")?)))
}

/// A runner ends with its command, so the processes are looked at all the while.
fn with_peak_memory<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let is_done = AtomicBool::new(false);
    let largest = || {
        let peaks =
            processes::started().unwrap_or_default().into_iter().filter_map(|pid| processes::peak(pid).ok());
        peaks.fold(0.0, f64::max)
    };
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = 0.0_f64;
            while !is_done.load(Ordering::Relaxed) {
                peak = peak.max(largest());
                thread::sleep(Duration::from_millis(20));
            }
            peak.max(largest())
        });
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        Ok((result?, watcher.join().map_err(|_| "the watcher of memory failed")?))
    })
}

fn output_of(command: &mut Command) -> Result<String> {
    let ran = command.output()?;
    if !ran.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&ran.stderr)).into());
    }
    Ok(String::from_utf8(ran.stdout)?.trim().to_owned())
}
