//! One agent with a scratch home, a repository and a mock of its own.

use std::fs;

use scripted_model::Reply;
use serde_json::Value;

use crate::agents::{Agent, Step};
use crate::bench::Bench;
use crate::front::Front;
use crate::mock::{Exchange, Mock};
use crate::scratch::Scratch;
use crate::{Result, processes};

pub struct Trial<'a> {
    pub scratch: Scratch,
    agent: &'a dyn Agent,
    mock: Mock,
}

impl<'a> Trial<'a> {
    /// The repository has `files` files of one line. The agent has had a turn, so its databases exist.
    pub fn new(bench: &Bench, agent: &'a dyn Agent, files: usize) -> Result<Self> {
        let (scratch, mock) = (Scratch::new(bench)?, Mock::start(agent.reply(&Step::Answer)));
        for number in 0..files {
            fs::write(scratch.workspace.join(name_of(number)), line_of(number) + "\n")?;
        }
        scratch.run("git", &["init", "--quiet"])?;
        scratch.run("git", &["add", "."])?;
        let author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost"];
        scratch.run("git", &[&author[..], &["commit", "--quiet", "--message", "Start"]].concat())?;
        agent.configure(&scratch, &mock.base_url())?;
        let trial = Self { scratch, agent, mock };
        trial.open(None)?.read(1)?;
        Ok(trial)
    }

    /// Launches all of the agent, and asks no more of it.
    pub fn idle(&self) -> Result<Running<'_>> {
        if self.agent.starts_lazily() { self.open(None) } else { self.launch() }
    }

    /// Launches the agent, and resumes that session or creates one.
    pub fn open(&self, session: Option<&Value>) -> Result<Running<'_>> {
        let (agent, workspace) = (self.agent, &self.scratch.workspace);
        let mut running = self.launch()?;
        running.session = match session {
            Some(id) => agent.resume(&mut running.front, workspace, id).map(|()| id.clone())?,
            None => agent.create(&mut running.front, workspace)?,
        };
        Ok(running)
    }

    fn launch(&self) -> Result<Running<'_>> {
        Ok(Running { trial: self, front: self.agent.launch(&self.scratch)?, session: Value::Null })
    }
}

/// Dropping it ends all of the agent's processes, so the next launch is cold.
pub struct Running<'a> {
    pub session: Value,
    trial: &'a Trial<'a>,
    front: Front,
}

impl Running<'_> {
    /// A turn of these replies, and then an answer.
    pub fn turn(&mut self, calls: impl IntoIterator<Item = Reply>) -> Result<Vec<Exchange>> {
        let Trial { agent, mock, .. } = self.trial;
        let replies = calls.into_iter().chain([agent.reply(&Step::Answer)]).collect();
        mock.play(replies, || agent.turn(&mut self.front, &self.session))
    }

    /// One of Sidekeep's own methods, for this session.
    pub fn call(&mut self, method: &str, mut params: Value) -> Result<Value> {
        params["sessionId"] = self.session.clone();
        self.front.call(method, params)
    }

    /// A turn that reads so many files, one in each step.
    pub fn read(&mut self, files: usize) -> Result<Vec<Exchange>> {
        let agent = self.trial.agent;
        let exchanges = self.turn((0..files).map(|number| agent.reply(&Step::Read(name_of(number)))))?;
        for (number, after) in exchanges[1..].iter().enumerate() {
            after.must_hold(&line_of(number))?;
        }
        Ok(exchanges)
    }

    /// A turn that runs `true` so many times, one in each step.
    pub fn run_true(&mut self, times: usize) -> Result<Vec<Exchange>> {
        let agent = self.trial.agent;
        // The arguments differ, or the turn would be stopped as a loop.
        let commands = (0..times).map(|number| format!("true {number}"));
        // `true` prints nothing, so one more command shows that commands do run.
        let commands = commands.chain(["echo product-$((6 * 7))".to_owned()]);
        let mut exchanges = self.turn(commands.map(|command| agent.reply(&Step::Run(command))))?;
        exchanges.pop().ok_or("a turn made no request")?.must_hold("product-42")?;
        Ok(exchanges)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.front.close().and_then(|()| processes::end()) {
            eprintln!("warning: {error}");
        }
    }
}

fn name_of(number: usize) -> String {
    format!("file_{number}.txt")
}

fn line_of(number: usize) -> String {
    format!("This is file {number}.")
}
