//! The transcript's tagged blocks. No text can forge a tag, and no cut can remove one.

use std::borrow::Cow;

const TAGS: [&str; 6] = ["transcript", "user", "agent", "subagent_report", "attachment", "language_sample"];
const OMITTED: &str = "\n[Content omitted]\n";
/// A block that would keep fewer characters than this is left out instead.
const LEAST: usize = 60;

#[derive(Clone, Debug)]
pub(super) struct Block {
    /// `None` stands for blocks that were left out.
    tag: Option<&'static str>,
    attributes: String,
    text: String,
}

impl Block {
    pub fn new(tag: &'static str, text: &str) -> Self {
        Self { tag: Some(tag), attributes: String::new(), text: escape_tags(text) }
    }

    fn gap() -> Self {
        Self { tag: None, attributes: String::new(), text: String::new() }
    }

    /// An empty value is left out.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        if !value.is_empty() {
            let value = value.replace('"', "&quot;").replace('<', "&lt;").replace('>', "&gt;");
            self.attributes += &format!(" {name}=\"{}\"", value.replace(char::is_control, " "));
        }
        self
    }

    fn around(&self, text: &str) -> String {
        match self.tag {
            Some(tag) => format!("<{tag}{}>{text}</{tag}>\n", self.attributes),
            None => OMITTED.trim_start().to_owned(),
        }
    }

    fn tags_length(&self) -> usize {
        self.around("").chars().count()
    }

    pub fn length(&self) -> usize {
        self.tags_length() + self.text.chars().count()
    }

    fn least_length(&self) -> usize {
        self.tags_length() + self.text.chars().take(LEAST).count()
    }
}

/// Escapes only what looks like one of our tags, so that code stays readable.
fn escape_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut escaped = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let name = piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let is_ours = |tag: &&str| name.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        escaped.extend([if TAGS.iter().any(is_ours) { "&lt;" } else { "<" }, piece]);
    }
    escaped
}

pub(super) fn length(blocks: &[Block]) -> usize {
    blocks.iter().map(Block::length).sum()
}

pub(super) fn write(blocks: &[Block]) -> String {
    blocks.iter().map(|block| block.around(&block.text)).collect()
}

/// Cuts the blocks to at most `room` characters. The longest texts are cut first, so a short comment outlasts a
/// long quote.
pub(super) fn fit(blocks: &[Block], room: usize) -> Vec<Block> {
    let mut blocks = both_ends(blocks, room);
    let mut left = room.saturating_sub(blocks.iter().map(Block::tags_length).sum());
    let mut shortest_first: Vec<_> = blocks.iter_mut().map(|block| &mut block.text).collect();
    shortest_first.sort_by_cached_key(|text| text.chars().count());
    let sharers = (1..=shortest_first.len()).rev();
    for (text, sharers) in shortest_first.into_iter().zip(sharers) {
        *text = excerpt(text, left / sharers).into_owned();
        left = left.saturating_sub(text.chars().count());
    }
    blocks
}

/// Leaves out blocks from the middle, until each of the others has room to say something.
fn both_ends(blocks: &[Block], room: usize) -> Vec<Block> {
    if blocks.iter().map(Block::least_length).sum::<usize>() <= room {
        return blocks.to_vec();
    }
    let (mut head, mut tail) = (0, blocks.len());
    let mut left = room.saturating_sub(Block::gap().length());
    while head < tail {
        let from_head = head <= blocks.len() - tail;
        let next = &blocks[if from_head { head } else { tail - 1 }];
        let Some(rest) = left.checked_sub(next.least_length()) else { break };
        left = rest;
        if from_head { head += 1 } else { tail -= 1 }
    }
    [&blocks[..head], &[Block::gap()], &blocks[tail..]].concat()
}

/// Gives both ends of `text`, in at most `limit` characters. The mark between them is never cut.
pub(super) fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    let kept = limit.saturating_sub(OMITTED.len());
    let head: usize = text.chars().take(kept - kept / 2).map(char::len_utf8).sum();
    let tail: usize = text.chars().rev().take(kept / 2).map(char::len_utf8).sum();
    [&text[..head], OMITTED, &text[text.len() - tail..]].concat().into()
}
