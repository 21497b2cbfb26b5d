//! Sorts fragments of tool calls into calls.
//!
//! OpenAI gives every fragment its call's index. Gemini gives none, Ollama has given every call index 0, and
//! others repeat, blank or change the id and the name. So no one field can be trusted to tell calls apart.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use sidekeep_domain::ProposedCall;

use super::opaque;
use crate::failure::Failure;
use crate::parts::{object, take};
use crate::{limits, measure};

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    call: ProposedCall,
}

struct Fragment {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    rest: Map<String, Value>,
}

impl Calls {
    /// Returns about how many bytes the calls grew by.
    pub fn add(&mut self, fields: Map<String, Value>) -> Result<usize, Failure> {
        let fragment = Fragment::new(fields);
        let position = match self.owner(&fragment) {
            Some(position) => position,
            None if fragment.is_blank() => return Ok(0),
            None if self.0.len() == limits::CALLS => {
                return Err(Failure::TooLarge(format!(
                    "more than {} tool calls in one reply",
                    limits::CALLS
                )));
            }
            None => {
                self.0.push(Partial { index: fragment.index, ..Partial::default() });
                self.0.len() - 1
            }
        };
        self.0[position].extend(fragment)
    }

    /// Whether some call's arguments stop in the middle.
    pub fn any_unfinished(&self) -> bool {
        let stops = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
        self.0.iter().map(|partial| partial.call.arguments.trim()).any(|text| !text.is_empty() && stops(text))
    }

    pub fn finish(self) -> Vec<ProposedCall> {
        self.0.into_iter().map(|partial| partial.call).collect()
    }

    /// The call that a fragment continues, if it does not begin one.
    fn owner(&self, fragment: &Fragment) -> Option<usize> {
        let placed = |partial: &Partial| fragment.index.is_none() || partial.index == fragment.index;
        let named = |partial: &Partial| !fragment.id.is_empty() && partial.call.id == fragment.id;
        let position = (self.0.iter().rposition(|partial| placed(partial) && named(partial)))
            .or_else(|| self.0.iter().rposition(placed))?;
        (!self.0[position].is_ended_by(fragment)).then_some(position)
    }
}

impl Partial {
    fn is_ended_by(&self, next: &Fragment) -> bool {
        let call = &self.call;
        let both_named = !call.name.is_empty() && !next.name.is_empty();
        let opens = next.arguments.trim_start().starts_with('{');
        if !call.id.is_empty() && !next.id.is_empty() && call.id != next.id {
            next.index.is_none() || both_named || self.is_complete()
        } else if next.index.is_none() && next.id.is_empty() {
            both_named && (call.name != next.name || self.is_complete())
        } else {
            both_named && opens && self.is_complete() && !self.is_repeated_by(next)
        }
    }

    /// Some servers send the whole call once more at the end, or `{}` before or after the real arguments.
    fn is_repeated_by(&self, next: &Fragment) -> bool {
        let call = &self.call;
        let same = !next.id.is_empty() && call.arguments == next.arguments;
        (next.name.is_empty() || call.name == next.name)
            && (same || call.arguments == "{}" || next.arguments == "{}")
    }

    fn is_complete(&self) -> bool {
        let arguments = &self.call.arguments;
        arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
    }

    fn extend(&mut self, fragment: Fragment) -> Result<usize, Failure> {
        let before = self.size();
        if !(self.is_repeated_by(&fragment) && self.is_complete()) {
            self.call.arguments.push_str(&fragment.arguments);
        } else if self.call.arguments == "{}" && !fragment.arguments.trim().is_empty() {
            self.call.arguments = fragment.arguments;
        }
        if self.call.id.is_empty() {
            self.call.id = fragment.id;
        }
        // A name comes whole, again and again, or in pieces.
        if fragment.name.starts_with(&self.call.name) {
            self.call.name = fragment.name;
        } else {
            self.call.name.push_str(&fragment.name);
        }
        let mut added = self.size().saturating_sub(before);
        for (name, piece) in fragment.rest {
            added += opaque::gather(&mut self.call.opaque, name, piece)?;
        }
        Ok(added)
    }

    fn size(&self) -> usize {
        self.call.id.len() + self.call.name.len() + self.call.arguments.len()
    }
}

impl Fragment {
    fn new(mut rest: Map<String, Value>) -> Self {
        let [index, function, _] =
            ["index", "function", "type"].map(|name| rest.shift_remove(name).unwrap_or_default());
        let (id, mut function) = (take(&mut rest, "id"), object(function));
        let [name, arguments] = ["name", "arguments"].map(|name| take(&mut function, name));
        Self { index: index.as_u64(), id, name, arguments, rest }
    }

    fn is_blank(&self) -> bool {
        [&self.id, &self.name, &self.arguments].iter().all(|text| text.is_empty())
            && self.rest.values().all(measure::is_empty)
    }
}
