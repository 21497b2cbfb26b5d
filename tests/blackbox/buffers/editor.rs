//! Plays an editor with one buffer.

use std::path::PathBuf;

use lsp_types::Url;
use serde_json::{Value, json};

use crate::harness::{Framing, Project, Rpc};

const APPLY_EDIT: &str = "workspace/applyEdit";

pub struct Editor {
    pub lsp: Rpc,
    pub text: String,
    path: PathBuf,
    version: i64,
    counts_bytes: bool,
    /// The ids of the edits that it has looked at.
    taken: Vec<Value>,
}

impl Editor {
    /// As a plugin.
    pub fn open(project: &Project, file: &str, text: &str) -> Self {
        let mut editor = Self::start(project, json!({}));
        editor.load(project, file, text);
        editor
    }

    /// `more` adds to the params of `initialize`.
    pub fn start(project: &Project, more: Value) -> Self {
        let mut params = json!({
            "rootPath": project.workspace, "capabilities": {}, "initializationOptions": { "standardUi": false },
        });
        params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let mut lsp = Rpc::start(&mut project.command(&["lsp"]), Framing::Lsp);
        let id = lsp.request("initialize", params);
        let counts_bytes = lsp.result(id)["capabilities"]["positionEncoding"] == "utf-8";
        lsp.notify("initialized", json!({}));
        Self { lsp, text: String::new(), path: PathBuf::new(), version: 0, counts_bytes, taken: Vec::new() }
    }

    pub fn load(&mut self, project: &Project, file: &str, text: &str) {
        (self.path, self.text, self.version) = (project.path(file), text.to_owned(), 1);
        let document = json!({ "uri": self.uri(), "languageId": "text", "version": 1, "text": text });
        self.tell("didOpen", json!({ "textDocument": document }));
    }

    /// Types `new` over the first `old`.
    pub fn replace(&mut self, old: &str, new: &str) {
        let start = self.text.find(old).unwrap();
        let range = json!({ "start": self.position(start), "end": self.position(start + old.len()) });
        self.text.replace_range(start..start + old.len(), new);
        self.send_changes(json!([{ "range": range, "text": new }]));
    }

    pub fn send_changes(&mut self, changes: Value) {
        self.version += 1;
        let document = json!({ "uri": self.uri(), "version": self.version });
        self.tell("didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    pub fn reload_as(&mut self, text: &str) {
        self.text = text.to_owned();
        self.send_changes(json!([{ "text": text }]));
    }

    pub fn save(&mut self) {
        std::fs::write(&self.path, &self.text).unwrap();
        self.report_save();
    }

    pub fn report_save(&mut self) {
        self.tell("didSave", json!({ "textDocument": { "uri": self.uri() } }));
    }

    pub fn close(&mut self) {
        self.tell("didClose", json!({ "textDocument": { "uri": self.uri() } }));
    }

    /// Waits for the next `applyEdit`.
    #[track_caller]
    pub fn offered(&mut self) -> Value {
        let is_new =
            |message: &Value| message["method"] == APPLY_EDIT && !self.taken.contains(&message["id"]);
        let request = self.lsp.message("an edit", is_new);
        self.taken.push(request["id"].clone());
        request
    }

    pub fn answer(&mut self, request: &Value, applied: bool) {
        self.lsp.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "applied": applied } }));
        self.catch_up();
    }

    /// Applies the next edit, which must be for this version, and gives it.
    #[track_caller]
    pub fn accept(&mut self) -> Value {
        let request = self.offered();
        let change = request["params"]["edit"]["documentChanges"][0].clone();
        assert_eq!(change["textDocument"], json!({ "uri": self.uri(), "version": self.version }));
        let mut changes = Vec::new();
        for edit in change["edits"].as_array().unwrap().iter().rev() {
            let [start, end] = ["start", "end"].map(|side| self.offset(&edit["range"][side]));
            self.text.replace_range(start..end, edit["newText"].as_str().unwrap());
            changes.push(json!({ "range": edit["range"], "text": edit["newText"] }));
        }
        self.answer(&request, true);
        self.send_changes(changes.into());
        change
    }

    pub fn edits_offered(&mut self) -> usize {
        self.all(APPLY_EDIT).len()
    }

    pub fn warnings(&mut self) -> Vec<String> {
        self.all("window/showMessage")
            .iter()
            .map(|params| params["message"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn warning(&mut self) -> String {
        let [warning] = self.warnings().try_into().unwrap();
        warning
    }

    fn all(&mut self, method: &str) -> Vec<Value> {
        self.catch_up();
        let messages = self.lsp.received().iter().filter(|message| message["method"] == method);
        messages.map(|message| message["params"].clone()).collect()
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.lsp.notify(&format!("textDocument/{method}"), params);
        self.catch_up();
    }

    /// The front takes messages in order, and first sends what it has to say of earlier ones.
    fn catch_up(&mut self) {
        let id = self.lsp.request("$/nothing", json!({}));
        self.lsp.response(id);
    }

    fn uri(&self) -> Url {
        Url::from_file_path(&self.path).unwrap()
    }

    fn position(&self, offset: usize) -> Value {
        let above = &self.text[..offset];
        let left = above.rsplit('\n').next().unwrap();
        let character = if self.counts_bytes { left.len() } else { left.encode_utf16().count() };
        json!({ "line": above.matches('\n').count(), "character": character })
    }

    fn offset(&self, position: &Value) -> usize {
        let mut offsets = (0..=self.text.len()).filter(|offset| self.text.is_char_boundary(*offset));
        offsets.find(|offset| self.position(*offset) == *position).unwrap()
    }
}
