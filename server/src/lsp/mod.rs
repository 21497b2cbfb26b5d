//! `sidekeep lsp`: the front that an editor launches. It is the only module that knows LSP.
//!
//! Messages are taken one at a time, in order. `sidekeep/*` goes over the bridge to the service, and the
//! rest to tower-lsp, whose own server loop is not used: it ends at the first bad frame, and reorders.

mod documents;
mod frames;
mod language;
pub mod standard;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::{Either, OptionFuture};
use lsp_types::notification::{Cancel, Exit, Notification};
use lsp_types::request::{Initialize, Request, Shutdown};
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use crate::client::{Client, Mode, Target};
use crate::rpc::{self, Bridge, Call, Framing, Id};
use documents::Documents;
use frames::Frames;
use language::Language;
use standard::Standard;

/// How long the front stays after `exit`, for requests that are on their way and output that is unread.
const PARTING: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Uninitialized,
    Serving,
    ShutDown,
}

struct Front {
    phase: Phase,
    bridge: Bridge,
    language: Language,
    documents: Documents,
    /// Absent until `initialize`, and for a plugin that has its own interface.
    standard: Option<Standard>,
    target: Target,
    /// As it may without `--workspace`.
    editor_names_workspace: bool,
}

pub async fn serve(workspace: Option<PathBuf>) -> ExitCode {
    let mut front = match Front::new(workspace) {
        Ok(front) => front,
        Err(refusal) => {
            eprintln!("sidekeep: {refusal}");
            return ExitCode::from(2);
        }
    };
    let mut frames = Frames::new(rpc::input(), limits::FRAME);
    loop {
        let next = async {
            tokio::select! {
                frame = frames.next() => Either::Left(frame),
                Some(message) = OptionFuture::from(front.standard.as_mut().map(Standard::next)) => Either::Right(message),
            }
        };
        let frame = match front.bridge.until(next).await {
            Some(Either::Left(Ok(Some(frame)))) => frame,
            Some(Either::Right(message)) => {
                front.bridge.send(&message);
                continue;
            }
            _ => break,
        };
        match frame.map(|body| front.bridge.parse(&body)) {
            Ok(Some(call)) if call.method == Exit::METHOD => break,
            Ok(Some(call)) => front.handle(call).await,
            Ok(None) => {}
            Err(malformed) => front.bridge.refuse(*malformed),
        }
    }
    front.bridge.cancel_waits(|_| true);
    tokio::time::timeout(PARTING, front.bridge.finish()).await.ok();
    if front.phase == Phase::ShutDown { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Front {
    fn new(workspace: Option<PathBuf>) -> Result<Self, Refusal> {
        let target = match &workspace {
            Some(folder) => Target::find(Some(folder))?,
            None => Target::current()?,
        };
        Ok(Self {
            phase: Phase::Uninitialized,
            bridge: Bridge::new(client(target.clone()), Framing::ContentLength),
            language: Language::new(),
            documents: Documents::default(),
            standard: None,
            target,
            editor_names_workspace: workspace.is_none(),
        })
    }

    async fn handle(&mut self, call: Call) {
        let refuse = |code, message: &str| Err(Refusal::new(code, message));
        let answer = match (self.phase, call.method.as_str()) {
            (Phase::Uninitialized, Initialize::METHOD) if call.id.is_some() => {
                let answer = self.language.handle(call.method, call.params.clone(), true).await;
                answer.inspect(|_| self.begin(&call.params))
            }
            (Phase::Uninitialized, _) => refuse(ErrorCode::NotInitialized, "send \"initialize\" first"),
            (Phase::ShutDown, _) => {
                refuse(ErrorCode::InvalidRequest, "only \"exit\" may follow \"shutdown\"")
            }
            (Phase::Serving, Initialize::METHOD) => {
                refuse(ErrorCode::InvalidRequest, "\"initialize\" may be sent only once")
            }
            (Phase::Serving, Shutdown::METHOD) if call.id.is_some() => {
                self.phase = Phase::ShutDown;
                self.bridge.cancel_waits(|_| true);
                // Editors send null or {} here, and tower-lsp refuses both.
                self.language.handle(call.method, serde_json::Value::Null, true).await
            }
            (Phase::Serving, Cancel::METHOD) if call.id.is_none() => {
                let cancelled = Id::of(&call.params["id"]);
                return self.bridge.cancel_waits(|id| *id == cancelled);
            }
            (Phase::Serving, method) if method.starts_with("sidekeep/") => {
                return self.bridge.forward(call).await;
            }
            (Phase::Serving, _) => {
                self.documents.apply(&call);
                if self.standard.as_mut().is_some_and(|ui| ui.take(&call, |uri| self.documents.get(uri))) {
                    return;
                }
                self.language.handle(call.method, call.params, call.id.is_some()).await
            }
        };
        self.bridge.answer(call.id, &answer);
    }

    fn begin(&mut self, initialize: &serde_json::Value) {
        self.phase = Phase::Serving;
        if let Some(folder) = self.language.folder().filter(|_| self.editor_names_workspace) {
            self.target = Target::named(self.target.folders.clone(), folder);
            self.bridge.redirect(client(self.target.clone()));
        }
        self.standard = Standard::new(initialize, self.target.clone());
    }
}

fn client(target: Target) -> Client {
    Client::new(target, "lsp", Mode::Work)
}
