//! The interface that every tool has, whether a worker, the engine or an MCP server carries out its calls.

use std::future::ready;
use std::path::{Path, PathBuf};
use std::pin::Pin;

use serde::de::DeserializeOwned;
use serde_json::Value;
use sidekeep_domain::{Answers, Descriptor, Headline, Intent, ToolOutcome, parse_arguments};
use sidekeep_files::location::Location;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::facts::{Access, Inquiry, QuestionAnswered, ToolStarted};
use tokio_util::sync::CancellationToken;

use crate::headline::Recorded;
use crate::host::{Host, MayShow};
use crate::limits;
use crate::revision::Revision;
use crate::watch::Watch;

pub type Pending<'a, T = ToolOutcome> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub trait Tool: Send + Sync {
    fn descriptor(&self) -> Descriptor;

    /// Says how a call reads in a transcript.
    fn headline(&self, call: Recorded) -> Headline;

    /// Finds out what a call would do, and does it if it only reads. It may block, and may come many times
    /// for one call. The error is for arguments that are wrong in themselves, and gives away nothing of a file.
    ///
    /// A tool whose descriptor routes its calls to the engine has no need of this.
    fn examine(&self, _call: Call) -> Result<Step, String> {
        Err("no worker carries out this tool".to_owned())
    }

    /// Carries out a call whose intent has been allowed, and is in the journal as `started`. It must not
    /// block. It comes again after a crash, and must then not do its work a second time.
    fn perform<'a>(&'a self, _call: Call<'a>, _started: &'a ToolStarted) -> Pending<'a> {
        failed("this tool has nothing to start")
    }
}

/// What examining a call comes to.
pub enum Step {
    Done(ToolOutcome),
    /// The engine judges the intent. It then has a read examined again, and anything else performed.
    Needs(Intent),
    /// The call is examined again once it has the answer, so nothing runs while the question waits.
    Asks(Inquiry),
}

/// One call of a tool, and what it may use.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The workspace, as a canonical path.
    pub root: &'a Path,
    pub params: &'a Value,
    pub answers: &'a Answers,
    pub stop: &'a CancellationToken,
    pub host: &'a dyn Host,
}

/// What a call that reads files sees them through.
pub struct Sight<'a> {
    pub unsaved: &'a Unsaved,
    pub may_show: MayShow<'a>,
    pub watch: &'a Watch<'a>,
}

impl<'a> Call<'a> {
    /// The engine has checked them, so this fails only for a call that another release accepted.
    pub fn arguments<A: DeserializeOwned>(self) -> Result<A, String> {
        parse_arguments(self.params)
    }

    /// Does something that only reads, if `access` is allowed. Otherwise it has the engine judge the access.
    pub fn if_allowed(self, access: Access, read: impl FnOnce() -> ToolOutcome) -> Step {
        if self.host.allows(&access) { Step::Done(read()) } else { Step::Needs(Intent::of(access)) }
    }

    /// Reads at `place`, if that is allowed. A call that `shows_content` sees the editors' unsaved text there.
    pub fn read(
        self,
        place: &Location,
        shows_content: bool,
        read: impl Fn(&Sight) -> Result<ToolOutcome, String>,
    ) -> Step {
        self.if_allowed(place.read_access(), || {
            self.host.look(shows_content.then_some(&place.path), &|unsaved, may_show| {
                let watch = Watch::new(self.stop, limits::LOOK_TIME);
                let outcome = read(&Sight { unsaved, may_show, watch: &watch });
                watch.interruption().unwrap_or_else(|| outcome.unwrap_or_else(ToolOutcome::error))
            })
        })
    }

    /// Asks a person, unless the call has its answer already.
    pub fn ask(
        self,
        inquiry: Inquiry,
        answered: impl FnOnce(&Inquiry, &QuestionAnswered) -> ToolOutcome,
    ) -> Step {
        match self.answers.inquiries.get(&inquiry.key) {
            Some(answer) => Step::Done(answered(&inquiry, answer)),
            None => Step::Asks(inquiry),
        }
    }

    /// Examines a call whose arguments are the revision `R` of one file.
    pub fn plan_change<R: Revision + DeserializeOwned>(self) -> Result<Step, String> {
        self.host.plan_change(&self.arguments::<R>()?).map(Step::Needs)
    }

    /// Examines a call that changes several files, all or none.
    pub fn plan_changes(self, revisions: &[Box<dyn Revision>]) -> Result<Step, String> {
        let mut intents: Vec<Intent> = Vec::new();
        for revision in revisions {
            let intent = self.host.plan_change(&**revision)?;
            let file = |intent: &Intent| intent.change.as_ref().map(|change| PathBuf::from(&change.path));
            let is_nested = |(a, b): (PathBuf, PathBuf)| a.starts_with(&b) || b.starts_with(&a);
            if intents.iter().any(|earlier| file(earlier).zip(file(&intent)).is_some_and(is_nested)) {
                return Err(format!(
                    "{} is the same file as another one here, or one would be the other's folder",
                    revision.path()
                ));
            }
            intents.push(intent);
        }
        let mut intents = intents.into_iter();
        let first = intents.next().ok_or("the call names no file")?;
        Ok(Step::Needs(Intent { others: intents.collect(), ..first }))
    }

    /// Performs what `plan_change` found.
    pub fn make_change<R: Revision + DeserializeOwned + 'static>(self, started: &ToolStarted) -> Pending<'a> {
        let revisions = self.arguments::<R>().map(|revision| vec![Box::new(revision) as Box<dyn Revision>]);
        self.make_changes(revisions, started)
    }

    /// Performs what `plan_changes` found.
    pub fn make_changes(
        self,
        revisions: Result<Vec<Box<dyn Revision>>, String>,
        started: &ToolStarted,
    ) -> Pending<'a> {
        match revisions {
            Ok(revisions) if revisions.len() == started.changes().count() => {
                self.host.make_changes(revisions.into_iter().zip(started.changes().cloned()).collect())
            }
            Ok(_) => failed("the journal does not say what this call was to change"),
            Err(error) => failed(error),
        }
    }
}

pub fn failed(error: impl Into<String>) -> Pending<'static> {
    Box::pin(ready(ToolOutcome::error(error)))
}
