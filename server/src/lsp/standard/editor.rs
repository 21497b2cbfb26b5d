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
use serde::Deserialize;
use serde_json::{Value, json};
use sidekeep_protocol::{Refusal, rpc};
use tokio::sync::mpsc::UnboundedSender;

use super::order::{Action, PREFIX};
use crate::lsp::documents::Document;
use crate::rpc::Id;
use crate::show::{Line, style};

const USUAL_SIZE: Size = Size { width: 80, height: 24 };
/// From this many columns on, a terminal has room for two views.
const WIDE: usize = 140;
/// What Helix puts around the text of a diagnostic.
const GUTTER: usize = 12;

/// The columns of a panel's text, and the rows of the whole editor.
#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

#[derive(Clone)]
pub struct Editor {
    outbox: UnboundedSender<String>,
    requests: Rc<Cell<u64>>,
    /// The keys under which `sidekeep setup helix` put ours.
    menu_key: Option<String>,
    /// Whether work that is going on is shown when the editor starts.
    pub opens_on_start: bool,
    /// The id of the latest request to show a document.
    last_shown: Rc<Cell<u64>>,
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
    Next,
    Review,
}

impl Editor {
    pub fn new(initialize: &Value, outbox: UnboundedSender<String>) -> Self {
        let (window, is_helix) =
            (&initialize["capabilities"]["window"], initialize["clientInfo"]["name"] == "helix");
        Self {
            outbox,
            requests: Rc::default(),
            menu_key: initialize["initializationOptions"]["menuKey"].as_str().map(str::to_owned),
            opens_on_start: initialize["initializationOptions"]["openOnStart"] != false,
            last_shown: Rc::default(),
            is_helix,
            // Helix can show documents, but does not say so.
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
            Key::Next => ("n", "next"),
            Key::Review => ("c", "review"),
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

    /// Shows a message, on one line.
    pub fn say(&self, typ: MessageType, text: &str) {
        let message = format!("Sidekeep: {}", Line::start_of(style::PLAIN, text).render(false));
        self.notify::<ShowMessage>(&ShowMessageParams { typ, message });
    }

    /// Shows the file in the current view, with the cursor on `line`.
    pub fn show(&self, file: &Path, line: Option<usize>) {
        self.show_document(file, line, true);
    }

    /// Leaves the current view as it is. Helix opens a split for a document that is not to take the focus.
    pub fn show_beside(&self, file: &Path) {
        self.show_document(file, None, !self.is_helix);
    }

    /// The room for a panel. On a wide terminal it is taken to be in a split.
    pub fn size(&self) -> Size {
        let Some((columns, height)) = self.terminal() else { return USUAL_SIZE };
        let view = if columns >= WIDE { columns / 2 } else { columns };
        Size { width: view.saturating_sub(GUTTER).clamp(GUTTER, USUAL_SIZE.width), height }
    }

    /// In half of a narrow terminal, a panel would wrap until its end is out of view.
    pub fn has_room_for_split(&self) -> bool {
        self.terminal().is_none_or(|(columns, _)| columns >= WIDE)
    }

    /// The columns and rows of the terminal that Helix runs in. LSP does not tell them, but a server shares it.
    fn terminal(&self) -> Option<(usize, usize)> {
        let size = tcgetwinsize(self.is_helix.then(|| File::open("/dev/tty").ok())??).ok()?;
        (size.ws_col > 0 && size.ws_row > 0).then(|| (size.ws_col.into(), size.ws_row.into()))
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
        self.last_shown.set(self.requests.get());
        self.request::<ShowDocument>(&ShowDocumentParams {
            uri,
            external: None,
            take_focus: Some(take_focus),
            selection,
        });
    }

    pub fn is_answer_to_show(&self, response: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct Response {
            id: String,
        }
        serde_json::from_slice::<Response>(response)
            .is_ok_and(|it| it.id == request_id(self.last_shown.get()))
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

    /// Puts the notes of a panel in the order in which they are to be read.
    pub fn stack(&self, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        if self.is_helix {
            // It stacks them from the bottom up, with no gap, and trims any blank but Braille's.
            diagnostics.reverse();
            diagnostics.iter_mut().skip(1).for_each(|above| above.message.push_str("\n\u{2800}"));
        }
        diagnostics
    }

    pub fn annotate(&self, uri: Url, diagnostics: Vec<Diagnostic>) {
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
        let id = request_id(self.requests.replace(self.requests.get() + 1));
        let request = json!({"jsonrpc": "2.0", "id": id, "method": R::METHOD, "params": params});
        self.outbox.send(request.to_string()).ok();
    }
}

fn request_id(number: u64) -> String {
    format!("standard/{number}")
}

fn start_of(line: usize) -> Range {
    let start = Position::new(line as u32, 0);
    Range::new(start, start)
}
