//! The first gate: a brief, field by field.

use serde_json::{Value, json};
use sidekeep_domain::PathGlob;
use sidekeep_protocol::facts::{Brief, ReportSpec};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, limits};

use crate::context::excerpt;

const FIELDS: [&str; 10] = [
    "briefVersion",
    "role",
    "mission",
    "scope",
    "tokenCap",
    "depth",
    "report",
    "verify",
    "continues",
    "allowOverlap",
];
const COMMAND_BYTES: usize = 4096;
/// Bounds the time that the writer spends on comparing two scopes.
const SCOPE_BYTES: usize = 8 << 10;
const SECTION_BYTES: usize = 100;

/// Refuses the first field at fault, in the order of `FIELDS`.
pub(crate) fn read_brief(value: &Value) -> Result<Brief, Refusal> {
    let brief = Field { name: "brief", value };
    brief.check(value.is_object(), "must be an object")?;
    let field =
        |name: &'static str| Field { name, value: name.split('.').fold(value, |value, key| &value[key]) };
    let optional = |name| Some(field(name)).filter(|field| !field.value.is_null());
    let read = Brief {
        brief_version: field("briefVersion").check(value["briefVersion"] == 1, "must be 1").map(|()| 1)?,
        role: field("role").text(limits::LABEL)?,
        mission: field("mission").text(limits::MISSION)?,
        scope: field("scope").globs()?,
        token_cap: field("tokenCap").number(1, u64::MAX)?,
        depth: field("depth").number(0, u32::MAX.into())? as u32,
        report: {
            field("report")
                .check(value["report"].is_object(), "must be an object with sections and maxTokens")?;
            ReportSpec {
                sections: field("report.sections").texts(SECTION_BYTES)?,
                max_tokens: field("report.maxTokens").number(1, limits::REPORT_TOKENS)?,
            }
        },
        verify: optional("verify").map_or(Ok(Vec::new()), |field| field.texts(COMMAND_BYTES))?,
        continues: optional("continues").map(|field| field.text(limits::LABEL).map(SessionId)).transpose()?,
        allow_overlap: optional("allowOverlap").map_or(Ok(false), |field| field.flag())?,
    };
    let mut names = value.as_object().into_iter().flat_map(|fields| fields.keys());
    match names.find(|name| !FIELDS.contains(&name.as_str())) {
        Some(name) => {
            Err(invalid(&excerpt(name, SECTION_BYTES), &format!("is not one of: {}", FIELDS.join(", "))))
        }
        None => Ok(read),
    }
}

/// Returns a successor's brief, which is still to be checked. A patch cannot change which node it continues.
pub(crate) fn patched(old: &Brief, node: &SessionId, patch: &Value) -> Result<Value, Refusal> {
    Field { name: "patch", value: patch }.check(patch.is_object() || patch.is_null(), "must be an object")?;
    let mut brief = json!(old);
    for (name, value) in patch.as_object().into_iter().flatten() {
        match (&mut brief[name], value) {
            (Value::Object(old), Value::Object(new)) => old.extend(new.clone()),
            (old, new) => *old = new.clone(),
        }
    }
    brief["continues"] = json!(node);
    Ok(brief)
}

pub(super) fn invalid(field: &str, problem: &str) -> Refusal {
    Refusal::new(ErrorCode::BriefInvalid, format!("{field} {problem}")).with("field", field)
}

struct Field<'a> {
    name: &'static str,
    value: &'a Value,
}

impl Field<'_> {
    fn check(&self, holds: bool, problem: &str) -> Result<(), Refusal> {
        if holds { Ok(()) } else { Err(invalid(self.name, problem)) }
    }

    fn text(&self, bytes: usize) -> Result<String, Refusal> {
        text_in(self.value, bytes)
            .ok_or_else(|| invalid(self.name, &format!("must be text of 1 to {bytes} bytes")))
    }

    fn texts(&self, bytes: usize) -> Result<Vec<String>, Refusal> {
        let items = self.value.as_array().filter(|items| items.len() <= limits::BRIEF_ITEMS);
        items.and_then(|items| items.iter().map(|item| text_in(item, bytes)).collect()).ok_or_else(|| {
            let most = limits::BRIEF_ITEMS;
            invalid(self.name, &format!("must be a list of at most {most} texts, each of 1 to {bytes} bytes"))
        })
    }

    fn globs(&self) -> Result<Vec<String>, Refusal> {
        let globs = if self.value.is_null() { Vec::new() } else { self.texts(limits::LABEL)? };
        self.check(!globs.is_empty(), "needs at least one glob, such as \"src/**\"")?;
        for glob in &globs {
            PathGlob::new(glob)
                .map_err(|problem| invalid(self.name, &format!("has {glob:?}, which {problem}")))?;
        }
        let size: usize = globs.iter().map(|glob| PathGlob::size(glob)).sum();
        let problem = format!("has {size} bytes with its braces spelled out; the limit is {SCOPE_BYTES}");
        self.check(size <= SCOPE_BYTES, &problem).map(|()| globs)
    }

    fn number(&self, least: u64, most: u64) -> Result<u64, Refusal> {
        self.value.as_u64().filter(|number| (least..=most).contains(number)).ok_or_else(|| {
            let range = if most < u32::MAX.into() {
                format!("from {least} to {most}")
            } else {
                format!("of {least} or more")
            };
            invalid(self.name, &format!("must be a whole number {range}"))
        })
    }

    fn flag(&self) -> Result<bool, Refusal> {
        self.value.as_bool().ok_or_else(|| invalid(self.name, "must be true or false"))
    }
}

fn text_in(value: &Value, bytes: usize) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| (1..=bytes).contains(&text.len())).map(str::to_owned)
}
