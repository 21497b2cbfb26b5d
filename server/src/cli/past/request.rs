//! A request to a model, set for reading, in any of the wire formats.

use serde_json::Value;

use crate::show::{Line, Screen, style, words};

const SYSTEM: [&str; 2] = ["system", "instructions"];
const CONVERSATION: [&str; 2] = ["messages", "input"];

pub fn print(request: &Value, screen: &mut Screen) {
    for (name, value) in request.as_object().into_iter().flatten() {
        let value = match value.as_array() {
            _ if SYSTEM.contains(&name.as_str()) || CONVERSATION.contains(&name.as_str()) => continue,
            Some(tools) if name == "tools" => {
                tools.iter().map(|tool| text(&function(tool)["name"])).collect::<Vec<_>>().join(", ")
            }
            _ => text(value),
        };
        screen.print(&Line::of(style::DIM, format!("  {name:15} ")).and(style::PLAIN, value));
    }
    if let Some(system) = first_of(request, &SYSTEM) {
        print_heading("system", None, screen);
        print_content(system, screen);
    }
    for item in first_of(request, &CONVERSATION).and_then(Value::as_array).into_iter().flatten() {
        match item["role"].as_str() {
            Some(role) => print_message(role, item, screen),
            None if item["type"] == "function_call_output" => {
                print_heading("tool", item.get("call_id"), screen);
                print_content(&item["output"], screen);
            }
            None => {
                print_heading("assistant", None, screen);
                print_content(item, screen);
            }
        }
    }
}

fn print_heading(role: &str, call: Option<&Value>, screen: &mut Screen) {
    let call = call.map(|id| format!(" · {}", text(id))).unwrap_or_default();
    screen.gap();
    screen.print(&Line::of(style::ACCENT.bold(), role).and(style::DIM, call));
}

fn print_message(role: &str, message: &Value, screen: &mut Screen) {
    print_heading(role, message.get("tool_call_id"), screen);
    for (name, value) in message.as_object().into_iter().flatten() {
        match name.as_str() {
            "role" | "tool_call_id" | "type" => {}
            "content" | "tool_calls" => print_content(value, screen),
            _ => screen.print(&Line::of(style::DIM, format!("· {name}: {value}"))),
        }
    }
}

/// Each line of text has a margin, so that none can pass for another message.
fn print_content(content: &Value, screen: &mut Screen) {
    match (content, content["type"].as_str().unwrap_or_default()) {
        (Value::Null, _) => {}
        (Value::String(text), _) => {
            text.lines().for_each(|line| screen.print(&Line::of(style::DIM, "│ ").and(style::PLAIN, line)));
        }
        (Value::Array(blocks), _) => blocks.iter().for_each(|block| print_content(block, screen)),
        (block, "text" | "input_text" | "output_text") => print_content(&block["text"], screen),
        (call, "function" | "function_call" | "tool_use") => screen.print(&tool_call(call)),
        (result, "tool_result") => {
            screen.print(&Line::of(style::DIM, format!("· result of {}", text(&result["tool_use_id"]))));
            print_content(&result["content"], screen);
        }
        (image, "image" | "image_url" | "input_image") => {
            let size = words::count(image.to_string().len(), "byte");
            screen.print(&Line::of(style::DIM, format!("· an image, in {size}")));
        }
        (other, _) => screen.print(&Line::of(style::DIM, format!("· {other}"))),
    }
}

fn tool_call(call: &Value) -> Line {
    let field = |value, names: &[&str]| first_of(value, names).map(text).unwrap_or_default();
    Line::of(style::ACCENT, "● ")
        .and(style::BOLD, text(&function(call)["name"]))
        .and(style::PLAIN, format!(" {}", field(function(call), &["arguments", "input"])))
        .and(style::DIM, format!(" · {}", field(call, &["call_id", "id"])))
}

/// One format puts a tool's name and arguments a level down.
fn function(tool: &Value) -> &Value {
    tool.get("function").unwrap_or(tool)
}

fn first_of<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().find_map(|name| object.get(name))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
