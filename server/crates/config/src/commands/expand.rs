//! Turns `/name arguments` into the prompt that it stands for.

use std::path::Path;

use serde_json::{Value, json};
use sidekeep_protocol::methods::Prompt;
use sidekeep_protocol::{Refusal, SessionId};

use super::arguments::{Values, number_of_first};
use super::{Command, Form, check_name, find};
use crate::front_matter::FrontMatter;
use crate::mentions::{locate, mentions};
use crate::reading::{Owner, Reading, is_private};
use crate::{Config, invalid};

/// The most files that one command attaches, and the most that they hold together.
const FILES: usize = 16;
const FILE_BYTES: usize = 256 << 10;

/// The model runs a command's scripts as its own calls. So they get the sandbox, the permissions, redaction and
/// undo, and need no trust.
const RUN_COMMANDS: &str = "[The commands marked with ! have not been run. First run them with the shell tool, and take \
    their output in their place.]";

impl Config {
    /// Changes nothing unless the prompt begins with a command's name. A prompt may well begin with a path. What
    /// comes from a file goes through `redact`, and what the person typed does not.
    pub fn expand_command(
        &self,
        root: &Path,
        prompt: &mut Prompt,
        redact: &dyn Fn(&mut String),
    ) -> Result<(), Refusal> {
        let Some(line) = prompt.text.trim().strip_prefix('/') else { return Ok(()) };
        let (name, typed) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let mut reading = self.reading(root);
        let Some(command) = find(&mut reading).remove(name) else { return Ok(()) };
        check_name(name, &command.file).map_err(invalid)?;
        let Some(source) = reading.try_file(&command.file, command.owner).map_err(invalid)? else {
            return Ok(());
        };

        let (front, body) = FrontMatter::split(&source.text);
        let mut body = body.to_owned();
        redact(&mut body);
        let values =
            Values { typed: typed.trim(), ..command.values(&front, &body, root, &prompt.session_id) };
        let mut text = values.fill(&body).ok_or_else(|| {
            invalid(format!(
                "{}: with these arguments it is longer than a prompt may be",
                source.path.display()
            ))
        })?;
        if command.form == Form::Plain {
            prompt.text = text;
            return Ok(());
        }
        let mut attachments = mentioned_files(&mut reading, &text, &command, redact);
        if body.contains("!`") || body.contains("```!") {
            text = format!("{text}\n\n{RUN_COMMANDS}");
        }
        if command.form == Form::Skill {
            // A compaction knows a skill by its file's name, and the person sees only what they typed.
            let comment = "Follow this skill. Its relative paths start at its folder.";
            let path = reading.name(&command.file);
            attachments
                .insert(0, json!({"kind": "file_quote", "path": path, "quote": text, "comment": comment}));
        } else {
            prompt.text = text;
        }
        prompt.attachments.get_or_insert_default().extend(attachments);
        Ok(())
    }
}

/// Attaches only what the model could read unasked. It can ask for the others.
fn mentioned_files(
    reading: &mut Reading,
    text: &str,
    command: &Command,
    redact: &dyn Fn(&mut String),
) -> Vec<Value> {
    let own_folder = command.file.parent().filter(|_| command.form == Form::Skill);
    let folders: Vec<_> = own_folder.into_iter().chain([reading.root]).collect();
    // The folder of a personal skill is the one place outside the workspace that is read unasked.
    let personal =
        own_folder.filter(|_| command.owner == Owner::User).and_then(|folder| folder.canonicalize().ok());
    let (mut attachments, mut bytes) = (Vec::new(), 0);
    reading.taken.clear();
    for mention in mentions(text) {
        let Some(file) = locate(reading, &mention, &folders).and_then(|file| file.canonicalize().ok()) else {
            continue;
        };
        let name = reading.name(&file);
        let inside = reading.within(&file).or_else(|| file.strip_prefix(personal.as_ref()?).ok());
        let is_free = inside.is_some_and(|inside| !is_private(inside)) && !reading.is_denied(&file);
        if is_free
            && attachments.len() < FILES
            && reading.take(&file)
            && let Some(mut source) =
                reading.personal_file(&file).filter(|source| bytes + source.text.len() <= FILE_BYTES)
        {
            bytes += source.text.len();
            redact(&mut source.text);
            attachments.push(json!({"kind": "file_quote", "path": name, "quote": source.text}));
        }
    }
    attachments
}

impl Command {
    fn values(&self, front: &FrontMatter, body: &str, root: &Path, session: &SessionId) -> Values<'static> {
        let first = match self.form {
            Form::Plain => return Values::default(),
            Form::Skill => 0,
            Form::Claude => number_of_first(body),
        };
        let names = front.list("arguments").unwrap_or_default();
        Values {
            typed: "",
            first: Some(first),
            names: names.iter().flat_map(|names| names.split_whitespace()).map(str::to_owned).collect(),
            variables: vec![
                ("CLAUDE_SKILL_DIR", self.file.parent().unwrap_or(root).display().to_string()),
                ("CLAUDE_PROJECT_DIR", root.display().to_string()),
                ("CLAUDE_SESSION_ID", session.0.clone()),
            ],
        }
    }
}
