//! The gates for what a child says.

use serde::Deserialize;
use serde_json::Value;
use sidekeep_protocol::facts::{Report, ReportKind, ReportOutcome, ReportSpec, SubsessionCheckpoint};
use sidekeep_protocol::{ErrorCode, Refusal, limits};

use super::Member;

const PHASE_BYTES: usize = 200;

/// The size comes first, so that nothing is spent on mending the shape of what cannot be sent.
pub(crate) fn check_report(
    member: &Member,
    running_children: usize,
    params: &Value,
) -> Result<Report, Refusal> {
    let spec = &member.brief().report;
    member.check_open()?;
    check_size(params, spec)?;
    let report = check_shape(params, spec)?;
    if report.outcome == Some(ReportOutcome::Done) {
        check_settled(running_children)?;
        check_verified(member)?;
    }
    Ok(report)
}

pub(crate) fn read_checkpoint(params: &Value) -> Result<SubsessionCheckpoint, Refusal> {
    Refusal::check_size("the checkpoint", &params.to_string(), limits::SUBSESSION_CHECKPOINT)?;
    let invalid = |name, shape| Refusal::new(ErrorCode::InvalidParams, format!("{name} must be {shape}"));
    let text = |name| params[name].as_str().map(str::to_owned).ok_or_else(|| invalid(name, "text"));
    let list = |name| match &params[name] {
        Value::String(only) => Ok(vec![only.clone()]),
        items => Vec::deserialize(items).map_err(|_| invalid(name, "a list of texts")),
    };
    let phase = text("phase")?;
    Refusal::check_size("phase", &phase, PHASE_BYTES)?;
    Ok(SubsessionCheckpoint {
        phase,
        status: text("status")?,
        decisions: list("decisions")?,
        next: list("next")?,
    })
}

fn check_size(params: &Value, spec: &ReportSpec) -> Result<(), Refusal> {
    let content = params
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !matches!(name.as_str(), "kind" | "outcome"));
    let size = (content.map(|(_, value)| bytes(value)).sum::<usize>() as u64).div_ceil(4);
    if size <= spec.max_tokens {
        return Ok(());
    }
    let message = format!(
        "the report has {size} tokens, at four bytes each, and the limit is {}; shorten it",
        spec.max_tokens
    );
    Err(Refusal::new(ErrorCode::ReportTooLarge, message))
}

/// Counts the bytes of a value's text, with the names of sections. An empty item is not free.
fn bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| bytes(item).max(1)).sum(),
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + bytes(value)).sum(),
        _ => 0,
    }
}

fn check_shape(params: &Value, spec: &ReportSpec) -> Result<Report, Refusal> {
    let invalid = |message: String| Refusal::new(ErrorCode::ReportInvalid, message);
    // Models write `null` for what they leave out.
    let given = params.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let mut given: Value = given.map(|(name, value)| (name.clone(), value.clone())).collect();
    // Only a final report has an outcome.
    if given.get("kind").is_none() && given.get("outcome").is_some() {
        given["kind"] = "final".into();
    }
    if let Some(sections) = given.get_mut("sections").and_then(Value::as_object_mut) {
        *sections = sections.iter().map(|(name, value)| section(name, value, spec)).collect();
    }
    let mut report: Report =
        serde_path_to_error::deserialize(given).map_err(|error| invalid(error.to_string()))?;
    report.outcome.take_if(|_| report.kind == ReportKind::Progress);
    let is_missing = |name: &&String| report.sections.get(*name).is_none_or(|text| text.trim().is_empty());
    let missing: Vec<_> = spec.sections.iter().filter(is_missing).map(String::as_str).collect();
    match report.outcome {
        _ if report.summary.trim().is_empty() => Err(invalid("summary is empty".to_owned())),
        None if report.kind == ReportKind::Final => {
            Err(invalid("a final report needs an outcome".to_owned()))
        }
        Some(ReportOutcome::Done) if !missing.is_empty() => {
            Err(invalid(format!("sections lacks: {}", missing.join(", "))))
        }
        _ => Ok(report),
    }
}

/// Takes a section's name in any case, and its text as a list of lines too.
fn section(name: &str, value: &Value, spec: &ReportSpec) -> (String, Value) {
    let is_meant = |own: &&String| own.to_lowercase() == name.to_lowercase();
    let own = spec.sections.iter().find(|own| *own == name).or_else(|| spec.sections.iter().find(is_meant));
    let text = match Vec::<String>::deserialize(value) {
        Ok(lines) if lines.is_empty() => "None.".into(),
        Ok(lines) => lines.join("\n").into(),
        Err(_) => value.clone(),
    };
    (own.map_or(name, String::as_str).to_owned(), text)
}

fn check_settled(running_children: usize) -> Result<(), Refusal> {
    let message = "your own subsessions are still running; reply without calls to wait for their reports";
    if running_children == 0 { Ok(()) } else { Err(Refusal::new(ErrorCode::ChildrenLive, message)) }
}

fn check_verified(member: &Member) -> Result<(), Refusal> {
    let Some(command) = member.brief().verify.iter().find(|command| !member.verified.contains(*command))
    else {
        return Ok(());
    };
    let message = format!("this must exit 0 after your last edit, run exactly as written: {command}");
    Err(Refusal::new(ErrorCode::VerifyMissing, message))
}
