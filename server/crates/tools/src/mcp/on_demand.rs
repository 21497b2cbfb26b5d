//! Finding and calling the tools of a server that has too many to describe in a request.

use serde::Deserialize;
use serde_json::{Value, json};
use sidekeep_domain::{McpRule, McpTool, ToolOutcome};

use crate::tool::Call;

/// A search describes this many tools, within this many bytes, and then names some more.
const DESCRIBED: usize = 5;
const DESCRIPTION_BYTES: usize = 20_000;
const NAMED: usize = 30;
const QUERY_WORDS: usize = 30;

#[derive(Deserialize)]
struct Search {
    query: Option<String>,
}

#[derive(Deserialize)]
struct Named {
    tool: String,
}

pub fn find(finder: &McpTool, call: Call) -> Result<ToolOutcome, String> {
    let query = call.arguments::<Search>()?.query.unwrap_or_default();
    let tools = usable(finder, call)?;
    let found = ranked(&tools, &query);
    if found.is_empty() {
        let all = names(&tools);
        let shown = &all[..all.floor_char_boundary(DESCRIPTION_BYTES)];
        let rest = if shown.len() < all.len() { "… and more" } else { "" };
        return Ok(ToolOutcome::ok(format!("No tool matches that. The tools are: {shown}{rest}")));
    }
    let (mut text, mut described) = (String::new(), 0);
    while let Some(tool) =
        found.get(described).filter(|_| described < DESCRIBED && text.len() < DESCRIPTION_BYTES)
    {
        text +=
            &format!("## {}\n{}\nParameters: {}\n\n", tool.tool, tool.spec.description, tool.spec.parameters);
        described += 1;
    }
    if described < found.len() {
        text += &format!("These match too: {}\n", names(found[described..].iter().copied().take(NAMED)));
    }
    let caller = finder.spec.name.replacen("find", "call", 1);
    Ok(ToolOutcome::ok(format!("{text}Call one with {caller}.")))
}

/// The tool that a call is for and its arguments, so that permissions judge the same as for any other call.
pub fn target(caller: &McpTool, call: Call) -> Result<(String, Value), String> {
    let Named { tool: name } = call.arguments()?;
    let tools = usable(caller, call)?;
    // A model that knows other agents may give the name that it would have seen there.
    let Some(tool) =
        tools.iter().find(|tool| tool.tool == name).or(tools.iter().find(|tool| tool.spec.name == name))
    else {
        let nearest = names(ranked(&tools, &name).into_iter().take(DESCRIBED));
        let hint = if nearest.is_empty() {
            "Find one first".to_owned()
        } else {
            format!("The nearest are: {nearest}")
        };
        return Err(format!("the MCP server {} has no tool {name:?} for you. {hint}", caller.server));
    };
    let arguments = inner_arguments(call.params).ok_or("`arguments` must be an object")?;
    let mut required =
        tool.spec.parameters["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| arguments.get(name).is_none()) {
        Some(missing) => Err(format!(
            "{name} needs {missing:?} among its arguments. Its parameters: {}",
            tool.spec.parameters
        )),
        None => Ok((tool.tool.clone(), arguments)),
    }
}

/// Some models send the object as a string, and some put its fields beside the tool's name.
pub fn inner_arguments(params: &Value) -> Option<Value> {
    match &params["arguments"] {
        Value::Null => {
            let beside = params
                .as_object()?
                .iter()
                .filter(|(name, _)| !["tool", "arguments"].contains(&name.as_str()));
            Some(Value::Object(beside.map(|(name, value)| (name.clone(), value.clone())).collect()))
        }
        Value::String(text) if text.trim().is_empty() => Some(json!({})),
        Value::String(text) => crate::arguments::quoted_json(text).filter(Value::is_object),
        arguments => Some(arguments.clone()).filter(Value::is_object),
    }
}

fn usable(helper: &McpTool, call: Call) -> Result<Vec<McpTool>, String> {
    let mut tools = call.host.server_tools()?;
    tools.retain(|tool| McpRule::any_matches(&helper.within, &tool.server, &tool.tool));
    Ok(tools)
}

fn names<'a>(tools: impl IntoIterator<Item = &'a McpTool>) -> String {
    tools.into_iter().map(|tool| tool.tool.as_str()).collect::<Vec<_>>().join(", ")
}

/// A list of names gives just those tools. Otherwise a word counts for more the fewer tools have it, and for more
/// in a name than in a description.
fn ranked<'a>(tools: &'a [McpTool], query: &str) -> Vec<&'a McpTool> {
    let given = query.split([',', ' ']).filter(|name| !name.is_empty());
    let named: Option<Vec<_>> = given.map(|name| tools.iter().find(|tool| tool.tool == name)).collect();
    if let Some(named) = named {
        return named;
    }
    let query = query.to_lowercase();
    let texts: Vec<_> =
        tools.iter().map(|tool| (tool.tool.to_lowercase(), tool.spec.description.to_lowercase())).collect();
    let mut scores = vec![0.0_f64; tools.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1).take(QUERY_WORDS) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word);
        let weight = |(name, description): &(String, String)| {
            3.0 * f64::from(name.contains(stem)) + f64::from(description.contains(stem))
        };
        let weights: Vec<f64> = texts.iter().map(weight).collect();
        let holders = weights.iter().filter(|weight| **weight > 0.0).count().max(1);
        let rarity = (1.0 + tools.len() as f64 / holders as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut found: Vec<_> = tools.iter().zip(scores).filter(|(_, score)| *score > 0.0).collect();
    found.sort_by(|(a, a_score), (b, b_score)| {
        b_score.total_cmp(a_score).then(a.tool.len().cmp(&b.tool.len()))
    });
    found.into_iter().map(|(tool, _)| tool).collect()
}
