//! One server in the JSON that Claude Code and VS Code share. Keys that only they know are left alone.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use sidekeep_domain::{
    Environment, McpEndpoint, McpImport, McpInput, McpOauth, McpServer, McpTransport, Secret, digest,
};

use crate::reading::Reading;
use crate::wording::without_secrets;

/// `inputs` is the list that the file declares. The error is a phrase to print after the server's name.
pub(super) fn server(name: &str, entry: &Value, inputs: &Value, file: &Path) -> Result<McpServer, String> {
    if !entry.is_object() {
        return Err("must be an object with a command or a url".to_owned());
    }
    let (url, program) = (text(entry, "url")?, text(entry, "command")?);
    let is_remote = match text(entry, "type")?.map(|kind| kind.to_ascii_lowercase()).as_deref() {
        None => url.is_some() && program.is_none(),
        Some("stdio") => false,
        Some("http" | "streamable-http") => true,
        Some("sse") => {
            return Err(
                r#"uses the retired SSE transport; most such servers also have an address of type "http""#
                    .to_owned(),
            );
        }
        Some(kind) => return Err(format!(r#"has the type {kind:?}, and Sidekeep knows "stdio" and "http""#)),
    };
    let transport = if is_remote {
        if entry.get("headersHelper").is_some() {
            return Err("has a headersHelper, which Sidekeep does not run; give its headers from variables"
                .to_owned());
        }
        let url = url.ok_or(r#"needs a "url""#)?;
        McpTransport::Http(McpEndpoint {
            url,
            headers: pairs(entry, "headers")?,
            oauth: oauth(&entry["oauth"])?,
        })
    } else {
        let program =
            program.filter(|program| !program.is_empty()).ok_or(r#"needs a "command" or a "url""#)?;
        McpTransport::Stdio([program].into_iter().chain(words(entry, "args")?).collect())
    };
    let mut server = McpServer::new(name, transport, pairs(entry, "env")?)?;
    server.cwd = text(entry, "cwd")?.map(Into::into);
    if let Some(milliseconds) = entry["timeout"].as_u64().filter(|milliseconds| *milliseconds >= 1000) {
        server.timeout = Duration::from_millis(milliseconds).min(Duration::from_hours(24));
    }
    let (env_file, inputs) = (text(entry, "envFile")?, inputs_of(entry, inputs));
    server.imported = Some(McpImport { file: file.to_owned(), env_file, inputs });
    Ok(server)
}

/// All that trusting a server allows, so that any change to that asks again. Variables are not yet filled in, so
/// it names each one that the server would receive. Quoted texts keep two different servers from reading alike.
pub(super) fn allowance(server: &McpServer) -> String {
    let is_remote = matches!(server.transport, McpTransport::Http(_));
    let listed = |pairs: &Environment| {
        let shown: BTreeMap<_, _> =
            pairs.iter().map(|(name, value)| (name, shown(name, value, is_remote))).collect();
        (!shown.is_empty()).then(|| format!("{shown:?}"))
    };
    let quoted = |text: &str| format!("{text:?}");
    let name = &server.name;
    let (start, mut details) = match &server.transport {
        McpTransport::Stdio(command) => (
            format!(
                "start the MCP server {name}, outside the sandbox: {:?}",
                command.iter().map(|word| without_tokens(word, "")).collect::<Vec<_>>()
            ),
            vec![
                ("the variables", listed(&server.env)),
                (
                    "the variables in",
                    server.imported.as_ref().and_then(|it| it.env_file.as_deref()).map(quoted),
                ),
                ("the folder", server.cwd.as_ref().map(|cwd| quoted(&cwd.to_string_lossy()))),
            ],
        ),
        McpTransport::Http(McpEndpoint { url, headers, oauth }) => (
            format!("connect to the MCP server {name} at {:?}", without_tokens(url, "?&")),
            vec![
                ("the headers", listed(headers)),
                ("the client id", oauth.client_id.as_deref().map(quoted)),
                (
                    "the client secret",
                    oauth
                        .client_secret
                        .as_ref()
                        .map(|secret| quoted(&shown("client_secret", secret.expose(), is_remote))),
                ),
                ("the scopes", (!oauth.scopes.is_empty()).then(|| format!("{:?}", oauth.scopes))),
                ("the callback port", oauth.callback_port.map(|port| port.to_string())),
            ],
        ),
    };
    let defaults: Environment = server
        .inputs()
        .iter()
        .filter_map(|input| Some((input.id.as_str(), input.default.as_deref()?)))
        .collect();
    details.push(("the inputs' defaults", listed(&defaults)));
    let details = details.into_iter().filter_map(|(what, value)| Some(format!(", with {what} {}", value?)));
    start + &details.collect::<String>()
}

/// What `doctor` prints goes into bug reports, so a credential that is written out is shown by its hash. Only one
/// plain word is hidden, which can carry neither a command nor a variable.
fn shown(name: &str, value: &str, is_header: bool) -> String {
    let after_scheme = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic "));
    let word = after_scheme.filter(|_| is_header).unwrap_or(value);
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=".contains(c));
    match is_plain && (word != value || sidekeep_secrets::is_credential(name, word)) {
        true => format!("[a credential, {:.16}]", digest(value.as_bytes()).0),
        false => without_tokens(value, ""),
    }
}

/// Hides what has the shape of a secret, in a word that is too plain to hide a command with it.
fn without_tokens(word: &str, also_plain: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.+/=:@%".contains(c) || also_plain.contains(c);
    match without_secrets(word) {
        hidden if hidden != word && word.chars().all(is_plain) => {
            format!("{hidden} [{:.16}]", digest(word.as_bytes()).0)
        }
        _ => word.to_owned(),
    }
}

/// A variable can make a program run other code, so trust covers what a project's `envFile` holds. The error is a
/// phrase to print after the server's name.
pub(super) fn env_file_allowance(server: &McpServer, reading: &mut Reading) -> Result<String, &'static str> {
    let Some(written) = server.imported.as_ref().and_then(|imported| imported.env_file.as_deref()) else {
        return Ok(String::new());
    };
    let written = written.replace("${/}", "/").replace("${pathSeparator}", "/");
    let below = |name: &str| written.strip_prefix("${")?.strip_prefix(name)?.strip_prefix("}/");
    let below_the_root =
        ["workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"].into_iter().find_map(below);
    let (folder, name) =
        reading.home.zip(below("userHome")).unwrap_or((reading.root, below_the_root.unwrap_or(&written)));
    if name.contains("${") {
        return Err(
            "has a variable in its envFile, so trust cannot cover that file; give its path from ${workspaceFolder}",
        );
    }
    let file = folder.join(name);
    reading.watch(&file);
    let Some(source) = file.is_file().then(|| reading.personal_file(&file)).flatten() else {
        return Ok(String::new());
    };
    let assignments = source.text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let is_name =
        |name: &&str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let names = assignments.filter_map(|line| line.split_once('=')?.0.split_whitespace().last());
    let names: Vec<_> = names.filter(is_name).collect();
    Ok(format!(", where that file sets {names:?} and has the hash {:.16}", digest(source.text.as_bytes()).0))
}

fn oauth(entry: &Value) -> Result<McpOauth, String> {
    let scopes = match entry["scopes"].as_str() {
        Some(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
        None => words(entry, "scopes")?,
    };
    let port = text(entry, "callbackPort")?
        .map(|port| port.parse().map_err(|_| r#"has a "callbackPort" that is no port"#));
    Ok(McpOauth {
        client_id: text(entry, "clientId")?,
        client_secret: text(entry, "clientSecret")?.map(Secret::new),
        scopes,
        callback_port: port.transpose()?,
    })
}

/// Gives the inputs that the entry uses. One that is not declared is asked for as a password.
fn inputs_of(entry: &Value, declared: &Value) -> Vec<McpInput> {
    let (written, mut inputs) = (entry.to_string(), Vec::<McpInput>::new());
    for (id, _) in written.split("${input:").skip(1).filter_map(|rest| rest.split_once('}')) {
        if inputs.iter().any(|input| input.id == id) {
            continue;
        }
        let about = declared.as_array().into_iter().flatten().find(|input| input["id"] == id);
        let options = about.map(|about| &about["options"]).and_then(Value::as_array).into_iter().flatten();
        let options: Vec<_> =
            options.filter_map(|option| option.get("value").unwrap_or(option).as_str()).collect();
        let description = about.and_then(|about| about["description"].as_str()).unwrap_or(id);
        inputs.push(McpInput {
            id: id.to_owned(),
            description: match options.is_empty() {
                true => description.to_owned(),
                false => format!("{description} (one of: {})", options.join(", ")),
            },
            default: about.and_then(|about| scalar(&about["default"])),
            is_password: about.is_none_or(|about| about["password"] == true),
        });
    }
    inputs
}

/// People write a port or a switch without quotes.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn text(entry: &Value, key: &str) -> Result<Option<String>, String> {
    match &entry[key] {
        Value::Null => Ok(None),
        value => scalar(value).map(Some).ok_or_else(|| format!("must have a string for {key:?}")),
    }
}

fn words(entry: &Value, key: &str) -> Result<Vec<String>, String> {
    let words = match &entry[key] {
        Value::Null => Some(Vec::new()),
        value => value.as_array().and_then(|words| words.iter().map(scalar).collect()),
    };
    words.ok_or_else(|| format!("must have a list of strings for {key:?}"))
}

/// A name whose value is `null` is left out, as in VS Code.
fn pairs(entry: &Value, key: &str) -> Result<Environment, String> {
    let pairs = match &entry[key] {
        Value::Null => Some(Environment::default()),
        value => value.as_object().and_then(|pairs| {
            let set = pairs.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| Some((name.as_str(), scalar(value)?))).collect()
        }),
    };
    pairs.ok_or_else(|| format!("must have an object of strings for {key:?}"))
}
