//! A request to a model, set for reading.

use serde_json::Value;

use super::{Line, Screen, style, words};

pub fn print(request: &Value, screen: &mut Screen) {
    for (name, value) in request.as_object().into_iter().flatten() {
        let value = match (name.as_str(), value.as_array()) {
            ("messages", Some(messages)) => words::count(messages.len(), "message"),
            ("tools", Some(tools)) => {
                tools.iter().map(|tool| text(&tool["function"]["name"])).collect::<Vec<_>>().join(", ")
            }
            _ => text(value),
        };
        screen.print(&Line::of(style::DIM, format!("  {name:15} ")).and(style::PLAIN, value));
    }
    for message in request["messages"].as_array().into_iter().flatten() {
        print_message(message, screen);
    }
}

/// Each line has a margin, so that no text can pass for another message.
fn print_message(message: &Value, screen: &mut Screen) {
    let call = message["tool_call_id"].as_str().map(|id| format!(" · {id}")).unwrap_or_default();
    screen.gap();
    screen.print(&Line::of(style::ACCENT.bold(), text(&message["role"])).and(style::DIM, call));
    let margin = Line::of(style::DIM, "│ ");
    for (name, value) in message.as_object().into_iter().flatten() {
        match (name.as_str(), value) {
            ("role" | "tool_call_id", _) | (_, Value::Null) => {}
            ("content", content) => {
                text(content).lines().for_each(|line| screen.print(&margin.clone().and(style::PLAIN, line)));
            }
            ("tool_calls", Value::Array(calls)) => {
                calls.iter().for_each(|call| screen.print(&tool_call(call)))
            }
            (name, value) => screen.print(&Line::of(style::DIM, format!("· {name}: {value}"))),
        }
    }
}

fn tool_call(call: &Value) -> Line {
    Line::of(style::ACCENT, "● ")
        .and(style::BOLD, text(&call["function"]["name"]))
        .and(style::PLAIN, format!(" {}", text(&call["function"]["arguments"])))
        .and(style::DIM, format!(" · {}", text(&call["id"])))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
