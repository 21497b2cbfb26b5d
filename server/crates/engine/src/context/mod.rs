//! The words that frame a request.

mod mcp;
mod profile;
mod roles;
mod situation;
mod size;

use std::borrow::Cow;

pub(crate) use mcp::{common_mcp_rules, mcp_rules, mcp_tool_names};
pub(crate) use profile::ModelProfile;
use serde_json::to_string;
use sidekeep_domain::{Blob, Catalog, Descriptor, Effect, Frame, Offer, Settings, ToolSpec, digest};
use sidekeep_protocol::facts::{
    ContextEpoch, InstructionsChanged, Mode, RequestShape, Reverted, RevertedHunk, Situation, ToolResult,
    ToolStatus,
};
use sidekeep_protocol::{Digest, Sequence, SessionId};
pub(crate) use situation::changed_situation;
use situation::situation_text;
pub(crate) use size::{call_tokens, tokens_in};
pub use size::{excerpt, message_tokens, tokens};

use crate::recording::Outside;
use crate::state::Progress;

/// A model gets this unless its settings give another.
pub const SYSTEM_PROMPT: &str = include_str!("system.md");
const PLAN_PROMPT: &str = include_str!("plan.md");

/// The prompt that stands in for a person's "go on".
pub(crate) const CONTINUE: &str = "The last turn was cut short. Continue from where it stopped.";

pub(crate) const IMAGE_DROPPED: &str = "\n[The provider refused the image, so you cannot see it.]";

/// The result of a call whose real one a revert took back.
pub(crate) const TAKEN_BACK: &str =
    "The user took the session back to before this call's result. Check what came of it.";

/// A model's settings can narrow its tools, but a child must be able to report.
pub(crate) fn tool_names(model: &ModelProfile, progress: &Progress, tools: Catalog) -> Vec<String> {
    let is_in = |names: &[String], tool: &Descriptor| names.iter().any(|name| name == tool.name());
    let is_allowed = |tool: &Descriptor| match &progress.member {
        member if tool.effect == Effect::Reports => member.is_some(),
        _ if !is_in(&model.tools, tool) => false,
        Some(member) => {
            let twin = tools.twin_of(tool.name());
            member.briefed.node.tools.iter().any(|name| name == tool.name() || Some(name.as_str()) == twin)
        }
        None => progress.mode == Mode::Normal || tool.effect.suits_planning(),
    };
    let is_offered = |tool: &&Descriptor| match tool.offer {
        Offer::With(other) => {
            let suits_mode = progress.mode == Mode::Normal || tool.effect.suits_planning();
            suits_mode && is_in(&model.tools, tool) && tools.named(other).is_some_and(is_allowed)
        }
        Offer::ByRole | Offer::Inherited | Offer::InPlaceOf(_) => is_allowed(tool),
    };
    tools.iter().filter(is_offered).map(|tool| tool.name().to_owned()).collect()
}

fn tool_specs(names: &[String], tools: Catalog, settings: &Settings) -> Vec<Cow<'static, ToolSpec>> {
    let spawner = tools.iter().find(|tool| tool.effect == Effect::Delegates).map(Descriptor::name);
    let spec = |tool: &'static Descriptor| {
        let (mut spec, mut more) = (Cow::Borrowed(&tool.spec), (tool.describe_settings)(settings, tools));
        if spawner == Some(tool.name()) {
            more += &roles::role_descriptions(&settings.subsessions);
        }
        if !more.is_empty() {
            spec.to_mut().description += &more;
        }
        spec
    };
    names.iter().filter_map(|name| tools.named(name)).map(spec).collect()
}

/// Describes the tools of these names, as JSON. It counts as an outside value, since a recorded reply answered
/// the descriptions of its time.
fn tool_descriptions(names: &[String], outside: &Outside) -> String {
    let name = format!("tools {:.8}", digest(names.join(" ").as_bytes()));
    outside.consult(&name, |world| {
        let built_in = tool_specs(names, world.tools, world.settings);
        let of_servers = mcp::listed_mcp_tools(world.mcp_tools, names);
        let specs = built_in.iter().map(to_string).chain(of_servers.iter().map(to_string));
        format!("[{}]", specs.collect::<Result<Vec<_>, _>>().expect("tool schemas are plain JSON").join(","))
    })
}

/// The epoch that would begin now, and the blobs that it names.
pub(crate) fn epoch(
    model: &ModelProfile,
    tool_names: &[String],
    instructions: Option<String>,
    situation: Option<Situation>,
    session: &SessionId,
    progress: &Progress,
    outside: &Outside,
) -> (ContextEpoch, Vec<Blob>) {
    let pins = &progress.pins;
    let tools = Blob::new(tool_descriptions(tool_names, outside));
    let system = Blob::new(roles::with_role_prompt(&model.system_prompt, progress, outside));
    let instructions = instructions.map(Blob::new);
    let blob_bytes: usize =
        [&system, &tools].into_iter().chain(&instructions).map(|blob| blob.bytes.len()).sum();
    let situation_bytes = situation.as_ref().map_or(0, |situation| situation_text(situation).len());
    let pin_bytes: usize = pins.iter().map(String::len).sum();
    // A fork keeps its original's key, since its requests begin the same.
    let earlier_key = progress.epoch.as_ref().and_then(|(_, epoch)| epoch.shape.cache_key.clone());
    let cache_key = || earlier_key.unwrap_or_else(|| format!("sidekeep-{session}"));
    let epoch = ContextEpoch {
        model: model.full_name.clone(),
        api: model.api,
        parameters: model.parameters.clone(),
        effort: model
            .effort(progress.effort.or_else(|| outside.consult("effort", |world| world.settings.effort))),
        shape: RequestShape { cache_key: model.takes_cache_key.then(cache_key), ..model.shape.clone() },
        planning: progress.mode == Mode::Plan,
        system: system.digest.clone(),
        instructions: instructions.as_ref().map(|blob| blob.digest.clone()),
        situation: situation.map(Box::new),
        tools: tools.digest.clone(),
        pins: pins.to_vec(),
        cache_miss_price: model.cache_miss_price,
        estimated_tokens: size::tokens_in(blob_bytes + situation_bytes + pin_bytes),
    };
    (epoch, [system, tools].into_iter().chain(instructions).collect())
}

/// Reads an epoch back. It depends on the journal alone, so today's settings cannot change an old request.
pub fn frame<E: From<serde_json::Error>>(
    epoch: &ContextEpoch,
    blob: impl Fn(&Digest) -> Result<Vec<u8>, E>,
) -> Result<Frame, E> {
    let text = |digest| blob(digest).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let tools = blob(&epoch.tools)?;
    let mut system = text(&epoch.system)? + &mcp::server_instructions(&tools);
    if let Some(instructions) = &epoch.instructions {
        system = format!("{system}\n\nThe project's instructions (AGENTS.md):\n\n{}", text(instructions)?);
    }
    if let Some(situation) = &epoch.situation {
        system = format!("{system}\n\n{}", situation_text(situation));
    }
    if epoch.planning {
        system = format!("{system}\n\n{}", PLAN_PROMPT.trim_end());
    }
    if !epoch.pins.is_empty() {
        system = format!(
            "{system}\n\nThe user has pinned these constraints, which always hold:\n\n- {}",
            epoch.pins.join("\n- ")
        );
    }
    let (provider, model) = split_model(&epoch.model);
    Ok(Frame {
        api: epoch.api,
        provider: provider.to_owned(),
        model: model.to_owned(),
        parameters: epoch.parameters.clone(),
        effort: epoch.effort,
        shape: epoch.shape.clone(),
        system,
        tools: serde_json::from_slice(&tools)?,
    })
}

pub(crate) fn split_model(full_name: &str) -> (&str, &str) {
    full_name.split_once('/').unwrap_or(("", full_name))
}

pub(crate) fn changed_instructions(
    InstructionsChanged { content, added_at }: &InstructionsChanged,
) -> String {
    if let Some(added) = added_at.and_then(|place| content.get(place..)) {
        return format!("More of the project's instructions (AGENTS.md), besides the earlier ones:{added}");
    }
    if content.is_empty() {
        return "The project's instructions (AGENTS.md) were removed, and no longer apply.".to_owned();
    }
    format!("The project's instructions (AGENTS.md) changed. These replace the earlier ones:\n\n{content}")
}

pub(crate) fn summary_text(summary: &str) -> String {
    let note = "[Earlier messages were removed to make room. The recall tool finds them again.]";
    if summary.is_empty() { note.to_owned() } else { format!("{note}\nA summary of them:\n\n{summary}") }
}

pub(crate) fn trimmed_text(result: Sequence) -> String {
    format!("[Output removed to make room. It is event {result} for the recall tool.]")
}

/// Tells the model what a revert restored. Returns `None` if nothing went back that the model could notice.
pub(crate) fn restored_files(reverted: &Reverted) -> Option<String> {
    if let Some(RevertedHunk { path, diff }) = &reverted.hunk {
        return Some(format!(
            "[The user took back this hunk of your changes to {path}, and kept the others:\n{diff}]"
        ));
    }
    let files = reverted.files.iter().map(|file| &file.path);
    if !reverted.rejected.is_empty() {
        let shown = reverted.rejected.iter().map(|RevertedHunk { path, diff }| format!("In {path}:\n{diff}"));
        let is_shown = |path: &&String| reverted.rejected.iter().any(|hunk| hunk.path == **path);
        let others = files.filter(|path| !is_shown(path)).map(String::as_str).collect::<Vec<_>>().join(", ");
        let others =
            (!others.is_empty()).then(|| format!("And your changes in: {}\n", excerpt(&others, 2000)));
        return Some(format!(
            "[The user reviewed your changes and rejected these, which are no longer in the files. Do not make them \
             again unless asked.\n{}]",
            shown.chain(others).collect::<String>()
        ));
    }
    let paths: Vec<_> = reverted.git.iter().chain(files).map(String::as_str).collect();
    let named = Some(paths.join(", ")).filter(|named| !named.is_empty())?;
    Some(format!("[The user put these files back to earlier versions: {}]", excerpt(&named, 2000)))
}

pub(crate) fn files_left(paths: &[String]) -> String {
    format!(
        "[The user took the session back to here, but these files keep later changes: {}]",
        excerpt(&paths.join(", "), 2000)
    )
}

/// A result as the model reads it.
pub fn result_text(result: &ToolResult) -> String {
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
