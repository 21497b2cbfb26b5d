//! Numbers, times and reports as people read them, in items and wherever else a front shows them.

use std::time::Duration;

pub use sidekeep_domain::first_few;
use sidekeep_protocol::facts::NodeStatus;
use sidekeep_protocol::facts::{
    Attachment, Compacted, CompactionCause, NodeSpawned, Report, Reverted, UserInput,
};
use sidekeep_protocol::methods::ModelDetails;
use sidekeep_protocol::methods::NodeView;
use sidekeep_protocol::transcript::{Action, Item, Topic};
use sidekeep_protocol::{SessionId, Status, Timestamp, TokenTotals, WindowUse};

/// The characters of a first line that are kept.
const LINE_CHARACTERS: usize = 200;
/// The characters of a prompt that a sentence quotes.
const QUOTED_CHARACTERS: usize = 60;

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Joins the parts that are there, with a dot between each two.
pub fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

pub fn first_line(text: &str) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default().trim_end();
    match line.char_indices().nth(LINE_CHARACTERS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

/// Makes one of the service's messages stand alone. A first word that may be a name, such as a path or a
/// setting, keeps its case.
pub fn sentence(message: &str) -> String {
    let first_word = message.split(' ').next().unwrap_or_default();
    let mut sentence = message.to_owned();
    if first_word.bytes().all(|byte| byte.is_ascii_lowercase())
        && let Some(initial) = sentence.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    sentence
}

pub fn attachment(attachment: &Attachment) -> String {
    let lines = attachment
        .lines
        .map(|lines| format!("({} {lines})", if lines.start == lines.end { "line" } else { "lines" }));
    let parts = [Some(attachment.kind.name().replace('_', " ")), Some(attachment.title()), lines];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What a revert takes back.
pub fn reverted(conversation: bool, files: usize, git: bool) -> String {
    let files = (files > 0 || !(conversation || git)).then(|| count(files, "file"));
    let parts =
        [conversation.then(|| "the conversation".to_owned()), files, git.then(|| "git's folder".to_owned())];
    let mut parts: Vec<_> = parts.into_iter().flatten().collect();
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

/// What a revert took back, and to which `place`.
pub fn reversal(revert: &Reverted, place: &str) -> String {
    if let Some(hunk) = &revert.hunk {
        return format!("a hunk of {}", first_line(&hunk.path));
    }
    let files = revert.files.len().saturating_add(revert.more_files);
    match &revert.rejected[..] {
        [] => format!("{} to {place}", reverted(revert.conversation, files, !revert.git.is_empty())),
        [only] if files <= 1 => format!("changes in {}", first_line(&only.path)),
        _ => format!("changes in {}", count(files, "file")),
    }
}

/// Names the point before a prompt in a sentence, after "to" or "at".
pub fn before_prompt(input: &UserInput) -> String {
    let attached = input.attachments.first().filter(|_| input.content.trim().is_empty()).map(attachment);
    format!("before {}", quoted(attached.as_ref().unwrap_or(&input.content)))
}

/// What a checkpoint that a person made is known by.
pub enum CheckpointName {
    Label(String),
    /// Those without a label are counted from 1, so that a later one does not take over the name.
    Number(usize),
}

impl CheckpointName {
    /// It stands in a sentence, after "to" or "at".
    pub fn place(&self) -> String {
        match self {
            Self::Label(label) => format!("the checkpoint {}", quoted(label)),
            Self::Number(_) => self.typed(),
        }
    }

    /// What a person types for it.
    pub fn typed(&self) -> String {
        match self {
            Self::Label(label) => label.clone(),
            Self::Number(number) => format!("checkpoint {number}"),
        }
    }
}

/// Whether a command line can hold the text as a point, which must not pass for a flag or an event's number.
pub fn can_name_a_point(text: &str) -> bool {
    let is_one_short_line = !text.is_empty() && first_line(text) == text && !text.ends_with('…');
    let is_taken_for_more = text.starts_with('-') || text.contains(" --") || text.parse::<u64>().is_ok();
    is_one_short_line && !is_taken_for_more && !text.contains(char::is_control)
}

/// An item's action for a person to read and type. A button's command names its point by a number, and this by words.
pub fn hint(item: &Item, action: &Action) -> String {
    let label = &item.subject;
    let command = match item.revert_point.as_ref().map(|point| (point.topic, &point.label)) {
        // These words stay on show after a later revert, which the command would then take back.
        Some((Topic::Revert, _)) => return "Undo the last revert: /unrevert".to_owned(),
        // A colon sets a label off, and a number has none.
        Some((Topic::Checkpoint, name)) if !name.contains(':') => format!("/revert {}", name.to_lowercase()),
        Some((Topic::Checkpoint, _)) if can_name_a_point(label) => format!("/revert {label}"),
        _ => action.command.clone(),
    };
    format!("{}: {command}", action.label)
}

/// The start of a prompt or a label, short enough for the middle of a sentence.
pub fn quoted(text: &str) -> String {
    let line = first_line(text);
    match line.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("\"{}…\"", line[..end].trim_end()),
        None => format!("\"{line}\""),
    }
}

pub fn title(title: &str) -> String {
    if title.is_empty() { "untitled".to_owned() } else { first_line(title) }
}

pub fn window_percent(window: WindowUse) -> String {
    format!("{}% of context", window.percent)
}

/// How much there is to review.
pub fn unreviewed(hunks: usize, files: usize) -> String {
    match files {
        0 => "Nothing to review".to_owned(),
        _ => format!("{} in {}", count(hunks, "change"), count(files, "file")),
    }
}

pub fn tokens(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

/// Cache hits are named only where there were some, and the cost only where it is known.
pub fn usage(totals: TokenTotals) -> String {
    let cached = match totals.cached_tokens {
        0 => String::new(),
        cached => format!(" ({} cached)", tokens(cached)),
    };
    let cost = totals.cost.map(|cost| format!(" · {}", dollars(cost))).unwrap_or_default();
    format!("{} tokens in{cached}, {} out{cost}", tokens(totals.input_tokens), tokens(totals.output_tokens))
}

/// A turn with a cheap model costs less than a cent, and is not free.
pub fn dollars(cost: f64) -> String {
    match cost {
        ..=0.0 | 0.1.. => format!("${cost:.2}"),
        ..0.0001 => "under $0.0001".to_owned(),
        _ => format!("${cost:.4}"),
    }
}

pub fn elapsed(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn ago(then: Timestamp, now: Timestamp) -> String {
    match now.since(then).as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Idle => "idle",
        Status::Running => "running",
        Status::Waiting => "waiting",
        Status::Interrupted => "interrupted",
    }
}

pub fn node_status(status: NodeStatus, is_held: bool) -> &'static str {
    if is_held { "held" } else { status.name() }
}

/// What a subsession has used, and how it is linked to others, each of which has a `name`.
pub fn node_facts(node: &NodeView, name: impl Fn(&SessionId) -> String) -> String {
    let cap = tokens(node.token_cap);
    let used = match node.tokens_used {
        Some(used) => format!("{} of {cap} tokens", tokens(used)),
        None => format!("cap {cap} tokens"),
    };
    joined([
        Some(used),
        node.usage.cost.map(dollars),
        node.continues.as_ref().map(|old| format!("continues {}", name(old))),
        node.successor.as_ref().map(|new| format!("continued by {}", name(new))),
        node.checkpoint.as_ref().map(|checkpoint| format!("◆ {}", checkpoint.phase)),
    ])
}

/// A model's window and price, as far as they are known.
pub fn model(details: &ModelDetails) -> String {
    let window = details.context_window.map(|window| format!("{} tokens", tokens(window)));
    let rounded = |dollars: f64| (dollars * 1000.0).round() / 1000.0;
    let price =
        details.price.map(|price| format!("${} in, ${} out", rounded(price.input), rounded(price.output)));
    joined([window, price])
}

/// What a person can do about a window that a local server chose.
pub const HOW_TO_RAISE_A_WINDOW: &str = "Older steps will be summarised often. To give it more room, set OLLAMA_CONTEXT_LENGTH \
    for Ollama, --ctx-size for llama.cpp, or the context length in LM Studio.";

/// What a compaction did, and why.
pub fn compaction(compacted: &Compacted) -> String {
    let done = match &compacted.summary {
        Some(summary) if summary.text.is_empty() => {
            "dropped older steps, of which the model gave no summary".to_owned()
        }
        Some(_) => "summarised older steps".to_owned(),
        None if compacted.trimmed.is_empty() => "found nothing to leave out".to_owned(),
        None => format!("left out {}", count(compacted.trimmed.len(), "old tool output")),
    };
    match compacted.cause {
        CompactionCause::Request => done,
        CompactionCause::Usage | CompactionCause::Estimate => format!("{done}, as the window was filling"),
        CompactionCause::Overflow => format!("{done}, as a request was too long"),
    }
}

/// A subsession's role and limits.
pub fn terms(NodeSpawned { brief, grant, .. }: &NodeSpawned) -> String {
    let list = |name, items: &[String]| (!items.is_empty()).then(|| format!("{name} {}", first_few(items)));
    joined([
        Some(brief.role.to_string()),
        Some(format!("cap {} tokens", tokens(brief.token_cap))),
        list("scope", &brief.scope),
        list("verify", &brief.verify),
        brief.continues.as_ref().map(|_| "a successor".to_owned()),
        list("granted", grant),
    ])
}

/// All that a report says, as lines of text.
pub fn report(report: &Report) -> String {
    let sections = report.sections.iter().map(|(name, text)| format!("{name}: {text}"));
    let blockers = report.blockers.iter().map(|blocker| format!("blocker: {blocker}"));
    [report.summary.clone()].into_iter().chain(sections).chain(blockers).collect::<Vec<_>>().join("\n")
}
