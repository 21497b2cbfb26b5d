//! Some servers leave a model's reasoning at the start of its text, between `<think>` and `</think>`.

const OPENING: &str = "<think>";
const CLOSING: &str = "</think>";

/// Splits text that arrives in pieces. A piece may end in the middle of a tag.
#[derive(Default)]
pub(super) struct ThinkTags {
    stage: Stage,
    /// What may still turn out to be part of a tag.
    held: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Start,
    Thinking,
    /// The blank lines after the closing tag are no part of the answer.
    AfterThinking,
    Answering,
}

impl ThinkTags {
    /// Returns the reasoning and the text that this piece settles.
    pub fn split(&mut self, piece: &str) -> (String, String) {
        self.held.push_str(piece);
        if self.stage == Stage::Start {
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPENING) {
                self.held = rest.to_owned();
                self.stage = Stage::Thinking;
            } else if !OPENING.starts_with(start) {
                self.stage = Stage::Answering;
            }
        }
        let reasoning = if self.stage == Stage::Thinking { self.take_reasoning() } else { String::new() };
        if self.stage == Stage::AfterThinking {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.stage = Stage::Answering;
            }
        }
        let text =
            if self.stage == Stage::Answering { std::mem::take(&mut self.held) } else { String::new() };
        (reasoning, text)
    }

    /// The text that was held back because the reply ended in what could have become the opening tag.
    pub fn finish(self) -> String {
        if self.stage == Stage::Start { self.held } else { String::new() }
    }

    fn take_reasoning(&mut self) -> String {
        if let Some((reasoning, rest)) = self.held.split_once(CLOSING) {
            let reasoning = reasoning.to_owned();
            self.held = rest.to_owned();
            self.stage = Stage::AfterThinking;
            return reasoning;
        }
        let partial_tag = self.held.rfind('<').filter(|start| CLOSING.starts_with(&self.held[*start..]));
        self.held.drain(..partial_tag.unwrap_or(self.held.len())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_split_the_same_wherever_its_pieces_end() {
        let cases = [
            ("\n<think>a < b, é</th</think>\n\nYes <think>", ("a < b, é</th", "Yes <think>")),
            ("<think>never closed", ("never closed", "")),
            (" <thin air", ("", " <thin air")),
            ("<thi", ("", "<thi")),
            ("Use <think>x</think>", ("", "Use <think>x</think>")),
        ];
        for (whole, expected) in cases {
            let halves = whole.char_indices().map(|(at, _)| vec![&whole[..at], &whole[at..]]);
            for pieces in halves.chain([whole.split_inclusive(|_| true).collect()]) {
                let mut tags = ThinkTags::default();
                let (reasoning, mut text): (String, String) =
                    pieces.iter().map(|piece| tags.split(piece)).unzip();
                text += &tags.finish();
                assert_eq!((reasoning.as_str(), text.as_str()), expected, "{pieces:?}");
            }
        }
    }
}
