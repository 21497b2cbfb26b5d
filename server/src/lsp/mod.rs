//! `sidekeep lsp`: the front that an editor launches. It is the only module that knows LSP.
//!
//! Messages are taken one at a time, in order. `sidekeep/*` goes over the bridge to the service, and the
//! rest to tower-lsp, whose own server loop is not used: it ends at the first bad frame, and reorders.

mod buffers;
mod documents;
mod language;
mod positions;
pub mod standard;
mod workspaces;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use futures_util::future::OptionFuture;
use lsp_types::DidChangeWorkspaceFoldersParams;
use lsp_types::notification::{Cancel, DidChangeWorkspaceFolders, Exit, Notification};
use lsp_types::request::{Initialize, Request, Shutdown};
use serde::Deserialize;
use serde_json::Value;
use sidekeep_host::resolved;
use sidekeep_protocol::frames::{Frame, Frames};
use sidekeep_protocol::outbox::Framing;
use sidekeep_protocol::{ErrorCode, Refusal, limits};
use tokio::io::{BufReader, Stdin};
use tokio::time::timeout;

use crate::client::{Client, Mode, Target};
use crate::rpc::{self, Bridge, Call, Id};
use buffers::Buffers;
use language::Language;
use positions::Counting;
use standard::Standard;
use workspaces::Workspaces;

/// How long the front stays after `exit`, for requests that are on their way and output that is unread.
const PARTING: Duration = Duration::from_secs(2);
/// How long quitting waits for the draft, which may be behind a request to a service that hangs.
const SAVING: Duration = Duration::from_millis(400);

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
    buffers: Buffers,
    workspaces: Workspaces,
    /// This is absent until `initialize`, and for a plugin that has its own interface.
    standard: Option<Standard>,
    target: Target,
    /// Without `--workspace`, the editor chooses the workspace.
    editor_names_workspace: bool,
}

enum Traffic {
    Read(Frame),
    ForEditor(Vec<String>),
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
    while let Some(happening) = front.next(&mut frames).await {
        match happening {
            Traffic::ForEditor(messages) => front.send(messages),
            Traffic::Read(Err(malformed)) => front.bridge.refuse(*malformed),
            Traffic::Read(Ok(body)) => match front.bridge.parse(&body) {
                Some(call) if call.method == Exit::METHOD => break,
                Some(call) => front.handle(call).await,
                None => {
                    front.buffers.take_other(&body);
                    front.standard.iter().for_each(|ui| ui.take_response(&body));
                }
            },
        }
    }
    if front.phase != Phase::ShutDown {
        front.save_draft().await;
    }
    front.cancel_waits(|_| true);
    timeout(PARTING, front.finish()).await.ok();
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
            buffers: Buffers::new(target.folders.clone()),
            workspaces: Workspaces::new(&target, Vec::new()),
            standard: None,
            target,
            editor_names_workspace: workspace.is_none(),
        })
    }

    /// Gives `None` once the editor has gone.
    async fn next(&mut self, frames: &mut Frames<BufReader<Stdin>>) -> Option<Traffic> {
        let Self { bridge, buffers, workspaces, standard, .. } = self;
        let has_room = workspaces.has_room();
        let others = async {
            tokio::select! {
                frame = frames.next(), if has_room => frame.ok().flatten().map(Traffic::Read),
                messages = workspaces.next() => Some(Traffic::ForEditor(messages)),
                Some(message) = OptionFuture::from(standard.as_mut().map(Standard::next)) => {
                    Some(Traffic::ForEditor(vec![message]))
                }
            }
        };
        // An edit for a buffer goes out first: the next keystroke would void it.
        let next = async {
            tokio::select! {
                biased;
                Some(message) = buffers.next() => Some(Traffic::ForEditor(vec![message])),
                happening = others => happening,
            }
        };
        bridge.until(next).await?
    }

    async fn handle(&mut self, call: Call) {
        let refuse = |code, message: &str| Err(Refusal::new(code, message));
        let answer = match (self.phase, call.method.as_str()) {
            (Phase::Uninitialized, Initialize::METHOD) if call.id.is_some() => {
                let answer = self.language.initialize(&call.params).await;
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
                self.save_draft().await;
                self.cancel_waits(|_| true);
                // Editors send null or {} here, and tower-lsp refuses both.
                self.language.handle(call.method, Value::Null, true).await
            }
            (Phase::Serving, Cancel::METHOD) if call.id.is_none() => {
                let cancelled = Id::of(&call.params["id"]);
                return self.cancel_waits(|id| *id == cancelled);
            }
            (Phase::Serving, DidChangeWorkspaceFolders::METHOD) if call.id.is_none() => {
                return self.change_folders(&call.params).await;
            }
            (Phase::Serving, method) if method.starts_with("sidekeep/") => return self.forward(call).await,
            (Phase::Serving, _) => {
                self.buffers.apply(&call);
                if self.standard.as_mut().is_some_and(|ui| ui.take(&call, |uri| self.buffers.document(uri))) {
                    return;
                }
                self.language.handle(call.method, call.params, call.id.is_some()).await
            }
        };
        self.bridge.answer(call.id, &answer);
    }

    fn begin(&mut self, initialize: &Value) {
        self.phase = Phase::Serving;
        let mut folders = self.language.folders();
        match folders.first().filter(|_| self.editor_names_workspace) {
            Some(folder) => {
                self.target = Target::named(self.target.folders.clone(), resolved(folder));
                self.bridge.redirect(client(self.target.clone()));
            }
            None => folders.insert(0, self.target.workspace.clone()),
        }
        self.workspaces = Workspaces::new(&self.target, folders);
        self.buffers.count_as(Counting::agreed_in(initialize));
        self.buffers.serve(self.workspaces.roots());
        if initialize["initializationOptions"]["diagnostics"] == true {
            self.buffers.offer_diagnostics();
        }
        self.standard = Standard::new(
            initialize,
            self.target.clone(),
            self.workspaces.roots(),
            self.buffers.open_files(),
        );
    }

    async fn forward(&mut self, call: Call) {
        let id = call.id.clone();
        match self.workspaces.forward(call).await {
            Ok(Some(call)) => self.bridge.forward(call).await,
            Ok(None) => {}
            Err(refusal) => self.bridge.answer(id, &Err(refusal)),
        }
    }

    async fn change_folders(&mut self, params: &Value) {
        let Ok(DidChangeWorkspaceFoldersParams { event }) = Deserialize::deserialize(params) else { return };
        let answers = self.workspaces.change(language::local(event.added), &language::local(event.removed));
        self.send(answers);
        self.buffers.serve(self.workspaces.roots());
        self.standard.iter().for_each(|ui| ui.serve(self.workspaces.roots()));
        if self.workspaces.release_bridge() {
            self.bridge.cancel_waits(|_| true);
            // A client that is never asked anything connects to nothing.
            if timeout(PARTING, self.bridge.finish()).await.is_ok() {
                self.bridge.redirect(client(self.target.clone()));
            }
        }
    }

    /// An editor may kill its servers as soon as they have answered `shutdown`.
    async fn save_draft(&mut self) {
        if let Some(standard) = &mut self.standard {
            timeout(SAVING, standard.quit()).await.ok();
        }
    }

    fn cancel_waits(&mut self, chosen: impl Fn(&Id) -> bool) {
        self.bridge.cancel_waits(&chosen);
        let answers = self.workspaces.cancel_waits(chosen);
        self.send(answers);
    }

    async fn finish(&mut self) {
        while self.workspaces.owes_answers()
            && let Some(messages) = self.bridge.until(self.workspaces.next()).await
        {
            self.send(messages);
        }
        self.bridge.finish().await;
    }

    fn send(&mut self, messages: Vec<String>) {
        messages.iter().for_each(|message| self.bridge.send(message));
    }
}

fn client(target: Target) -> Client {
    Client::new(target, "lsp", Mode::Work)
}
