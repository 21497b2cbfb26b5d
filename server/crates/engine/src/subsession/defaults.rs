//! Completes a brief that a model left short. The gates then check the whole one.

use serde_json::{Value, json};
use sidekeep_domain::SubsessionSettings;

use super::{Parent, Tree};

const REPORT_TOKENS: u64 = 2000;

/// Whatever is wrong with `brief` is left for the gates to refuse.
pub(crate) fn with_defaults(
    brief: &Value,
    tree: &Tree,
    parent: &Parent,
    rules: &SubsessionSettings,
) -> Value {
    let Some(mut fields) = brief.as_object().cloned() else { return brief.clone() };
    let role = brief["role"].as_str().and_then(|name| rules.roles.get(name.trim()));
    let fair_share = parent.budget / u64::from(rules.max_concurrent.max(1));
    let mut defaults = json!({
        "briefVersion": 1,
        "tokenCap": fair_share.min(parent.free_budget(tree)).max(1),
        "depth": role.map_or(0, |role| role.depth_cap.min(parent.depth.saturating_sub(1))),
        "report": {},
    });
    // A role that does not exist should be refused for that, and not for its scope.
    if role.is_none_or(|role| role.read_only) {
        defaults["scope"] = parent.scope.map_or(json!(["**"]), |scope| json!(scope));
    }
    for (name, value) in defaults.as_object().into_iter().flatten() {
        fields.entry(name).or_insert_with(|| value.clone());
    }
    if let Some(report) = fields["report"].as_object_mut() {
        report.entry("sections").or_insert(json!([]));
        report.entry("maxTokens").or_insert(json!(REPORT_TOKENS));
    }
    Value::Object(fields)
}
