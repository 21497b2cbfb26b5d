//! Plays an editor that knows only standard LSP.

use std::fs;
use std::path::Path;

use lsp_types::Url;
use serde_json::{Value, json};

use crate::harness::{Framing, Project, Rpc};

pub struct Editor<'a> {
    pub lsp: Rpc,
    pub capabilities: Value,
    project: &'a Project,
    version: u64,
}

pub struct Page {
    pub uri: Url,
    pub text: String,
}

pub fn range(start: usize, end: usize) -> Value {
    json!({"start": {"line": start, "character": 0}, "end": {"line": end, "character": 0}})
}

impl Page {
    #[track_caller]
    pub fn line_of(&self, part: &str) -> usize {
        self.text
            .lines()
            .position(|line| line.contains(part))
            .unwrap_or_else(|| panic!("no {part:?} in:\n{}", self.text))
    }
}

impl<'a> Editor<'a> {
    pub fn start(project: &'a Project) -> Self {
        Self::with_options(project, Value::Null)
    }

    pub fn with_options(project: &'a Project, options: Value) -> Self {
        Self::with_params(project, json!({"initializationOptions": options}))
    }

    /// Those of `initialize`, but for the capabilities.
    pub fn with_params(project: &'a Project, mut params: Value) -> Self {
        let mut lsp = Rpc::start(&mut project.command(&["lsp"]), Framing::Lsp);
        params["capabilities"] =
            json!({"window": {"showDocument": {"support": true}, "workDoneProgress": true}});
        let id = lsp.request("initialize", params);
        let capabilities = lsp.result(id)["capabilities"].take();
        lsp.notify("initialized", json!({}));
        Self { lsp, capabilities, project, version: 1 }
    }

    pub fn at_prompt(project: &'a Project) -> Self {
        let mut editor = Self::start(project);
        editor.order("prompt", json!([]));
        editor.follow_to_prompt();
        editor
    }

    pub fn prompt(&self) -> Url {
        Url::from_file_path(self.project.home.join("state/chat/prompt.md")).unwrap()
    }

    pub fn follow_to_prompt(&mut self) {
        assert_eq!(self.shown().uri, self.prompt());
    }

    pub fn open(&mut self, path: &Path, text: &str) -> Url {
        let uri = Url::from_file_path(path).unwrap();
        let document = json!({"uri": uri, "languageId": "text", "version": 1, "text": text});
        self.lsp.notify("textDocument/didOpen", json!({"textDocument": document}));
        uri
    }

    pub fn type_prompt(&mut self, text: &str) {
        self.version += 1;
        let document = json!({"uri": self.prompt(), "version": self.version});
        self.lsp.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"text": text}]}),
        );
    }

    /// Types it, sends it, and empties the prompt when told to.
    pub fn send(&mut self, text: &str) {
        self.type_prompt(text);
        self.order("send", json!([]));
        assert_eq!(self.take_prompt_edit(), "");
    }

    /// Waits for an edit to this version of the prompt, applies it, and gives the new text.
    #[track_caller]
    pub fn take_prompt_edit(&mut self) -> String {
        let version = self.version;
        let edit = |message: &Value| message["params"]["edit"]["documentChanges"][0].clone();
        let request = self.lsp.message("an edit", |it| edit(it)["textDocument"]["version"] == version);
        let text = edit(&request)["edits"][0]["newText"].as_str().unwrap().to_owned();
        self.type_prompt(&text);
        text
    }

    /// The whole response.
    pub fn attempt(&mut self, name: &str, arguments: Value) -> Value {
        let params = json!({"command": format!("sidekeep.{name}"), "arguments": arguments});
        let id = self.lsp.request("workspace/executeCommand", params);
        self.lsp.response(id)
    }

    #[track_caller]
    pub fn order(&mut self, name: &str, arguments: Value) {
        assert_eq!(self.attempt(name, arguments).get("error"), None);
    }

    #[track_caller]
    pub fn page(&mut self, name: &str, argument: &str) -> Page {
        self.order(name, json!([argument]));
        self.shown()
    }

    /// Opens the document that the last order showed.
    pub fn shown(&mut self) -> Page {
        let request =
            self.lsp.received().iter().rfind(|message| message["method"] == "window/showDocument").unwrap();
        let path = Url::parse(request["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let uri = Url::from_file_path(&path).unwrap();
        if uri != self.prompt() || self.version == 1 {
            self.open(&path, &text);
        }
        Page { uri, text }
    }

    pub fn actions(&mut self, params: Value) -> Vec<Value> {
        let id = self.lsp.request("textDocument/codeAction", params);
        self.lsp.result(id).as_array().unwrap().clone()
    }

    pub fn menu(&mut self, uri: &Url, line: usize) -> Vec<Value> {
        self.actions(
            json!({"textDocument": {"uri": uri}, "range": range(line, line), "context": {"diagnostics": []}}),
        )
    }

    #[track_caller]
    pub fn run(&mut self, actions: &[Value], title: &str) {
        let found = actions.iter().find(|action| action["title"].as_str().unwrap().contains(title));
        let Some(action) = found else { panic!("no {title:?} in {actions:?}") };
        let id = self.lsp.request("workspace/executeCommand", action["command"].clone());
        self.lsp.result(id);
    }

    #[track_caller]
    pub fn act(&mut self, uri: &Url, line: usize, title: &str) {
        let menu = self.menu(uri, line);
        self.run(&menu, title);
    }

    #[track_caller]
    pub fn act_in_prompt(&mut self, title: &str) {
        self.act(&self.prompt(), 0, title);
    }

    /// Waits for a message of this method that holds `part`, be it past or to come.
    #[track_caller]
    pub fn seen(&mut self, method: &str, part: &str) {
        self.lsp.message(part, |message| {
            message["method"] == method && message["params"].to_string().contains(part)
        });
    }

    /// Waits until the diagnostics under the prompt hold `part`, and gives their text.
    #[track_caller]
    pub fn panel(&mut self, part: &str) -> String {
        self.panel_that(|text| text.contains(part))
    }

    #[track_caller]
    pub fn panel_without(&mut self, part: &str) -> String {
        self.panel_that(|text| !text.contains(part))
    }

    #[track_caller]
    fn panel_that(&mut self, is_wanted: impl Fn(&str) -> bool) -> String {
        let prompt = json!(self.prompt());
        let is_panel =
            |it: &&Value| it["method"] == "textDocument/publishDiagnostics" && it["params"]["uri"] == prompt;
        loop {
            if let Some(latest) = self.lsp.received().iter().rfind(is_panel) {
                let notes = latest["params"]["diagnostics"].as_array().unwrap().iter();
                let text = notes.map(|note| note["message"].as_str().unwrap()).collect::<Vec<_>>().join("\n");
                if is_wanted(&text) {
                    return text;
                }
            }
            self.lsp.next();
        }
    }
}
