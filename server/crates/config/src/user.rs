//! The user's `config.toml`, or that of a workspace which they trust. What it does not set stays as it was.

use sidekeep_domain::{AssistSettings, Effort, JournalSettings, SandboxSettings, ServiceSettings};
use sidekeep_protocol::Refusal;

use crate::entry::{Document, Entry};
use crate::permissions::{self, Author};
use crate::source::Source;
use crate::{Config, choice, mcp, providers, subsessions};

pub(crate) const TOP_LEVEL_KEYS: &[&str] = &[
    "model",
    "small_model",
    "effort",
    "notify",
    "providers",
    "permissions",
    "turn",
    "service",
    "sandbox",
    "journal",
    "assist",
    "subsessions",
    "mcp",
];

pub(crate) fn apply(config: &mut Config, source: &Source) -> Result<(), Refusal> {
    let document = Document::parse(source)?;
    let top = document.root().table(TOP_LEVEL_KEYS)?;
    for provider in top.read("providers", Entry::entries)?.unwrap_or_default() {
        providers::declare(config, &provider)?;
    }
    let known_model = |entry: &Entry| {
        let name = model_name(entry)?;
        config.provider_of(name).map_err(|problem| entry.error(problem))?;
        Ok(name.to_owned())
    };
    let model = top.read("model", known_model)?;
    let small_model = top.read("small_model", known_model)?;
    let settings = &mut config.settings;
    settings.model = model.or(settings.model.take());
    settings.small_model = small_model.or(settings.small_model.take());
    top.set("effort", &mut settings.effort, |entry| entry.one_of(&Effort::NAMED).map(Some))?;
    top.set("notify", &mut config.settings.notify, Entry::strings)?;
    top.read("permissions", |section| permissions::apply(config, section, Author::User))?;
    if let Some(turn) = top.read("turn", |section| {
        section.table(&["max_steps", "max_cost", "max_tokens", "ask_timeout", "max_wait"])
    })? {
        turn.set("max_cost", &mut config.settings.max_cost, |entry| entry.dollars().map(Some))?;
        turn.set("max_tokens", &mut config.settings.max_tokens, |entry| entry.count().map(u64::from))?;
        turn.set("ask_timeout", &mut config.settings.ask_timeout, Entry::duration)?;
        turn.set("max_wait", &mut config.settings.max_wait, |entry| entry.duration().map(Some))?;
        turn.set("max_steps", &mut config.settings.max_steps, Entry::count)?;
    }
    top.read("service", |section| apply_service(&mut config.settings.service, section))?;
    top.read("journal", |section| apply_journal(&mut config.settings.journal, section))?;
    top.read("sandbox", |section| apply_sandbox(&mut config.settings.sandbox, section))?;
    top.read("assist", |section| apply_assist(&mut config.settings.assist, section))?;
    top.read("subsessions", |section| {
        subsessions::apply(&mut config.settings.subsessions, section, config.tools)
    })?;
    top.read("mcp", |sections| mcp::apply(config, sections))?;
    Ok(())
}

pub(crate) fn model_name<'a>(entry: &Entry<'a>) -> Result<&'a str, Refusal> {
    let name = entry.string()?;
    choice::split(name).map_err(|problem| entry.error(problem))?;
    Ok(name)
}

fn apply_service(service: &mut ServiceSettings, section: &Entry) -> Result<(), Refusal> {
    let table = section.table(&["session_timeout", "idle_exit", "resume_within"])?;
    table.set("session_timeout", &mut service.session_timeout, Entry::duration)?;
    table.set("idle_exit", &mut service.idle_exit, Entry::duration)?;
    table.set("resume_within", &mut service.resume_within, Entry::duration)
}

fn apply_journal(journal: &mut JournalSettings, section: &Entry) -> Result<(), Refusal> {
    let table = section.table(&["snapshot_interval", "event_retention", "undo_quota"])?;
    table.set("snapshot_interval", &mut journal.snapshot_interval, Entry::duration)?;
    table.set("event_retention", &mut journal.event_retention, |entry| {
        entry.number(0..=u32::MAX).map(u64::from)
    })?;
    table.set("undo_quota", &mut journal.undo_quota, Entry::size)
}

fn apply_sandbox(sandbox: &mut SandboxSettings, section: &Entry) -> Result<(), Refusal> {
    let table = section.table(&["enabled", "network", "record", "writable", "layer_quota"])?;
    table.set("enabled", &mut sandbox.enabled, Entry::boolean)?;
    table.set("network", &mut sandbox.network, Entry::boolean)?;
    table.set("record", &mut sandbox.record, Entry::boolean)?;
    table.set("layer_quota", &mut sandbox.layer_quota, Entry::size)?;
    table.set("writable", &mut sandbox.writable, Entry::strings)
}

fn apply_assist(assist: &mut AssistSettings, section: &Entry) -> Result<(), Refusal> {
    let table = section.table(&["recap", "suggestion", "idle"])?;
    table.set("recap", &mut assist.recap, Entry::boolean)?;
    table.set("suggestion", &mut assist.suggestion, Entry::boolean)?;
    table.set("idle", &mut assist.idle, Entry::duration)
}
