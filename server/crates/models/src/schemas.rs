//! Mends the schemas of tools for a provider that refuses some names of properties.

use serde_json::Value;
use sidekeep_domain::{Frame, ToolSpec};
use sidekeep_protocol::facts::Quirk;

const LONGEST_NAME: usize = 64;

pub(crate) fn parameters(frame: &Frame, tool: &ToolSpec) -> Value {
    let mut schema = tool.parameters.clone();
    if frame.shape.has(Quirk::PlainPropertyNames) {
        describe_odd_properties(&mut schema);
    }
    schema
}

/// A property with an odd name moves into its object's description. The provider checks only the schema, so the
/// model can still send that property, and the tool gets it under its own name.
fn describe_odd_properties(schema: &mut Value) {
    let Value::Object(keywords) = schema else {
        return schema.as_array_mut().into_iter().flatten().for_each(describe_odd_properties);
    };
    let mut odd = Vec::new();
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                let names: Vec<_> = properties.keys().filter(|name| !is_plain(name)).cloned().collect();
                odd.extend(names.into_iter().filter_map(|name| properties.shift_remove_entry(&name)));
                properties.values_mut().for_each(describe_odd_properties);
            }
            // These hold values and not schemas.
            ("const" | "default" | "enum" | "examples", _) => {}
            (_, value) => describe_odd_properties(value),
        }
    }
    for (name, property) in odd {
        let required = keywords.get_mut("required").and_then(Value::as_array_mut);
        let is_required = required.is_some_and(|names| names.extract_if(.., |one| *one == name).count() > 0);
        let before = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let need = if is_required { "needs" } else { "takes" };
        let description = format!("{before} It also {need} the property {}: {property}", Value::from(name));
        keywords.insert("description".to_owned(), description.trim_start().into());
        keywords.shift_remove("additionalProperties");
    }
}

fn is_plain(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
