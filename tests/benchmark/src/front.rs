//! A running `sidekeep rpc`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Result;

pub struct Front {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Front {
    pub fn start(mut rpc: Command) -> Result<Self> {
        let mut child = rpc.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("the front has no pipes")?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    /// Notifications that come before the answer are dropped.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": format!("sidekeep/{method}"), "params": params });
        self.input.write_all(format!("{request}\n").as_bytes())?;
        for line in (&mut self.output).lines() {
            let mut message: Value = serde_json::from_str(&line?)?;
            if let Some(error) = message.get("error") {
                return Err(format!("{method} was refused: {error}").into());
            }
            if let Some(result) = message.get_mut("result") {
                return Ok(result.take());
            }
        }
        Err(format!("the front ended before it answered {method}").into())
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
