//! The words that frame a request.

use sidekeep_domain::{Blob, Frame, Model, Tool};
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::{ContextEpoch, ToolResult, ToolStatus};

const SYSTEM_PROMPT: &str = include_str!("system.md");

/// The prompt that stands in for a person's "go on".
pub(crate) const CONTINUE: &str = "The last turn was cut short. Continue from where it stopped.";

pub(crate) fn tools(model: &Model) -> &[Tool] {
    model.settings.tools.as_deref().unwrap_or(&Tool::ALL)
}

/// The epoch that would begin now, and the blobs that it names.
pub(crate) fn epoch(model: &Model, instructions: Option<&str>) -> (ContextEpoch, Vec<Blob>) {
    let specs: Vec<_> = tools(model).iter().map(|tool| tool.spec()).collect();
    let tools = Blob::new(serde_json::to_vec(&specs).expect("tool schemas are plain JSON"));
    let system = Blob::new(model.settings.system_prompt.as_deref().unwrap_or(SYSTEM_PROMPT).trim_end());
    let instructions = instructions.map(Blob::new);
    let epoch = ContextEpoch {
        model: model.full_name(),
        api: model.endpoint.provider.api,
        parameters: model.settings.parameters.clone(),
        system: system.digest.clone(),
        instructions: instructions.as_ref().map(|blob| blob.digest.clone()),
        tools: tools.digest.clone(),
    };
    (epoch, [system, tools].into_iter().chain(instructions).collect())
}

/// Reads an epoch back. It depends on the journal alone, so today's settings cannot change an old request.
pub fn frame<E: From<serde_json::Error>>(
    epoch: &ContextEpoch,
    blob: impl Fn(&Digest) -> Result<Vec<u8>, E>,
) -> Result<Frame, E> {
    let text = |digest| blob(digest).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let mut system = text(&epoch.system)?;
    if let Some(instructions) = &epoch.instructions {
        system = format!("{system}\n\nThe project's instructions (AGENTS.md):\n\n{}", text(instructions)?);
    }
    let (provider, model) = split_model(&epoch.model);
    Ok(Frame {
        api: epoch.api,
        provider: provider.to_owned(),
        model: model.to_owned(),
        parameters: epoch.parameters.clone(),
        system,
        tools: serde_json::from_slice(&blob(&epoch.tools)?)?,
    })
}

pub(crate) fn split_model(full_name: &str) -> (&str, &str) {
    full_name.split_once('/').unwrap_or(("", full_name))
}

pub(crate) fn changed_instructions(content: &str) -> String {
    if content.is_empty() {
        return "The project's instructions (AGENTS.md) were removed, and no longer apply.".to_owned();
    }
    format!("The project's instructions (AGENTS.md) changed. These replace the earlier ones:\n\n{content}")
}

pub(crate) fn result_text(result: &ToolResult) -> String {
    let label = match result.status {
        // Some providers refuse an empty message.
        ToolStatus::Ok if result.output.is_empty() => return "(no output)".to_owned(),
        ToolStatus::Ok => return result.output.clone(),
        ToolStatus::Error => "Error",
        ToolStatus::Denied => "Denied",
        ToolStatus::Interrupted => "Interrupted",
        ToolStatus::NotStarted => "Not started",
        ToolStatus::Unknown => "Result unknown",
    };
    let separator = if result.output.is_empty() || result.output.ends_with('\n') { "" } else { "\n" };
    format!("{}{separator}{label}: {}", result.output, result.error.as_deref().unwrap_or_default())
}
