//! Remembers the order of a reply's parts, so that its reasoning goes back exactly where it stood.
//!
//! The journal has the text and the calls already, so the layout only points at them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sidekeep_domain::Call;
use sidekeep_protocol::Digest;
use sidekeep_protocol::facts::Opaque;

/// A layout's name among a reply's opaque fields. They differ because a provider's `api` can be changed.
pub(crate) const ANTHROPIC: &str = "anthropic";
pub(crate) const OPENAI_RESPONSES: &str = "openai-responses";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The prompt that the reply answered, where its blocks hold only after that prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Digest>,
    pub slots: Vec<Slot>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Slot {
    Text {
        range: Range<usize>,
        #[serde(default, skip_serializing_if = "Opaque::is_empty")]
        fields: Opaque,
    },
    /// The next call.
    Call(Opaque),
    Block(Opaque),
}

pub(crate) enum Piece<'a> {
    /// The text is never blank.
    Text(&'a str, Opaque),
    Call(&'a Call, Opaque),
    Block(Opaque),
}

impl Layout {
    /// Returns the layout as an opaque field, or no field where the text and the calls say it all.
    pub fn store(self, name: &str) -> Opaque {
        let says_more = |slot: &Slot| match slot {
            Slot::Text { fields, .. } | Slot::Call(fields) | Slot::Block(fields) => !fields.is_empty(),
        };
        let stored = self.slots.iter().any(says_more).then(|| (name.to_owned(), serde_json::json!(self)));
        stored.into_iter().collect()
    }

    pub fn load(opaque: &Opaque, name: &str) -> Option<Self> {
        Self::deserialize(opaque.get(name)?).ok()
    }

    /// All the text and every call come out once, even if they are no longer what the layout was made for.
    pub fn arrange<'a>(self, text: &'a str, calls: &'a [Call]) -> Vec<Piece<'a>> {
        let is_cut_up = self.fits(text);
        let (mut whole_text, mut calls) = ((!is_cut_up).then_some(text), calls.iter());
        let mut pieces = Vec::new();
        for slot in self.slots {
            match slot {
                Slot::Block(fields) => pieces.push(Piece::Block(fields)),
                Slot::Text { range, fields } if is_cut_up => pieces.push(Piece::Text(&text[range], fields)),
                Slot::Text { fields, .. } => {
                    pieces.extend(whole_text.take().map(|text| Piece::Text(text, fields)))
                }
                Slot::Call(fields) => pieces.extend(calls.next().map(|call| Piece::Call(call, fields))),
            }
        }
        pieces.extend(whole_text.map(|text| Piece::Text(text, Opaque::new())));
        pieces.extend(calls.map(|call| Piece::Call(call, Opaque::new())));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text, _) if text.trim().is_empty()));
        // Both providers refuse reasoning that nothing follows, as when the output limit cut a reply.
        while pieces.pop_if(|piece| matches!(piece, Piece::Block(_))).is_some() {}
        pieces
    }

    fn fits(&self, text: &str) -> bool {
        let mut ranges = self.slots.iter().filter_map(|slot| match slot {
            Slot::Text { range, .. } => Some(range),
            _ => None,
        });
        ranges.clone().map(|range| range.end).max() == Some(text.len())
            && ranges.all(|range| text.get(range.clone()).is_some())
    }
}
