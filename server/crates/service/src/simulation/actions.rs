//! Carries out the steps of a schedule.

use std::time::Duration;

use serde_json::json;
use sidekeep_assist::{Recent, Skip, Wanted, ask};
use sidekeep_domain::{FailureKind, ModelFailure};
use sidekeep_engine::Input;
use sidekeep_models::Progress;
use sidekeep_protocol::facts::{Reverted, Trigger};
use sidekeep_protocol::notifications::DeltaKind;
use sidekeep_protocol::{ErrorCode, Fact, Refusal, Sequence, SessionId};

use super::client::Sent;
use super::driver::Simulation;
use super::schedule::Step;
use super::workers::Running;
use super::{model, tools};
use crate::executor::{Assignment, AssistTask, Generated, Report, Task, assist_unavailable};
use crate::inbox::Message;

impl Simulation {
    pub fn act(&mut self, step: Step, number: usize) {
        let root = self.root();
        let tree: Vec<_> =
            self.history.streams.keys().filter(|id| *self.history.session(id).root() == root).collect();
        let anyone = pick(&tree, number).map_or(&root, |id| id).clone();
        let worker = pick(&self.workers.running, number).map_or(&root, |job| job.session()).clone();
        let choice = number / 100;
        let mostly_root = if choice.is_multiple_of(3) { &anyone } else { &root };
        match step {
            Step::Prompt => self.prompt(mostly_root, choice / 3),
            Step::Answer => self.answer(&root, choice),
            Step::Interrupt => self.request("interrupt", json!({"sessionId": anyone})),
            Step::Resume => self.request("resume", json!({"sessionId": mostly_root})),
            Step::Compact => self.request("compact", json!({"sessionId": mostly_root})),
            Step::Checkpoint => self.request("createCheckpoint", json!({"sessionId": anyone})),
            Step::TogglePin => {
                let text = format!("constraint {}", choice % 3);
                let is_pinned = self.history.session(&root).state(None).pins.contains(&text);
                self.request(
                    if is_pinned { "unpin" } else { "pin" },
                    json!({"sessionId": root, "text": text}),
                );
            }
            Step::Revert => self.revert(&root, number),
            Step::Fork => {
                self.request("fork", json!({"sessionId": root, "atSequence": self.point(&root, number)}))
            }
            Step::Spawn => {
                let brief = model::brief(choice / 3, *mostly_root == root);
                self.request("spawn", json!({"sessionId": mostly_root, "brief": brief}));
            }
            Step::Succeed => self.request("succeed", json!({"nodeId": anyone, "grant": ["make"]})),
            Step::AskForRecap => {
                let model = (choice / 3 % 3 == 1).then_some("p/m");
                self.has_asked_for_a_recap = true;
                self.request("generateAssist", json!({"sessionId": mostly_root, "model": model}));
            }
            Step::Dismiss => self.request("dismissSuggestion", json!({"sessionId": root})),
            Step::Repeat => self.repeat(choice),

            Step::Finish => self.finish(&worker, choice),
            Step::Stream => self.report_progress(
                &worker,
                Progress::Delta { kind: DeltaKind::Text, text: model::secret(&worker) },
            ),
            Step::Retry => self.break_a_reply(&worker, choice),
            Step::FinishRecap => self.finish_recap(choice),
            Step::EndBackgroundCommand if self.workers.commands.is_empty() => {}
            Step::EndBackgroundCommand => {
                let command = self.workers.commands.remove(choice % self.workers.commands.len());
                let message = "it ended".to_owned();
                self.deliver(Some(Message::CommandEnded {
                    session: command.session,
                    id: command.id,
                    message,
                }));
            }
            Step::FinishTooLate => self.finish_too_late(choice),
            Step::StartOver | Step::Settle | Step::Recap => unreachable!("this step is made of others"),

            Step::Watch => {
                self.watch(if choice.is_multiple_of(2) { usize::MAX } else { choice % 20 });
                let wait = self.watcher.send("wait", json!({"sessionId": root}));
                self.deliver(Some(wait));
            }
            Step::Clog => {
                self.watch(0);
                self.watcher.clog();
            }
            Step::Vanish => {
                let left = self.watcher.disconnect();
                self.deliver(left);
            }

            Step::Crash => {
                // Sometimes the disk fills up in the middle of the recovery.
                if choice.is_multiple_of(3) {
                    self.fill_disk(choice / 3);
                }
                self.crash();
            }
            Step::LoseAnswer => {
                self.prompt(&root, choice);
                self.crash();
            }
            Step::Restart => {
                self.deliver(Some(Message::Stop));
                assert!(self.writer.is_exiting());
                self.crash();
            }
            Step::FillDisk => self.fill_disk(choice),

            Step::TimePasses => self.pass(Duration::from_mins(1)),
            Step::WalkAway => {
                self.person.read(usize::MAX);
                if self.walk_away() {
                    self.occasions.insert("idle exit");
                    self.crash();
                } else {
                    self.connect_person();
                }
            }
            Step::ToggleKey => {
                self.machine.has_key = !self.machine.has_key;
                // An open turn keeps the key that it began with, unless its service dies.
                if choice % 2 == 1 {
                    return self.crash();
                }
                self.person.read(usize::MAX);
                let left = self.person.disconnect();
                self.deliver(left);
                self.connect_person();
            }
            Step::SwitchBranch => self.machine.switch_branch(&format!("branch{}", self.steps)),
            Step::SwitchProvider => {
                self.machine.change_settings(|settings| {
                    settings.provider = if settings.provider == "p" { "q" } else { "p" }
                });
            }
            Step::SetWindow => {
                let window = [1_000_000, 1500, 2500, 6000][choice % 4];
                self.machine.change_settings(|settings| settings.window = window);
            }
            Step::EditInstructions => {
                self.machine
                    .set_instructions((!choice.is_multiple_of(4)).then(|| format!("rule {}.", self.steps)));
            }
            Step::SwitchAssist => self.machine.change_settings(|settings| {
                settings.recap = choice.is_multiple_of(2);
                settings.suggestion = choice.is_multiple_of(3);
            }),
        }
    }

    pub fn answer(&mut self, id: &SessionId, choice: usize) {
        let mut state = self.history.session(id).state(None);
        if let Some(approval) = state.approvals.pop() {
            let decision = ["once", "once", "deny", "once", "deny", "always"][choice % 6];
            self.request(
                "approve",
                json!({"sessionId": id, "approvalId": approval.approval_id, "decision": decision}),
            );
        } else if let Some(question) = state.questions.pop() {
            self.request(
                "answer",
                json!({"sessionId": id, "questionId": question.question_id, "text": "This one."}),
            );
        }
    }

    /// One of the session's jobs reports. With an even `choice`, that is always its result.
    pub fn finish(&mut self, id: &SessionId, choice: usize) {
        // A late result is likeliest to do harm while the job that took its place still runs.
        if self.workers.running.iter().any(|job| job.session() == id) && choice.is_multiple_of(2) {
            let abandoned: Vec<_> =
                self.workers.abandoned.extract_if(.., |job| job.session() == id).collect();
            for job in abandoned {
                self.occasions.insert("result of abandoned work");
                self.deliver(Some(job.late_result()));
            }
        }
        let running = &mut self.workers.running;
        let places: Vec<_> = (0..running.len()).filter(|place| running[*place].session() == id).collect();
        let Some(place) = pick(&places, choice) else { return };
        if let (Task::Perform { job: call, .. }, 1) = (&running[*place].task, choice % 2) {
            let question = running[*place].message(Report::Asks(tools::question(call, choice / 2)));
            self.occasions.insert("question of a running call");
            return self.deliver(Some(question));
        }
        let job = running.remove(*place);
        let result = job.result(&self.history, self.theme, choice);
        let second_result = job.late_result();
        self.workers.finished.push(job);
        let fails_to_commit = self.machine.is_disk_full();
        self.deliver(Some(result));
        if fails_to_commit {
            self.occasions.insert("failed commit of a result");
            // The first result is still only in memory, and the second must not replace it.
            self.deliver(Some(second_result));
        }
    }

    fn prompt(&mut self, id: &SessionId, choice: usize) {
        let params = json!({
            "sessionId": id,
            "text": format!("prompt {}{}", self.steps, " and so on".repeat(choice % 4 * 15)),
            "delivery": if choice / 4 % 4 == 1 { "queue" } else { "steer" },
            "timeoutMs": (choice % 5 == 1).then_some(90_000),
            "onApproval": (choice % 7 == 1).then_some("allow"),
        });
        self.request("prompt", params);
    }

    /// Picks any sequence, also one in the middle of a commit. Most are near the end, so a session can grow long.
    fn point(&self, id: &SessionId, number: usize) -> Sequence {
        let (events, choice) = (self.history.session(id).sequence().0, number as u64 / 100);
        Sequence(if number.is_multiple_of(4) {
            choice % events + 1
        } else {
            events.saturating_sub(choice % 16).max(1)
        })
    }

    fn revert(&mut self, id: &SessionId, number: usize) {
        let (to_sequence, conversation) = (self.point(id, number), !number.is_multiple_of(5));
        let files = number.is_multiple_of(3).then(tools::changed_file).into_iter().collect();
        let reverted = Reverted { to_sequence, conversation, files, ..Reverted::default() };
        let plan = json!({"reverted": reverted, "plannedAt": self.history.session(id).sequence()});
        self.request("revert", json!({"sessionId": id, "toSequence": to_sequence, "plan": plan}));
    }

    fn repeat(&mut self, choice: usize) {
        let has_succeeded =
            |sent: &&Sent| !sent.belongs_to_its_connection() && matches!(sent.answer, Some(Ok(_)));
        let succeeded: Vec<_> = self.person.requests.iter().filter(has_succeeded).cloned().collect();
        let Some(Sent { method, params, .. }) = pick(&succeeded, choice).cloned() else { return };
        // What is due anyway comes first, so that any commit is the repeat's.
        self.deliver(None);
        let commits = self.commits_but_for_checkpoints();
        self.request(method, params);
        assert_eq!(self.commits_but_for_checkpoints(), commits, "a repeat of {method} was carried out again");
        self.occasions.insert("repeated request");
    }

    /// A repeated revert loads its session, whose checkpoint can then fall due. One that a person asked for counts.
    fn commits_but_for_checkpoints(&self) -> i64 {
        let records = self.history.streams.values().flat_map(|stream| &stream.records);
        let automatic = records
            .filter(|record| matches!(&record.fact, Fact::Checkpoint(it) if it.trigger != Trigger::Request));
        self.machine.commits() - automatic.count() as i64
    }

    fn break_a_reply(&mut self, id: &SessionId, choice: usize) {
        let is_its_reply = |job: &Running| job.session() == id && matches!(job.task, Task::Reply { .. });
        let Some(place) = self.workers.running.iter().position(is_its_reply) else { return };
        let kind = [FailureKind::Passing, FailureKind::Unexplained, FailureKind::Refused][choice % 3];
        let failure = ModelFailure { kind, ..model::failure(ErrorCode::ModelUnavailable) };
        let job = self.workers.running.remove(place);
        let message = job.message(Report::Done(Input::ModelFailed(failure)));
        self.workers.finished.push(job);
        self.deliver(Some(message));
    }

    fn report_progress(&mut self, id: &SessionId, progress: Progress) {
        let mut replies = self.workers.running.iter().filter(|job| matches!(job.task, Task::Reply { .. }));
        let report =
            replies.find(|job| job.session() == id).map(|job| job.message(Report::Progress(progress)));
        self.deliver(report);
    }

    fn finish_too_late(&mut self, choice: usize) {
        let (jobs, occasion) = match choice % 2 {
            0 => (&self.workers.abandoned, "result of abandoned work"),
            _ => (&self.workers.finished, "second result"),
        };
        // A recent job is the likeliest to be taken for the one that runs now.
        let Some(job) = jobs.iter().rev().nth(choice / 2 % 2) else { return };
        self.occasions.insert(occasion);
        self.deliver(Some(job.late_result()));
    }

    fn fill_disk(&mut self, choice: usize) {
        self.machine.allow_commits(Some(choice % 3 / 2));
        self.disk_mended_at = Some(self.steps + 2 + choice / 3 % 4);
    }

    fn finish_recap(&mut self, choice: usize) {
        const SWITCHED_OFF: &str = "recap that was switched off";
        let Some((assignment, task)) = self.workers.recaps.pop() else { return };
        let id = &assignment.ticket.session;
        let (recent, generated) = match self.read_for_recap(id, task.through) {
            Ok(recent) => (Some(recent.clone()), generate(&assignment, &task, &recent, choice)),
            Err(why) => (None, Err(assist_unavailable(why))),
        };
        let fails_to_commit = choice % 5 == 1 && self.disk_mended_at.is_none();
        if fails_to_commit {
            self.fill_disk(0);
        }
        let settings = self.machine.settings();
        let enabled = Wanted { recap: settings.recap, suggestion: settings.suggestion };
        let is_still_wanted =
            (task.wanted.recap && enabled.recap) || (task.wanted.suggestion && enabled.suggestion);
        let obstacle = match &generated {
            _ if assignment.stop.is_cancelled() => Some("recap that was overtaken"),
            Err(_) => Some("recap whose model failed"),
            _ if !is_still_wanted => Some(SWITCHED_OFF),
            _ if self.machine.is_disk_full() => Some("recap whose commit failed"),
            Ok(_) => None,
        };
        let before = self.history.streams[id].records.len();
        self.deliver(Some(Message::Assisted(assignment.ticket.clone(), Box::new(generated))));

        let (earlier, new) = self.history.streams[id].records.split_at(before);
        let written = new.iter().find_map(|record| match &record.fact {
            Fact::AssistGenerated(generated) => Some(&generated.for_message_id),
            _ => None,
        });
        // A person who asks gets a recap with both switches off. Only the writer knows which run they wait for.
        let may_be_asked_for = self.has_asked_for_a_recap && task.wanted.recap && enabled.when_asked().recap;
        let obstacle =
            obstacle.filter(|obstacle| !(*obstacle == SWITCHED_OFF && may_be_asked_for && written.is_some()));
        let recent = recent.filter(|_| obstacle.is_none());
        assert_eq!(written, recent.as_ref().map(|recent| &recent.answer_id), "the obstacle was {obstacle:?}");
        self.occasions.insert(obstacle.unwrap_or("recap"));
        if let Some(recent) = recent {
            let was_compacted = earlier.iter().any(|record| matches!(record.fact, Fact::Compacted(_)));
            let has_reports = recent.exchanges.iter().any(|exchange| !exchange.reports.is_empty());
            self.occasions.extend(was_compacted.then_some("recap after a compaction"));
            self.occasions.extend(has_reports.then_some("recap of a report"));
        }
    }

    fn read_for_recap(&self, id: &SessionId, through: Sequence) -> Result<Recent, Skip> {
        let records = &self.history.streams[id].records[..];
        let Ok(recent) = sidekeep_assist::read(records, through);
        let first = records.iter().find(|record| record.turn.is_some());
        let began_with_a_compaction =
            first.is_some_and(|record| matches!(record.fact, Fact::CompactionRequested(_)));
        match &recent {
            Ok(recent) => {
                let text = format!("{:?}", recent.exchanges);
                for child in self.history.session(id).tree().nodes().map(|node| node.id()) {
                    assert!(!text.contains(&model::secret(child)), "a recap reads the transcript of {child}");
                }
            }
            // To resume a compaction that came first is to get an answer that nobody asked for.
            Err(Skip::RequestNotFound) if began_with_a_compaction => {}
            Err(why) => panic!("there is nothing to read for a recap of {id}: {why}"),
        }
        recent
    }
}

fn generate(
    assignment: &Assignment,
    task: &AssistTask,
    recent: &Recent,
    choice: usize,
) -> Result<Generated, Refusal> {
    let model = assignment.config.model(task.requested_model.as_deref(), &assignment.environment)?;
    let question = ask(&recent.exchanges, task.wanted, &model).unwrap();
    let advice = question.interpret(&model::recap(choice)).map_err(assist_unavailable)?;
    Ok(Generated { advice, asked: task.wanted, model: model.full_name(), usage: None })
}

fn pick<T>(choices: &[T], number: usize) -> Option<&T> {
    choices.get(number % choices.len().max(1))
}
