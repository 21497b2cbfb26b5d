//! The journal as rows, one an event.

use serde_json::{Value, json};
use sidekeep_protocol::methods::Gist;
use sidekeep_protocol::transcript::Tone;
use sidekeep_protocol::{Event, Fact, Sequence};
use sidekeep_view::gist::gist;

use super::{Line, Screen, clock, style};

/// This width fits the common types. The rare longer ones push their row out.
const TYPE_WIDTH: usize = 12;
/// This many characters are shown before a match.
const LEAD_IN: usize = 20;

pub struct Rows {
    digits: usize,
    /// The day of the last row.
    day: String,
    /// The text that is searched for, in lower case.
    wanted: Option<String>,
}

impl Rows {
    pub fn new(last: Sequence) -> Self {
        Self { digits: last.to_string().len().max(3), day: String::new(), wanted: None }
    }

    /// Where a row does not show `text`, the line that holds it follows.
    pub fn finding(self, text: Option<&str>) -> Self {
        Self { wanted: text.map(str::to_lowercase), ..self }
    }

    pub fn print(&mut self, event: &Event, screen: &mut Screen) {
        let width = screen.size().0;
        let row = self.lead(event, screen).then(summary(event)).clip(width);
        screen.print(&row);
        let Some(wanted) = &self.wanted else { return };
        if !row.render(false).to_lowercase().contains(wanted)
            && let Some(excerpt) = find(&payload(event), wanted)
        {
            screen.print(&self.margin().then(excerpt).clip(width));
        }
    }

    /// Prints the event's row, and under it all that the event says.
    pub fn print_whole(&mut self, event: &Event, screen: &mut Screen) {
        let (lead, gist) = (self.lead(event, screen), summary(event));
        let body = match event.fact() {
            Ok(Fact::UserInput(input)) => {
                let attached = input.attachments.iter().map(|attachment| fields(&json!(attachment)));
                [input.content + "\n"].into_iter().chain(attached).collect::<Vec<_>>().join("\n")
            }
            Ok(Fact::ToolResult(result)) => {
                result.error.into_iter().chain([result.output]).collect::<Vec<_>>().join("\n")
            }
            Ok(Fact::AgentAction(action)) => match action.text() {
                Some(text) => text.to_owned(),
                None => action.malformed.clone().unwrap_or_else(|| fields(&action.params)),
            },
            _ => fields(&payload(event)),
        };
        let row = lead.then(gist).clip(screen.size().0);
        screen.print(&row);
        if !row.render(false).ends_with(body.trim()) {
            let margin = self.margin();
            body.trim_end().lines().for_each(|line| screen.print(&margin.clone().and(style::PLAIN, line)));
        }
    }

    fn lead(&mut self, event: &Event, screen: &mut Screen) -> Line {
        let day = clock::day(event.timestamp);
        if day != self.day {
            screen.print(&Line::of(style::DIM, &day));
            self.day = day;
        }
        Line::of(style::ACCENT, format!("{:>1$}", event.sequence.0, self.digits)).and(
            style::DIM,
            format!("  {}  {:TYPE_WIDTH$}  ", clock::time_of_day(event.timestamp), event.event_type),
        )
    }

    fn margin(&self) -> Line {
        Line::of(style::DIM, format!("{:1$}  │ ", "", self.digits))
    }
}

fn summary(event: &Event) -> Line {
    let Gist { text, tone } = gist(event);
    Line::of(
        if tone == Some(Tone::Plain) { style::PLAIN } else { style::of_tone(tone.unwrap_or_default()) },
        text,
    )
}

fn payload(event: &Event) -> Value {
    serde_json::from_str(event.payload.get()).unwrap_or_default()
}

/// Gives a line for each field. Text of several lines is indented under its name.
fn fields(object: &Value) -> String {
    let field = |(name, value): (&String, &Value)| match value.as_str() {
        Some(text) if text.contains('\n') => {
            format!("{name}:\n  {}\n", text.trim_end().replace('\n', "\n  "))
        }
        Some(text) => format!("{name}: {text}\n"),
        None => format!("{name}: {value}\n"),
    };
    object.as_object().into_iter().flatten().map(field).collect()
}

fn find(value: &Value, wanted: &str) -> Option<Line> {
    match value {
        Value::String(text) => text.lines().find_map(|line| excerpt(line.trim(), wanted)),
        Value::Array(items) => items.iter().find_map(|item| find(item, wanted)),
        Value::Object(fields) => fields.values().find_map(|field| find(field, wanted)),
        _ => None,
    }
}

fn excerpt(line: &str, wanted: &str) -> Option<Line> {
    let lower = line.to_lowercase();
    let before = lower[..lower.find(wanted)?].chars().count();
    let start = line.char_indices().nth(before.saturating_sub(LEAD_IN)).map_or(0, |(start, _)| start);
    Some(
        Line::of(style::DIM, if start > 0 { "…" } else { "" })
            .then(Line::start_of(style::PLAIN, &line[start..])),
    )
}
