//! Gives the `sidekeep` on the `PATH` its main job: a turn that edits a file and runs a command after its
//! front was killed. It works in the current folder, and writes its settings to `SIDEKEEP_HOME`.
//!
//! Its arguments are the command that sends the prompt, such as `sidekeep run PROMPT` or an editor.

use std::process::{Command, Stdio};
use std::{env, fs, io};

use scripted_model::{Gate, Reply, ScriptedModel};
use serde_json::json;

/// Stops the service even if a check fails.
struct Service;

impl Drop for Service {
    fn drop(&mut self) {
        Command::new("sidekeep").args(["server", "stop"]).output().ok();
    }
}

fn main() -> io::Result<()> {
    let (model, gate, _service) = (ScriptedModel::start(), Gate::new(), Service);
    model.script([
        Reply::gate(&gate).and_call("edit", json!({"path": "a.txt", "old": "broken", "new": "mended"})),
        Reply::shell("cp a.txt b.txt"),
        Reply::text("Done."),
    ]);
    let home = env::var("SIDEKEEP_HOME").map_err(io::Error::other)?;
    let provider = format!("[providers.test]\napi = \"openai-chat\"\nbase_url = {:?}\n", model.base_url());
    fs::write(format!("{home}/config.toml"), format!("model = \"test/scripted\"\n{provider}"))?;
    fs::write("a.txt", "broken\n")?;

    let program =
        env::args().nth(1).ok_or_else(|| io::Error::other("name the command that sends the prompt"))?;
    let mut front = Command::new(program).args(env::args().skip(2)).stdin(Stdio::null()).spawn()?;
    gate.wait_until_reached();
    front.kill()?;
    front.wait()?;
    gate.open();

    // With the default settings, only a command in the sandbox runs unasked.
    model.request(3);
    assert_eq!([fs::read_to_string("a.txt")?, fs::read_to_string("b.txt")?], ["mended\n"; 2]);
    assert_eq!(sidekeep(&["resume"])?, "Done.\n");
    assert!(sidekeep(&["diff", "--last"])?.contains("-broken\n+mended\n"));
    Ok(())
}

fn sidekeep(arguments: &[&str]) -> io::Result<String> {
    let output = Command::new("sidekeep").args(arguments).output()?;
    assert!(output.status.success(), "sidekeep {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).map_err(io::Error::other)
}
