//! One session in each state that an upgrade can meet, and what must become of them.

use serde_json::{Value, json};

use crate::harness::{
    Gate, Latch, Project, Reply, Request, Rpc, assert_contains, brief, payloads, reply_done, reply_spawn,
    tool_results,
};

const SAVED_COMMAND: &str = "touch made.txt";

pub struct OpenTurns<'a> {
    project: &'a Project,
    pub old_front: Option<Rpc>,
    /// Holds the streaming reply and the child's.
    gate: Gate,
    pub command_latch: Latch,
    background_latch: Latch,
    finished: String,
    streaming: String,
    command: String,
    background: String,
    pub question: String,
    parent: String,
    /// The events of each session, as the first release gave them.
    stored: Vec<(String, Vec<Value>)>,
}

impl<'a> OpenTurns<'a> {
    pub fn begin(project: &'a Project) -> Self {
        let (gate, command_latch, background_latch) = (Gate::new(), project.latch(), project.latch());
        let model =
            Model { gate: gate.clone(), held: [&command_latch, &background_latch].map(Latch::command) };
        project.model.respond_with(move |request| model.respond(request));
        project.set("permissions.shell", "ask");
        project.write("soup.txt", "2 spoons of salt\n");
        project.write("menu.txt", "Soup\n");
        project.write("prices.txt", "Free\n");
        project.git(&["init"]);
        project.write(".sidekeep/config.toml", "turn.max_steps = 77\n");
        project.run(&["trust"]).success();

        let mut rpc = project.rpc();
        let mut approved = |prompt, decision| {
            let session = rpc.start_turn(prompt);
            rpc.decide(&session, decision);
            rpc.wait(&session);
            session
        };
        let (finished, background) = (approved("Finish", "always"), approved("Background", "once"));
        let command = rpc.start_turn("Command");
        rpc.decide(&command, "once");
        let [streaming, question, parent] = ["Stream", "Question", "Parent"].map(|text| rpc.start_turn(text));
        rpc.decide(&question, "once");
        rpc.question(&question);
        rpc.delta("Waiting for it.");
        project.wait_for_saved_draft("First half, ");
        project.wait_for_saved_draft("On my way. ");
        [&command_latch, &background_latch].into_iter().for_each(|latch| _ = latch.wait_until_reached());

        let sessions = [&finished, &streaming, &command, &background, &question, &parent];
        let stored = sessions.map(|session| (session.clone(), rpc.journal(session))).into();
        let old_front = Some(rpc);
        Self {
            project,
            old_front,
            gate,
            command_latch,
            background_latch,
            finished,
            streaming,
            command,
            background,
            question,
            parent,
            stored,
        }
    }

    /// Each with its prompt.
    pub fn sessions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stored.iter().map(|(session, events)| {
            (session.as_str(), payloads(events, "UserInput")[0]["content"].as_str().unwrap())
        })
    }

    /// Lets every open turn go on, and sees that each does all of its work once.
    pub fn finish(&self, rpc: &mut Rpc) {
        rpc.decide(&self.question, "once");
        self.gate.open();
        self.command_latch.open();
        assert_eq!(rpc.answer(&self.streaming), "First half, second half.");
        for session in [&self.command, &self.question, &self.parent] {
            assert_eq!(rpc.answer(session), "Done.");
            tool_results(&rpc.journal(session)).iter().for_each(|result| _ = result.ok());
        }
        assert_contains(tool_results(&rpc.journal(&self.command))[0].ok(), "before\nafter\n");
        assert_eq!(rpc.nodes(&self.parent)[0]["status"], "done");
        let files = ["runs.txt", "answers.txt", "child/note.txt"].map(|name| self.project.read(name));
        assert_eq!(files, ["started\n", "asked\n", "A note.\n"]);
    }

    /// `rpc` is a front of the new build.
    pub fn check_what_was_stored(&self, rpc: &mut Rpc) {
        self.check_the_background_command(rpc);
        assert!(self.project.count("PRAGMA user_version") > 1, "no new service has started");
        for (session, events) in &self.stored {
            let journal = rpc.journal(session);
            assert_eq!(journal[..events.len()], events[..]);
            for reply in journal.iter().filter(|event| event["event_type"] == "ModelReply") {
                let at = json!({"sessionId": session, "atSequence": reply["sequence"]});
                assert_eq!(rpc.call("context", at)["exact"], true, "at {}", reply["event_id"]);
            }
        }
        self.check_undo(rpc);

        // The rule that was saved still allows its command, so nothing asks.
        let again = rpc.start_turn("Finish");
        assert_eq!(rpc.answer(&again), "Done.");
        assert!(self.project.exists("made.txt"));
        assert_eq!(rpc.call("trust", json!({}))["status"], "given");
    }

    fn check_the_background_command(&self, rpc: &mut Rpc) {
        let id = rpc.state(&self.background)["background"][0]["id"].take();
        rpc.prompt(&self.background, &format!("Look at {}", id.as_str().expect("it no longer runs")));
        self.background_latch.open();
        rpc.answer(&self.background);
        assert_contains(tool_results(&rpc.journal(&self.background))[1].ok(), "served to the end");
        assert_eq!([&self.command_latch, &self.background_latch].map(|latch| latch.arrivals().len()), [1, 1]);
    }

    /// Takes back a turn that the first release finished, the commands of two that it left open, and a child's work.
    fn check_undo(&self, rpc: &mut Rpc) {
        for (session, paths) in [
            (&self.finished, &["made.txt"][..]),
            (&self.command, &["late.txt", "runs.txt"]),
            (&self.question, &["answers.txt", "menu.txt", "prices.txt"]),
            (&self.parent, &["child/note.txt"]),
        ] {
            let mut revert = json!({"sessionId": session, "toSequence": 1, "includeCommands": true});
            // The first release could not tell a command's changes from those of other sessions at the time.
            if [&self.command, &self.question].contains(&session) {
                revert["paths"] = json!(paths);
            }
            let reverted = rpc.call("revert", revert);
            let is_back = |path: &&str| {
                let before = match *path {
                    "menu.txt" => Some("Soup\n"),
                    "prices.txt" => Some("Free\n"),
                    _ => None,
                };
                std::fs::read_to_string(self.project.path(path)).ok().as_deref() == before
            };
            assert!(paths.iter().all(is_back), "{paths:?} after {reverted}");
        }
        assert_eq!(self.project.read("soup.txt"), "2 spoons of salt\n");
        self.project.git(&["status"]);
    }
}

/// It goes by what a request holds, so it answers one that is sent again in the same way.
struct Model {
    gate: Gate,
    /// What holds the command, and the one in the background.
    held: [String; 2],
}

impl Model {
    fn respond(&self, request: &Request) -> Reply {
        let [command, background] = &self.held;
        let prompts = request.texts("user");
        let task = prompts[0].split_whitespace().next().unwrap();
        let looked_at = prompts.iter().find_map(|text| text.strip_prefix("Look at ")?.lines().next());
        match (task, request.texts("tool").len()) {
            ("Finish", 0) => Reply::call("edit", json!({"path": "soup.txt", "old": "2", "new": "1"})),
            ("Finish", 1) => Reply::shell(SAVED_COMMAND),
            ("Stream", _) => Reply::text("First half, ").and_gate(&self.gate).and_text("second half."),
            ("Command", 0) => Reply::shell(format!(
                "echo started >> runs.txt; echo before; {command}; echo after; touch late.txt"
            )),
            ("Background", 0) => Reply::call(
                "shell",
                json!({"command": format!("{background}; echo served to the end"), "background": true}),
            ),
            ("Background", 1) if looked_at.is_some() => {
                Reply::call("background", json!({"id": looked_at, "wait_seconds": 20}))
            }
            ("Question", 0) => Reply::call("edit", json!({"path": "menu.txt", "old": "Soup", "new": "Stew"})),
            ("Question", 1) => Reply::shell("echo Pie >> menu.txt; rm prices.txt"),
            ("Question", 2) => Reply::shell("echo asked >> answers.txt"),
            ("Parent", 0) => reply_spawn([brief("Errand", "child/**")]),
            ("Parent", _) if !request.body_text().contains("Wrote the note") => {
                Reply::text("Waiting for it.")
            }
            ("Errand", 0) => Reply::text("On my way. ")
                .and_gate(&self.gate)
                .and_call("write", json!({"path": "child/note.txt", "content": "A note.\n"})),
            ("Errand", _) => reply_done("Wrote the note."),
            _ => Reply::text("Done."),
        }
    }
}
