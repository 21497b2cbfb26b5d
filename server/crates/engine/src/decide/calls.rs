//! A tool call's way from the model's reply to its result.

use sidekeep_domain::{Effect, Intent, ToolOutcome};
use sidekeep_permissions::{Clearance, Verdict, cautions, summary};
use sidekeep_protocol::facts::{
    Access, ApprovalRequested, FileChange, OnApproval, Place, Rules, SessionEvent, ToolResult, ToolStarted,
    ToolStatus,
};
use sidekeep_protocol::{ApprovalId, CallId, Refusal};

use super::Decider;
use crate::clearance::clearance_for;
use crate::state::{PendingCall, Person, Turn, background_id};
use crate::subsession::{check_write, refusal_text};

/// What the rules say of one file of a call, or of the whole of any other call.
struct Judged<'i> {
    intent: &'i Intent,
    clearance: Clearance,
    verdict: Verdict,
    /// The model may not read the file, so it hears of a problem only once the call is allowed.
    is_secret: bool,
    problem: Option<String>,
}

impl Decider<'_> {
    pub(super) fn examined(&mut self, id: &CallId, intent: &Intent) {
        if self.check_branch() {
            self.refresh_permissions();
            self.judge(id, intent);
        }
        self.advance();
    }

    /// A person who tightens a setting means the very next call.
    pub(super) fn refresh_permissions(&mut self) {
        let permissions = self.world.consult("permissions", |world| world.settings.permissions.clone());
        if let Some(rules) = self.progress.rules.as_ref().filter(|rules| rules.permissions != permissions) {
            self.emit(Rules { permissions, ..rules.clone() });
        }
    }

    /// A call of several files starts only when each is allowed, and nobody is asked about one that will fail.
    fn judge(&mut self, id: &CallId, intent: &Intent) {
        let Some((turn, call)) = self.turn().and_then(|turn| Some((turn, turn.call(id)?.clone()))) else {
            return;
        };
        let effect = self.world.tools.effect_of(&call.name);
        let judged: Vec<_> = intent.parts().map(|part| self.judge_part(turn, &call, part, effect)).collect();
        let denial = judged.iter().find_map(|part| match &part.verdict {
            Verdict::Deny(reason) => Some((reason, &part.intent.access)),
            _ => None,
        });
        // A moved file's problem is found under its new name, so one secret part holds back those of all.
        let may_tell = judged.iter().all(|part| part.verdict == Verdict::Allow || !part.is_secret);
        let problems: Vec<_> =
            judged.iter().filter_map(|part| part.problem.as_deref()).filter(|_| may_tell).collect();
        if let Some((reason, access)) = denial {
            self.record_result(id, ToolOutcome::not_ok(ToolStatus::Denied, reason), Some(access.clone()));
        } else if !problems.is_empty() {
            let rest = (!intent.others.is_empty()).then_some("None of the files was changed.");
            self.settle(
                id,
                ToolOutcome::error(problems.into_iter().chain(rest).collect::<Vec<_>>().join("\n")),
            );
        } else if let Some(part) = judged.iter().find(|part| part.verdict == Verdict::Ask) {
            self.ask_approval(&call, part);
        } else if effect != Effect::Reads {
            // A read is examined again instead, and this time its clearance lets it through.
            let started = ToolStarted {
                call_id: call.id,
                access: intent.access.clone(),
                cautions: Some(cautions(&intent.access)),
                change: intent.change.clone(),
                more_changes: intent.others.iter().filter_map(|other| other.change.clone()).collect(),
            };
            self.emit_from(&call.action, started);
        }
    }

    fn judge_part<'i>(
        &self,
        turn: &Turn,
        call: &PendingCall,
        intent: &'i Intent,
        effect: Effect,
    ) -> Judged<'i> {
        let approval = call.approved.iter().rfind(|asked| asked.access == intent.access);
        let approved =
            approval.filter(|asked| is_what_was_shown(asked, intent)).map(|asked| asked.access.clone());
        let clearance = Clearance { approved, ..clearance_for(&self.progress, turn, call) };
        let verdict = match self.check_scope(&intent.access) {
            Ok(()) => clearance.judge(&intent.access),
            Err(refusal) => Verdict::Deny(refusal_text(&refusal)),
        };
        // Nobody should be asked about a call that will fail, unless the failure would tell the model
        // something about a file that it may not read.
        let is_secret = match intent.access.clone() {
            Access::Write { path, place } => !clearance.allows(&Access::Read { path, place }),
            _ => false,
        };
        // An edit tells the model of the file's text, by succeeding or failing.
        let verdict = match &intent.access {
            Access::Write { path, place }
                if verdict == Verdict::Allow
                    && effect == Effect::EditsFile
                    && clearance.approved.is_none()
                    && !self.progress.grants.contains(&intent.access)
                    && *place == Place::Workspace =>
            {
                clearance.judge(&Access::Read { path: path.clone(), place: *place })
            }
            _ => verdict,
        };
        // No approval of a change overrides a rule against reading the file.
        let read_verdict = match &intent.access {
            Access::Write { path, place } if effect == Effect::EditsFile => {
                let read = Access::Read { path: path.clone(), place: *place };
                Some(Clearance { on_approval: OnApproval::Wait, ..clearance.clone() }.judge(&read))
            }
            _ => None,
        };
        let verdict = read_verdict.filter(|read| matches!(read, Verdict::Deny(_))).unwrap_or(verdict);
        Judged { intent, clearance, verdict, is_secret, problem: self.problem(call, intent) }
    }

    fn ask_approval(&mut self, call: &PendingCall, Judged { intent, clearance, .. }: &Judged) {
        let Some(person) = self.progress.person() else { return self.block(Some(&call.id), &intent.access) };
        let before = intent.change.as_ref().and_then(|change| change.before.clone());
        let diff = intent.change.as_ref().map(|change| change.diff.clone());
        let question = self.question(person, Some(call.id.clone()), intent.access.clone());
        let mut rules = clearance.rules_to_save(&intent.access);
        rules.extend(intent.rules.iter().cloned());
        self.emit_from(&call.action, ApprovalRequested { diff, before, rules, ..question });
    }

    fn check_scope(&self, access: &Access) -> Result<(), Refusal> {
        let Access::Write { path, place } = access else { return Ok(()) };
        let scope = self.progress.member.as_ref().map(|member| &member.brief().scope[..]);
        check_write(self.tree(), self.id, scope, path, *place)
    }

    fn problem(&self, call: &PendingCall, intent: &Intent) -> Option<String> {
        let replaces_all = self.world.tools.effect_of(&call.name) != Effect::EditsFile;
        let overwrites = |change: &&FileChange| replaces_all && self.is_stale(change);
        let stale = intent.change.as_ref().filter(overwrites).map(|change| {
            format!("{} has changed since you read it, so nothing was written. Read it again", change.path)
        });
        intent.problem.clone().or(stale)
    }

    /// Whether the file differs from the version that the model last saw.
    fn is_stale(&self, change: &FileChange) -> bool {
        let versions = self.conversation.seen(&change.path).zip(change.before.as_ref());
        versions.is_some_and(|(seen, found)| seen != found)
    }

    pub(super) fn question(&self, _: Person, call_id: Option<CallId>, access: Access) -> ApprovalRequested {
        let approval_id = ApprovalId(format!("{}-a{}", self.id, self.progress.sequence.next()));
        ApprovalRequested {
            approval_id,
            call_id,
            summary: summary(&access),
            cautions: Some(cautions(&access)),
            access,
            diff: None,
            before: None,
            rules: Vec::new(),
            needed_by: None,
        }
    }

    pub(super) fn finished(&mut self, id: &CallId, outcome: &ToolOutcome) {
        let Some(call) = self.turn().and_then(|turn| turn.call(id)).cloned() else { return };
        let mut outcome = outcome.clone();
        // An edit shows the model only the part that it changed, not what someone else did to the rest.
        for stale in call.started.iter().flat_map(|started| started.changes()).filter(|it| self.is_stale(it))
        {
            outcome.seen.take_if(|seen| seen.path == stale.path);
            outcome.also_seen.retain(|seen| seen.path != stale.path);
        }
        self.name_other_writers(&call, &mut outcome);
        let runs_on = outcome.runs_on() && call.params["background"] == true;
        let wrote_head = outcome.changes.as_ref().is_some_and(|changes| changes.wrote_git_head());
        let blocked_host = self.progress.hosts.blocked_on.clone().map(|host| Access::Host { host });
        let blocked_on = outcome.blocked_on.take().map(|access| *access).or(blocked_host);
        if self.open_question().is_some_and(|open| open.call() == Some(id)) {
            self.withdraw_question();
        }
        self.record_result(id, outcome, blocked_on.clone());
        if let Some(command) = call.command().filter(|_| runs_on) {
            let (id, command) = (background_id(call.sequence), command.to_owned());
            self.emit_from(&call.action, SessionEvent::BackgroundStarted { id, command });
        }
        self.adopt_own_switch(&call, wrote_head);
        if let Some(access) = blocked_on {
            self.block(None, &access);
        }
        self.advance();
    }

    /// Gives a call its one result.
    pub(super) fn settle(&mut self, id: &CallId, outcome: ToolOutcome) {
        self.record_result(id, outcome, None);
    }

    pub(super) fn record_result(&mut self, id: &CallId, mut outcome: ToolOutcome, access: Option<Access>) {
        self.explain_if_check(id, &mut outcome);
        let Some(call) = self.turn().and_then(|turn| turn.call(id)).cloned() else { return };
        let ToolOutcome {
            status,
            output,
            error,
            exit_code,
            seen,
            also_seen,
            images,
            changes,
            warnings,
            blocked_on: _,
        } = outcome;
        let result = ToolResult {
            call_id: call.id,
            tool_name: call.name,
            status,
            output,
            error,
            exit_code,
            seen,
            also_seen,
            images,
            changes,
            warnings,
            access,
        };
        self.emit_from(&call.action, result);
    }
}

/// The file may change while the question waits. The answer still holds if the same lines go and come.
fn is_what_was_shown(asked: &ApprovalRequested, intent: &Intent) -> bool {
    /// A longer diff may have been cut.
    const WHOLE_DIFF: usize = 16 << 10;
    fn changed_lines(diff: &str) -> impl Iterator<Item = &str> {
        diff.lines().filter(|line| line.starts_with(['+', '-']))
    }
    let (Some(change), Some(shown)) = (&intent.change, &asked.diff) else { return true };
    asked.before == change.before
        || (shown.len() < WHOLE_DIFF && changed_lines(shown).eq(changed_lines(&change.diff)))
}
