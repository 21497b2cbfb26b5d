//! The table of Sidekeep's own tools.

pub mod apply_patch;
mod ask;
mod background;
mod diagnostics;
pub mod edit;
pub mod fetch;
mod glob;
mod grep;
mod read;
mod recall;
mod shell;
mod subsession_checkpoint;
mod subsession_manage;
mod subsession_report;
mod subsession_spawn;
mod subsession_succeed;
mod todo;
mod write;

use std::sync::LazyLock;

use sidekeep_domain::{Catalog, Descriptor};

use crate::arguments::understand;
use crate::tool::Tool;

/// Models are offered the tools in this order.
const TOOLS: &[&dyn Tool] = &[
    &read::Read,
    &write::Write,
    &edit::Edit,
    &apply_patch::ApplyPatch,
    &shell::Shell,
    &background::Background,
    &grep::Grep,
    &glob::Glob,
    &diagnostics::Diagnostics,
    &recall::Recall,
    &fetch::Fetch,
    &todo::SetTodos,
    &ask::Ask,
    &subsession_spawn::Spawn,
    &subsession_succeed::Succeed,
    &subsession_manage::Manage,
    &subsession_checkpoint::Checkpoint,
    &subsession_report::Report,
];

/// The descriptors of all the tools, for the engine and the settings.
pub fn catalog() -> Catalog {
    static DESCRIPTORS: LazyLock<Vec<Descriptor>> =
        LazyLock::new(|| TOOLS.iter().map(|tool| Descriptor { understand, ..tool.descriptor() }).collect());
    Catalog(&DESCRIPTORS)
}

pub fn named(name: &str) -> Option<&'static dyn Tool> {
    catalog().names().position(|known| known == name).map(|place| TOOLS[place])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::{Value, json};
    use sidekeep_domain::{Effect, McpTool, Offer, Route};

    use super::*;

    #[test]
    fn each_tool_has_a_name_of_its_own_and_goes_with_a_tool_that_exists() {
        assert_eq!(catalog().names().collect::<BTreeSet<_>>().len(), TOOLS.len());
        for tool in catalog().iter() {
            assert!(!McpTool::is_name(tool.name()) && tool.name() != "respond");
            if let Offer::With(other) | Offer::InPlaceOf(other) = tool.offer {
                assert_eq!(catalog().named(other).map(|other| other.offer), Some(Offer::ByRole));
            }
        }
    }

    fn example(schema: &Value) -> Value {
        match schema["type"].as_str().unwrap() {
            "string" => schema["enum"].get(0).cloned().unwrap_or(json!("x")),
            "integer" | "number" => json!(1),
            "boolean" => json!(true),
            "array" => json!([example(&schema["items"])]),
            _ => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                properties.map(|(name, schema)| (name, example(schema))).collect()
            }
        }
    }

    #[test]
    fn each_tool_takes_what_its_schema_describes_and_requires_what_that_requires() {
        for Descriptor { spec, effect, route, .. } in catalog().iter() {
            let whole = example(&spec.parameters);
            let goes_to_the_tree = matches!(route(&whole).unwrap(), Route::Tree(_));
            assert_eq!(
                goes_to_the_tree,
                matches!(effect, Effect::Delegates | Effect::Reports),
                "{}",
                spec.name
            );
            for name in whole.as_object().unwrap().keys().filter(|_| !goes_to_the_tree) {
                let mut without = whole.clone();
                without.as_object_mut().unwrap().remove(name);
                let is_required = spec.parameters["required"].as_array().unwrap().contains(&json!(name));
                let is_missed = route(&without).is_err_and(|error| error.contains(name));
                assert_eq!(is_missed, is_required, "{name} of {}", spec.name);
            }
        }
    }
}
