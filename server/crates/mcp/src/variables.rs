//! Fills in the `${...}` in a server's settings, just before it starts.
//!
//! The values come from the client that wants the server, so they are in no file and in no journal.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use sidekeep_domain::{Environment, McpInput, McpServer, McpTransport, Secret};

use crate::link::Failure;
use crate::masking::{Masker, learn_settings};
use crate::vault::GivenInput;
use crate::{Surroundings, limits};

pub struct Filled {
    pub server: McpServer,
    /// This phrase names the variables that are not set. It is printed after the server's name.
    pub warning: Option<String>,
}

struct Values<'a> {
    root: &'a Path,
    environment: &'a Environment,
    declared: &'a [McpInput],
    given: BTreeMap<String, GivenInput>,
    masker: &'a Masker,
    unset: BTreeSet<String>,
    missing_inputs: BTreeSet<String>,
}

/// The `masker` learns each secret that the server is given.
pub fn fill(
    settings: &McpServer,
    root: &Path,
    surroundings: &Surroundings,
    masker: &Masker,
) -> Result<Filled, Failure> {
    let mut server = settings.clone();
    let mut values = Values {
        root,
        environment: &surroundings.environment,
        declared: settings.inputs(),
        given: surroundings.vault.inputs(root, &settings.name),
        masker,
        unset: BTreeSet::new(),
        missing_inputs: BTreeSet::new(),
    };
    match &mut server.transport {
        // A command in our own settings may be a script, whose `${...}` is for its shell.
        McpTransport::Stdio(_) if settings.imported.is_none() => {}
        McpTransport::Stdio(command) => {
            command.iter_mut().for_each(|word| *word = values.expand(word));
            server.cwd = server.cwd.map(|cwd| values.expand(&cwd.to_string_lossy()).into());
            let env_file = settings.imported.as_ref().and_then(|imported| imported.env_file.as_ref());
            let from_file = env_file.map(|file| read_env_file(&root.join(values.expand(file))));
            let from_file = from_file.transpose().map_err(Failure::because)?.unwrap_or_default();
            let own = values.expand_all(&settings.env);
            // The servers that were written for Claude Code find their project by this.
            let project = root.to_string_lossy();
            server.env = [("CLAUDE_PROJECT_DIR", &*project)]
                .into_iter()
                .chain(from_file.iter())
                .chain(own.iter())
                .collect();
        }
        McpTransport::Http(endpoint) => {
            endpoint.url = values.expand(&endpoint.url);
            endpoint.headers = values.expand_all(&endpoint.headers);
            let oauth = &mut endpoint.oauth;
            oauth.client_id = oauth.client_id.as_ref().map(|id| values.expand(id));
            oauth.client_secret =
                oauth.client_secret.as_ref().map(|secret| Secret::new(values.expand(secret.expose())));
        }
    }
    masker.learn(|known| learn_settings(known, &server));
    let list = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
    if !values.missing_inputs.is_empty() {
        let need = format!("needs a value for {}", list(values.missing_inputs));
        return Err(Failure::for_want_of_login(&need, &settings.name, None));
    }
    let unset = Some(list(values.unset)).filter(|names| !names.is_empty());
    Ok(Filled { server, warning: unset.map(|names| format!("uses variables that are not set: {names}")) })
}

impl Values<'_> {
    fn expand_all(&mut self, pairs: &Environment) -> Environment {
        pairs.iter().map(|(name, value)| (name, self.expand(value))).collect()
    }

    fn expand(&mut self, text: &str) -> String {
        expand(text, |reference| self.value(reference))
    }

    fn value(&mut self, reference: &str) -> Option<String> {
        if let Some(id) = reference.strip_prefix("input:") {
            return self.input(id);
        }
        if let Some(name) = reference.strip_prefix("env:") {
            // VS Code makes an unset one empty.
            return Some(self.variable(name).unwrap_or_else(|| {
                self.unset.insert(name.to_owned());
                String::new()
            }));
        }
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        let value = match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                Some(self.root.to_string_lossy().into_owned())
            }
            "workspaceFolderBasename" => {
                self.root.file_name().map(|name| name.to_string_lossy().into_owned())
            }
            "userHome" => Some(self.environment.home().to_string_lossy().into_owned()),
            "pathSeparator" | "/" => Some("/".to_owned()),
            _ => self.variable(name).or(default.map(str::to_owned)),
        };
        self.unset.extend(value.is_none().then(|| name.to_owned()));
        value
    }

    fn variable(&self, name: &str) -> Option<String> {
        let value = self.environment.get(name)?;
        self.masker.learn(|known| known.learn_variable(name, value));
        Some(value.to_owned())
    }

    fn input(&mut self, id: &str) -> Option<String> {
        let Some(given) = self.given.get(id) else {
            let default =
                self.declared.iter().find(|input| input.id == id).and_then(|input| input.default.clone());
            self.missing_inputs.extend(default.is_none().then(|| id.to_owned()));
            return default;
        };
        self.masker.learn(|known| match given.is_password {
            true => known.add_credential(id, &given.value),
            false => known.learn_variable(id, &given.value),
        });
        Some(given.value.clone())
    }
}

/// A value is not searched for further variables. What has no value stays as it was written.
pub fn expand(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        expanded += before;
        expanded += &value(reference).unwrap_or_else(|| format!("${{{reference}}}"));
        rest = after;
    }
    expanded + rest
}

fn read_env_file(path: &Path) -> Result<Environment, String> {
    let problem = |why: String| format!("cannot be started: its envFile {} {why}", path.display());
    let read = || -> std::io::Result<String> {
        let (file, _) = sidekeep_files::open::regular(&path.canonicalize()?)?;
        let mut text = String::new();
        file.take(limits::ENV_FILE + 1).read_to_string(&mut text)?;
        Ok(text)
    };
    let text = read().map_err(|error| problem(format!("cannot be read: {error}")))?;
    if text.len() as u64 > limits::ENV_FILE {
        return Err(problem(format!("is larger than {} KiB", limits::ENV_FILE >> 10)));
    }
    env_file(&text).map_err(problem)
}

/// The error is a phrase to print after the file's name.
pub fn env_file(text: &str) -> Result<Environment, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // The library's error quotes the line, which may hold a secret.
    let malformed = |index: usize| {
        format!("is malformed at its entry number {}; quote a value that has spaces", index + 1)
    };
    let entries = dotenvy::from_read_iter(text.as_bytes()).enumerate();
    entries.map(|(index, entry)| entry.map_err(|_| malformed(index))).collect()
}
