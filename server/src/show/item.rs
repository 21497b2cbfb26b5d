//! How each kind of item looks as lines of text.

use anstyle::Style;
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemKind, ItemStatus, Tone, Topic};

use super::blocks::{print_block, print_lines, print_quote};
use super::question::print_cautions;
use super::{Line, Screen, style};

const PROMPT_LINES: usize = 20;
const COMMAND_LINES: usize = 6;
const ERROR_LINES: usize = 6;
const QUOTE_LINES: usize = 3;
/// A brief or a report is worth more room than other quotes.
const REPORT_LINES: usize = 12;

pub fn print_prompt(prompt: &Item, screen: &mut Screen) {
    let text = prompt.body.first().map_or("", |block| &block.text);
    print_lines(Line::of(style::ACCENT.bold(), "› "), style::BOLD, text, PROMPT_LINES, screen);
    for shown in &prompt.attachments {
        let name = Line::start_of(style::DIM, &shown.headline);
        screen.print(&Line::of(style::ACCENT, "  + ").then(name).clip(screen.size().0));
        print_quote(shown.attachment.quote.as_deref().unwrap_or_default(), QUOTE_LINES, screen);
        if let Some(comment) = &shown.attachment.comment {
            print_lines(Line::of(style::PLAIN, "    "), style::BOLD, comment, PROMPT_LINES, screen);
        }
    }
}

pub fn print_step_headline(step: &Item, screen: &mut Screen) {
    let colour = if step.status.is_final() { style::of_tone(step.tone) } else { style::ACCENT };
    let lead = Line::of(colour, "● ").and(style::BOLD, &step.verb);
    let lead = lead.and(style::PLAIN, if step.subject.is_empty() { "" } else { " " });
    if step.topic == Topic::Command {
        print_lines(lead, style::PLAIN, &step.subject, COMMAND_LINES, screen);
    } else {
        let detail = if has_ending(step) { Line::default() } else { detail(step) };
        let room = screen.size().0.saturating_sub(detail.width()).max(20);
        screen.print(&lead.then(Line::start_of(style::PLAIN, &step.subject)).clip(room).then(detail));
    }
    print_cautions(&step.cautions, screen);
}

pub fn print_step_body(step: &Item, screen: &mut Screen) {
    let blocks = unfolded(step).filter(|block| block.kind != BlockKind::Error);
    blocks.for_each(|block| print_block(block, quote_lines(step), screen));
}

/// Says why a step went wrong, or how a command ended.
pub fn print_step_ending(step: &Item, screen: &mut Screen) {
    let error = unfolded(step).find(|block| block.kind == BlockKind::Error);
    let ending = error.map_or(&step.detail, |error| &error.text);
    if has_ending(step) && !ending.is_empty() {
        print_lines(Line::of(style::DIM, "  └ "), quiet_unless_amiss(step.tone), ending, ERROR_LINES, screen);
    }
}

/// Says how a question was closed, with any words that the person gave.
pub fn print_answer(question: &Item, screen: &mut Screen) {
    let mark = if question.status == ItemStatus::Done { "  ✓ " } else { "  ✗ " };
    let colour = style::of_tone(question.tone);
    let mut answer = Line::of(colour, mark).and(colour, &question.detail);
    for block in &question.body {
        answer = answer.and(colour, ": ").then(Line::start_of(style::PLAIN, &block.text));
    }
    screen.print(&answer);
}

/// Prints a note, or the end of a turn.
pub fn print_note(note: &Item, screen: &mut Screen) {
    if note.topic == Topic::Subsession {
        let title = Line::start_of(style::BOLD, &format!("{} {}", note.verb, note.subject));
        let headline = Line::of(style::of_tone(note.tone), "◇ ").then(title).then(detail(note));
        screen.print_beside(&Line::default(), &Line::of(style::PLAIN, "  "), &headline);
    } else {
        let colour = quiet_unless_amiss(note.tone);
        let lead = Line::of(colour, format!("{} ", mark(note)));
        print_lines(lead, colour, &note.headline(), PROMPT_LINES, screen);
    }
    print_cautions(&note.cautions, screen);
    unfolded(note).for_each(|block| print_block(block, quote_lines(note), screen));
}

pub fn unfolded(item: &Item) -> impl Iterator<Item = &Block> {
    item.body.iter().filter(|block| !block.folded)
}

/// The start of a prompt, for a row of its own.
pub fn prompt_start(prompt: &Item) -> Line {
    let attached = prompt.attachments.first().map_or("", |shown| &shown.headline);
    Line::start_of(style::PLAIN, prompt.body.first().map_or(attached, |block| &block.text))
}

/// Whether the step's detail goes under it. A command's headline is printed before it has one.
fn has_ending(step: &Item) -> bool {
    let went_wrong = step.status.is_final() && step.status != ItemStatus::Done;
    step.topic == Topic::Command || (went_wrong && step.linked_session.is_none())
}

fn detail(item: &Item) -> Line {
    let dot = if item.detail.is_empty() { "" } else { " · " };
    Line::of(style::DIM, dot).then(Line::start_of(style::DIM, &item.detail))
}

fn quote_lines(item: &Item) -> usize {
    if item.topic == Topic::Subsession { REPORT_LINES } else { QUOTE_LINES }
}

fn quiet_unless_amiss(tone: Tone) -> Style {
    if tone == Tone::Good { style::DIM } else { style::of_tone(tone) }
}

fn mark(note: &Item) -> char {
    match (note.kind, note.status, note.topic) {
        (ItemKind::Turn, ItemStatus::Done, _) if note.tone == Tone::Good => '✓',
        (ItemKind::Turn, ItemStatus::Failed, _) => '✗',
        (ItemKind::Turn, ..) | (.., Topic::Pause) => '■',
        (.., Topic::Background) => '&',
        (.., Topic::Branch) => '↪',
        (.., Topic::Change) => '±',
        (.., Topic::Checkpoint) => '◆',
        (.., Topic::Compaction) => '≡',
        (.., Topic::Error) => '!',
        (.., Topic::Fork) => '↳',
        (.., Topic::Resume) => '↻',
        (.., Topic::Revert) => '↶',
        (.., Topic::Setting) => '✎',
        _ => '·',
    }
}
