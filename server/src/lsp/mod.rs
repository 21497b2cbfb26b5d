//! `sidekeep lsp`: the front that an editor launches. It is the only module that knows LSP.
//!
//! Messages are taken one at a time, in order. `sidekeep/*` goes over the bridge to the service, and the
//! rest to tower-lsp, whose own server loop is not used: it ends at the first bad frame, and reorders.

mod frames;
mod language;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use lsp_types::notification::{Cancel, Exit, Notification};
use lsp_types::request::{Initialize, Request, Shutdown};
use sidekeep_host::Folders;
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use crate::client::{Client, Mode, Target};
use crate::rpc::{self, Bridge, Call, Framing, Id};
use frames::Frames;
use language::Language;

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
    /// Present if the editor may name the workspace, as it may without `--workspace`.
    folders: Option<Folders>,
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
    while let Some(Ok(Some(frame))) = front.bridge.until(frames.next()).await {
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
            folders: workspace.is_none().then(|| target.folders.clone()),
            bridge: Bridge::new(client(target), Framing::ContentLength),
            language: Language::new(),
        })
    }

    async fn handle(&mut self, call: Call) {
        let refuse = |code, message: &str| Err(Refusal::new(code, message));
        let answer = match (self.phase, call.method.as_str()) {
            (Phase::Uninitialized, Initialize::METHOD) if call.id.is_some() => {
                self.language.handle(call.method, call.params, true).await.inspect(|_| self.begin())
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
            (Phase::Serving, _) => self.language.handle(call.method, call.params, call.id.is_some()).await,
        };
        self.bridge.answer(call.id, &answer);
    }

    fn begin(&mut self) {
        self.phase = Phase::Serving;
        if let Some((folders, folder)) = self.folders.take().zip(self.language.folder()) {
            self.bridge.redirect(client(Target::named(folders, folder)));
        }
    }
}

fn client(target: Target) -> Client {
    Client::new(target, "lsp", Mode::Work)
}
