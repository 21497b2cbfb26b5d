//! Makes a server's tools fit to offer. A provider refuses a whole request for one bad tool.

use serde_json::{Map, Value, json};
use sidekeep_domain::McpTool;

use crate::limits;
use crate::masking::Masker;

#[derive(Default)]
pub struct Tools {
    /// Each has the bytes that it would add to a request.
    pub usable: Vec<(McpTool, usize)>,
    bytes: usize,
    left_out: usize,
    /// This says why the first tool that was left out is unusable.
    reason: Option<String>,
}

impl Tools {
    pub fn add(&mut self, server: &str, listed: &Value, masker: &Masker) {
        let name = listed["name"].as_str().unwrap_or_default();
        if self.usable.iter().any(|(tool, _)| tool.tool == name) {
            return;
        }
        if let Err(problem) = self.admit(server, name, listed, masker) {
            self.left_out += 1;
            let name = &name[..name.floor_char_boundary(limits::TOOL_NAME)];
            self.reason.get_or_insert_with(|| format!("{name:?} {problem}"));
        }
    }

    /// The same tools must make the same request, in whatever order they come.
    pub fn sort(&mut self) {
        self.usable.sort_by(|(a, _), (b, _)| a.tool.cmp(&b.tool));
    }

    /// Gives a phrase to print after the server's name, if any tool was left out.
    pub fn complaint(&self) -> Option<String> {
        let reason = self.reason.as_ref()?;
        Some(format!("has tools that are left out ({} in all): {reason}", self.left_out))
    }

    fn admit(&mut self, server: &str, name: &str, listed: &Value, masker: &Masker) -> Result<(), String> {
        // The rule that `always` saves for a name with a star would allow other tools too.
        let is_odd = |c: char| c == '*' || c.is_control();
        if !(1..=limits::TOOL_NAME).contains(&name.len())
            || name.contains(is_odd)
            || name.trim() != name
            || name == McpTool::RESOURCES
        {
            return Err("has an unusable name".to_owned());
        }
        let schema = schema(&listed["inputSchema"]).ok_or("has no valid inputSchema")?;
        let size = schema.to_string().len();
        if size > limits::SCHEMA || !is_within(&schema, limits::SCHEMA_DEPTH) {
            let (size, depth) = (limits::SCHEMA >> 10, limits::SCHEMA_DEPTH);
            return Err(format!("has a schema of more than {size} KiB or {depth} levels"));
        }
        let description = ["description", "title"].iter().find_map(|field| listed[field].as_str());
        let description = masker.cut_and_redact(description.unwrap_or(name).to_owned(), limits::DESCRIPTION);
        let bytes = name.len() + description.len() + size;
        if self.usable.len() >= limits::TOOLS || self.bytes + bytes > limits::LIST {
            return Err(format!(
                "is past the limit of {} tools and {} MiB",
                limits::TOOLS,
                limits::LIST >> 20
            ));
        }
        self.bytes += bytes;
        self.usable.push((McpTool::new(server, name, description, schema), bytes));
        Ok(())
    }
}

/// Providers want a plain object at the top, so alternatives there give it their properties, as optional
/// ones. The server still checks each call against its own schema.
fn schema(listed: &Value) -> Option<Value> {
    let mut schema = listed.as_object()?.clone();
    schema.retain(|_, value| !value.is_null());
    let mut properties = schema.get("properties").map_or(Some(Map::new()), |own| own.as_object().cloned())?;
    for keyword in ["$schema", "oneOf", "anyOf", "allOf", "enum", "not"] {
        let removed = schema.shift_remove(keyword).unwrap_or_default();
        let branches = removed.as_array().into_iter().flatten();
        for (name, property) in branches.filter_map(|branch| branch["properties"].as_object()).flatten() {
            properties.entry(name).or_insert_with(|| property.clone());
        }
    }
    let are_names =
        |required: &Value| required.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    let is_sound = schema.get("type").is_none_or(|kind| kind == "object")
        && schema.get("required").is_none_or(are_names)
        && properties.values().all(|property| property.is_object() || property.is_boolean());
    schema.extend([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]);
    is_sound.then_some(schema.into())
}

fn is_within(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| is_within(item, levels - 1)),
        Value::Object(fields) => levels > 0 && fields.values().all(|field| is_within(field, levels - 1)),
        _ => true,
    }
}
