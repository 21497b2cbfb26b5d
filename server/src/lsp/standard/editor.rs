//! The messages that every LSP editor understands.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use lsp_types::notification::{Notification, Progress, PublishDiagnostics, ShowMessage};
use lsp_types::request::{ApplyWorkspaceEdit, Request, ShowDocument, WorkDoneProgressCreate};
use lsp_types::{
    ApplyWorkspaceEditParams, Diagnostic, DocumentChanges, MessageType, NumberOrString, OneOf,
    OptionalVersionedTextDocumentIdentifier, Position, ProgressParams, ProgressParamsValue,
    PublishDiagnosticsParams, Range, ShowDocumentParams, ShowMessageParams, TextDocumentEdit, TextEdit, Url,
    WorkDoneProgress, WorkDoneProgressBegin, WorkDoneProgressCreateParams, WorkDoneProgressEnd,
    WorkDoneProgressReport, WorkspaceEdit,
};
use rustix::termios::tcgetwinsize;
use serde_json::{Value, json};
use sidekeep_protocol::{Refusal, rpc};
use tokio::sync::mpsc::UnboundedSender;

use super::order::{Action, PREFIX};
use crate::lsp::documents::Document;
use crate::rpc::Id;
use crate::show::{Line, style};

#[derive(Clone)]
pub struct Editor {
    outbox: UnboundedSender<String>,
    requests: Rc<Cell<u64>>,
    /// The keys under which `sidekeep setup helix` put ours.
    menu_key: Option<String>,
    is_helix: bool,
    shows_documents: bool,
    shows_progress: bool,
}

/// What hints tell a person to do, by the keys that `sidekeep setup helix` binds.
#[derive(Clone, Copy)]
pub enum Key {
    Prompt,
    Split,
    Send,
    Interrupt,
    Transcript,
}

impl Editor {
    pub fn new(initialize: &Value, outbox: UnboundedSender<String>) -> Self {
        let (window, is_helix) =
            (&initialize["capabilities"]["window"], initialize["clientInfo"]["name"] == "helix");
        Self {
            outbox,
            requests: Rc::default(),
            menu_key: initialize["initializationOptions"]["menuKey"].as_str().map(str::to_owned),
            is_helix,
            // Helix does, and does not say so.
            shows_documents: is_helix || window["showDocument"]["support"] == true,
            shows_progress: window["workDoneProgress"] == true,
        }
    }

    /// What to press or run, as the subject of a sentence.
    pub fn way_to(&self, key: Key) -> String {
        let (key, command) = match key {
            Key::Prompt => ("i", "prompt"),
            Key::Split => ("v", "prompt"),
            Key::Send => ("Enter", "send"),
            Key::Interrupt => ("x", "interrupt"),
            Key::Transcript => ("t", "transcript"),
        };
        self.menu_key.as_ref().map_or_else(|| format!("{PREFIX}{command}"), |menu| format!("{menu} {key}"))
    }

    pub fn way_to_reload(&self) -> String {
        self.menu_key.as_ref().map_or_else(|| "reloading".to_owned(), |menu| format!("{menu} r"))
    }

    pub fn way_to_actions(&self) -> &'static str {
        if self.is_helix { "Space a" } else { "a code action" }
    }

    pub fn answer(&self, id: &Id, answer: &rpc::Answer) {
        self.outbox.send(id.response(answer)).ok();
    }

    pub fn offer(&self, id: &Id, actions: &[Action]) {
        self.answer(id, &Ok(rpc::to_raw(&actions.iter().map(Action::to_lsp).collect::<Vec<_>>())));
    }

    /// Helix does not show the error of a command, so it is said as well.
    pub fn refuse(&self, id: &Id, refusal: Refusal) {
        self.say(MessageType::ERROR, &refusal.message);
        self.answer(id, &Err(refusal));
    }

    /// On one line.
    pub fn say(&self, typ: MessageType, text: &str) {
        let message = format!("Sidekeep: {}", Line::start_of(style::PLAIN, text).render(false));
        self.notify::<ShowMessage>(&ShowMessageParams { typ, message });
    }

    /// In the current view, with the cursor on `line`.
    pub fn show(&self, file: &Path, line: Option<usize>) {
        self.show_document(file, line, true);
    }

    /// Leaves the current view as it is. Helix opens a split for a document that is not to take the focus.
    pub fn show_beside(&self, file: &Path) {
        self.show_document(file, None, !self.is_helix);
    }

    /// The rows of the terminal that Helix runs in. LSP does not tell them, but a server shares that terminal.
    pub fn rows(&self) -> Option<usize> {
        let terminal = self.is_helix.then(|| File::open("/dev/tty").ok())??;
        Some(tcgetwinsize(terminal).ok()?.ws_row.into()).filter(|rows| *rows > 0)
    }

    /// Whether `show_beside` opens one more view, be the file in view already or not.
    pub fn splits(&self) -> bool {
        self.is_helix
    }

    fn show_document(&self, file: &Path, line: Option<usize>, take_focus: bool) {
        let Ok(uri) = Url::from_file_path(file) else { return };
        if !self.shows_documents {
            return self.say(MessageType::INFO, &format!("open {}", file.display()));
        }
        let selection = line.map(start_of);
        self.request::<ShowDocument>(&ShowDocumentParams {
            uri,
            external: None,
            take_focus: Some(take_focus),
            selection,
        });
    }

    /// The editor refuses it if the person has typed since `old`.
    pub fn replace(&self, file: &Path, old: &Document, new_text: String) {
        let Ok(uri) = Url::from_file_path(file) else { return };
        let (line, last) = old.text.split('\n').enumerate().last().unwrap_or_default();
        let past_the_end = Position::new(line as u32, last.len() as u32);
        let edit = TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier::new(uri, old.version),
            edits: vec![OneOf::Left(TextEdit::new(Range::new(Position::default(), past_the_end), new_text))],
        };
        let edit = WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(vec![edit])),
            ..Default::default()
        };
        self.request::<ApplyWorkspaceEdit>(&ApplyWorkspaceEditParams { label: None, edit });
    }

    pub fn annotate(&self, file: &Path, mut diagnostics: Vec<Diagnostic>) {
        let Ok(uri) = Url::from_file_path(file) else { return };
        if self.is_helix {
            // It stacks them from the bottom up, with no gap, and trims any blank but Braille's.
            diagnostics.reverse();
            diagnostics.iter_mut().skip(1).for_each(|above| above.message.push_str("\n\u{2800}"));
        }
        self.notify::<PublishDiagnostics>(&PublishDiagnosticsParams::new(uri, diagnostics, None));
    }

    /// Goes from one account of the work to the next. `None` is no work.
    pub fn progress(&self, before: Option<&str>, now: Option<&str>) {
        // Helix misses an end while its command line is open. With one token, the next end mends that.
        let token = NumberOrString::String("sidekeep".to_owned());
        let message = now.map(str::to_owned);
        let step = match (before, now) {
            _ if before == now || !self.shows_progress => return,
            (None, _) => {
                self.request::<WorkDoneProgressCreate>(&WorkDoneProgressCreateParams {
                    token: token.clone(),
                });
                WorkDoneProgress::Begin(WorkDoneProgressBegin {
                    title: "working".to_owned(),
                    message,
                    ..Default::default()
                })
            }
            (_, None) => WorkDoneProgress::End(WorkDoneProgressEnd { message }),
            _ => WorkDoneProgress::Report(WorkDoneProgressReport { message, ..Default::default() }),
        };
        self.notify::<Progress>(&ProgressParams { token, value: ProgressParamsValue::WorkDone(step) });
    }

    fn notify<N: Notification>(&self, params: &N::Params) {
        self.outbox.send(rpc::notification(N::METHOD, params)).ok();
    }

    /// No answer is awaited: what an editor does with a request shows in its next notification.
    fn request<R: Request>(&self, params: &R::Params) {
        let id = format!("standard/{}", self.requests.replace(self.requests.get() + 1));
        let request = json!({"jsonrpc": "2.0", "id": id, "method": R::METHOD, "params": params});
        self.outbox.send(request.to_string()).ok();
    }
}

fn start_of(line: usize) -> Range {
    let start = Position::new(line as u32, 0);
    Range::new(start, start)
}
