//! Sets Markdown as rows.
//!
//! Each row says where in the source it ends. So a text that is still growing can be set again from any row
//! on, at any width, and no word is lost or repeated, even if later text changes the meaning of earlier text.

mod code;
mod table;
mod text;

use std::collections::BTreeMap;
use std::ops::Range;

use anstyle::{Effects, Style};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

pub use self::code::Code;
use self::table::Table;
use self::text::Text;
use super::{Line, style};

/// Lists and quotes that lie deeper than this are indented no further.
const DEEPEST: usize = 10;
const NARROWEST: usize = 8;

pub struct Row {
    /// `None` is the gap between two blocks.
    pub line: Option<Line>,
    /// All of the source before this place is shown once this row is. Rows with one end belong together.
    pub end: usize,
}

pub struct Page<'a> {
    pub source: &'a str,
    /// The source before this place is on the screen already.
    pub shown: usize,
    pub width: usize,
    /// Without colour, the marks themselves are the only emphasis there is.
    pub has_colour: bool,
}

pub struct Setting {
    pub rows: Vec<Row>,
    /// No later text can change the source before this place, and the rest can be read without it.
    pub closed: usize,
}

impl Page<'_> {
    /// `code` keeps what is known of each block of code, by the place where it starts.
    pub fn set(&self, code: &mut BTreeMap<usize, Code>) -> Setting {
        let mut setter = Setter {
            page: self,
            code,
            setting: Setting { rows: Vec::new(), closed: 0 },
            text: Text::default(),
            styles: Vec::new(),
            margins: Vec::new(),
            numbers: Vec::new(),
            addresses: Vec::new(),
            table: None,
            block_of_code: None,
            depth: 0,
            read: 0,
            last_end: 0,
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        for (event, range) in Parser::new_ext(self.source, options).into_offset_iter() {
            setter.take(event, range);
        }
        setter.show_unread(self.source.len());
        setter.setting
    }
}

/// What stands before the rows of a list's item or of a quote.
struct Margin {
    first: Option<Line>,
    later: Line,
}

struct BlockOfCode {
    /// `None` if it is indented, and has no fences.
    language: Option<String>,
    /// Each line, with the place where it starts.
    lines: Vec<(usize, String)>,
    last_line_is_whole: bool,
}

struct Setter<'a> {
    page: &'a Page<'a>,
    code: &'a mut BTreeMap<usize, Code>,
    setting: Setting,
    /// The open paragraph, or the open cell of a table.
    text: Text,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list that has numbers.
    numbers: Vec<Option<u64>>,
    /// The address to show after each open link, if its text does not show it.
    addresses: Vec<Option<String>>,
    table: Option<Table>,
    block_of_code: Option<BlockOfCode>,
    depth: usize,
    /// The end of the last outermost block.
    read: usize,
    /// The end of the last text.
    last_end: usize,
}

impl Setter<'_> {
    fn take(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => {
                self.start(tag, range);
                self.depth += 1;
            }
            Event::End(tag) => {
                self.end(tag, range.clone());
                self.depth -= 1;
                if self.depth == 0 {
                    self.read = range.end;
                }
            }
            Event::Text(text) if self.block_of_code.is_some() => self.add_code(&text, range),
            Event::InlineHtml(tag)
                if matches!(&*tag, "<br>" | "<br/>" | "<br />") && self.table.is_some() =>
            {
                self.push(self.style(), "\n", range);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.push(self.style(), &text, range);
            }
            Event::Code(text) if self.page.has_colour => {
                let marks = range.len().saturating_sub(text.len()) / 2;
                self.push(
                    style::ACCENT.effects(self.style().get_effects()),
                    &text,
                    range.start + marks..range.end,
                );
            }
            // A model that breaks a line means it.
            Event::SoftBreak | Event::HardBreak => self.push(style::PLAIN, "\n", range),
            Event::TaskListMarker(true) => self.push(style::GOOD, "[x] ", range.start..range.end + 1),
            Event::TaskListMarker(false) => self.push(style::DIM, "[ ] ", range.start..range.end + 1),
            Event::Rule => {
                self.begin_block(range.start, false);
                self.add_whole(Line::of(style::DIM, "─".repeat(self.room().min(40))), range.start);
                self.read = if self.depth == 0 { range.end } else { self.read };
            }
            Event::Code(_) | Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {
                self.push_source(self.style(), range);
            }
        }
    }

    fn start(&mut self, tag: Tag, range: Range<usize>) {
        let written = &self.page.source[range.clone()];
        let start = range.end - written.trim_start().len();
        match tag {
            Tag::Emphasis => self.emphasise(Effects::ITALIC, 1, range),
            Tag::Strong => self.emphasise(Effects::BOLD, 2, range),
            Tag::Strikethrough => self.emphasise(Effects::STRIKETHROUGH, tildes(written), range),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let is_told = link_type != LinkType::Inline || written.starts_with(&format!("[{dest_url}]"));
                self.addresses.push((!is_told && !dest_url.is_empty()).then(|| dest_url.to_string()));
                self.styles.push(self.style().underline());
                self.last_end = range.start;
            }
            Tag::Heading { level, .. } => {
                self.begin_block(start, true);
                self.styles.push(if level == HeadingLevel::H1 {
                    style::BOLD.underline()
                } else {
                    style::BOLD
                });
                if !self.page.has_colour && written.starts_with('#') {
                    self.push(style::PLAIN, &format!("{} ", "#".repeat(level as usize)), range);
                }
            }
            Tag::BlockQuote(_) => {
                self.begin_block(start, false);
                self.margins.push(Margin { first: None, later: Line::of(style::DIM, "│ ") });
            }
            Tag::List(first_number) => {
                self.begin_block(start, false);
                self.numbers.push(first_number);
            }
            Tag::Item => {
                self.begin_block(start, false);
                let number = self.numbers.last_mut().and_then(Option::as_mut);
                let number = number.map(|number| std::mem::replace(number, *number + 1));
                let marker =
                    Line::of(style::PLAIN, number.map_or("• ".to_owned(), |number| format!("{number}. ")));
                let later = Line::of(style::PLAIN, " ".repeat(marker.width()));
                self.margins.push(Margin { first: (start >= self.page.shown).then_some(marker), later });
            }
            Tag::CodeBlock(kind) => {
                self.begin_block(start, false);
                let language = match kind {
                    CodeBlockKind::Fenced(label) => {
                        self.add_whole(Line::of(style::DIM, format!("╭─ {label}").trim_end()), start);
                        label.split([' ', ',', ':']).next().map(str::to_owned)
                    }
                    CodeBlockKind::Indented => None,
                };
                self.block_of_code =
                    Some(BlockOfCode { language, lines: Vec::new(), last_line_is_whole: true });
            }
            Tag::Table(alignments) => {
                self.begin_block(start, true);
                self.table = Some(Table { alignments, rows: Vec::new() });
            }
            Tag::TableHead | Tag::TableRow => {
                self.styles.push(if tag == Tag::TableHead { style::BOLD } else { style::PLAIN });
                self.table.iter_mut().for_each(|table| table.rows.push(Vec::new()));
            }
            Tag::TableCell => {}
            _ => self.begin_block(start, false),
        }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        let written = &self.page.source[range.clone()];
        match tag {
            TagEnd::Emphasis => self.end_emphasis(1, range),
            TagEnd::Strong => self.end_emphasis(2, range),
            TagEnd::Strikethrough => self.end_emphasis(tildes(written), range),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                if let Some(address) = self.addresses.pop().flatten() {
                    self.push(style::DIM, &format!(" ({address})"), self.last_end..range.end);
                }
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_text();
            }
            TagEnd::BlockQuote(_) => {
                self.end_text();
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.numbers.pop()),
            TagEnd::Item => {
                // An item with no text of its own may be one that the parser took for a link's definition.
                if self.last_end <= range.start {
                    let marker = written.trim_start().split(char::is_whitespace).next().unwrap_or_default();
                    let rest = written.trim_start()[marker.len()..].trim_start();
                    self.push(style::PLAIN, rest.trim_end(), range.end - rest.len()..range.end);
                }
                self.end_text();
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.add_whole(Line::default(), range.end - written.trim_start().len());
                }
                self.margins.pop();
            }
            TagEnd::CodeBlock => self.end_code(range),
            TagEnd::Table => {
                let table = self.table.take().filter(|_| range.end > self.page.shown);
                for line in table.map(|table| table.lines(self.room())).unwrap_or_default() {
                    self.add(line, range.end);
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => drop(self.styles.pop()),
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.text);
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            _ => self.end_text(),
        }
    }

    fn begin_block(&mut self, start: usize, stands_apart: bool) {
        self.end_text();
        let source = self.page.source;
        let line_start = source[..start].rfind('\n').map_or(0, |end| end + 1);
        if self.depth == 0 {
            self.show_unread(line_start);
            if source[start..].contains('\n') {
                self.setting.closed = line_start;
            }
        }
        self.add_gap(line_start, stands_apart && self.depth == 0);
    }

    /// Blocks are set apart where their writer left a line empty.
    fn add_gap(&mut self, line_start: usize, is_wanted_anyway: bool) {
        let above = self.page.source[..line_start].lines().next_back();
        let is_empty = |line: &str| line.chars().all(|c| c == '>' || c.is_whitespace());
        let is_wanted = is_wanted_anyway || above.is_some_and(is_empty);
        let is_there = self.setting.rows.last().is_some_and(|row| row.line.is_none());
        if is_wanted && !is_there && line_start >= self.page.shown {
            self.setting.rows.push(Row { line: None, end: line_start });
        }
    }

    /// The parser keeps the definitions of links to itself, and a reader needs them.
    fn show_unread(&mut self, end: usize) {
        let unread = self.page.source.get(self.read..end).unwrap_or_default();
        if !unread.trim().is_empty() {
            let start = end - unread.trim_start().len();
            self.add_gap(self.page.source[..start].rfind('\n').map_or(0, |end| end + 1), false);
            self.push(style::PLAIN, unread.trim(), start..end);
            self.end_text();
        }
    }

    fn emphasise(&mut self, effect: Effects, marks: usize, range: Range<usize>) {
        if self.is_emphasis(marks, &range) {
            self.styles.push(self.style() | effect);
        } else {
            self.styles.push(self.style());
            self.push_source(self.style(), range.start..range.start + marks);
        }
    }

    fn end_emphasis(&mut self, marks: usize, range: Range<usize>) {
        self.styles.pop();
        if !self.is_emphasis(marks, &range) {
            self.push_source(self.style(), range.end - marks..range.end);
        }
        self.last_end = range.end;
    }

    /// Marks that belong to code, as in `__init__`, `a*b*c` and `src/**/*.rs`, must stay on the screen.
    fn is_emphasis(&self, marks: usize, range: &Range<usize>) -> bool {
        let (before, written) = (&self.page.source[..range.start], &self.page.source[range.clone()]);
        let is_within_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
        let is_a_name = written.starts_with("__") && !written.contains(' ');
        let is_a_lone_tilde = written.starts_with('~') && marks == 1;
        self.page.has_colour && !is_within_a_word && !is_a_name && !is_a_lone_tilde
    }

    fn add_code(&mut self, text: &str, range: Range<usize>) {
        self.last_end = range.end;
        let Some(block) = &mut self.block_of_code else { return };
        let mut start = range.start;
        for piece in text.split_inclusive('\n') {
            let content = piece.strip_suffix('\n').unwrap_or(piece);
            match block.lines.last_mut().filter(|_| !block.last_line_is_whole) {
                Some((_, line)) => line.push_str(content),
                None => block.lines.push((start, content.to_owned())),
            }
            block.last_line_is_whole = piece.ends_with('\n');
            start += piece.len();
        }
    }

    /// Code is left for the terminal to wrap, so that it can be copied whole.
    fn end_code(&mut self, range: Range<usize>) {
        let Some(BlockOfCode { language, lines, last_line_is_whole }) = self.block_of_code.take() else {
            return;
        };
        let shown = self.page.shown;
        for (number, (start, text)) in lines.iter().enumerate().filter(|(_, (start, _))| *start >= shown) {
            let is_whole = last_line_is_whole || number + 1 < lines.len();
            let line = match &language {
                Some(language) if is_whole && self.page.has_colour => {
                    let code = self.code.entry(range.start).or_insert_with(|| Code::new(language));
                    code.colour_last(&lines[..=number])
                }
                Some(_) => Line::of(style::PLAIN, text),
                None => Line::of(style::PLAIN, "    ").and(style::PLAIN, text),
            };
            self.add(line, start + 1);
        }
        if language.is_some() && range.end > shown {
            self.add(Line::of(style::DIM, "╰─"), range.end);
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn push(&mut self, style: Style, text: &str, range: Range<usize>) {
        self.last_end = range.end;
        // A table is shown whole or not at all.
        self.text.push(style, text, range, if self.table.is_some() { 0 } else { self.page.shown });
    }

    fn push_source(&mut self, style: Style, range: Range<usize>) {
        let source = self.page.source;
        self.push(style, source.get(range.clone()).unwrap_or_default(), range);
    }

    fn end_text(&mut self) {
        for (line, end) in std::mem::take(&mut self.text).wrap(self.room(), true) {
            self.add(line, end);
        }
    }

    fn room(&self) -> usize {
        let margin: usize = self.margins.iter().take(DEEPEST).map(|margin| margin.later.width()).sum();
        self.page.width.saturating_sub(margin).max(NARROWEST)
    }

    /// Adds a row that stands for the source at `start`, unless that has been shown.
    fn add_whole(&mut self, line: Line, start: usize) {
        if start >= self.page.shown {
            self.add(line, start + 1);
        }
    }

    fn add(&mut self, line: Line, end: usize) {
        let margins = self.margins.iter_mut().take(DEEPEST);
        let lead = margins.fold(Line::default(), |lead, margin| {
            lead.then(margin.first.take().unwrap_or_else(|| margin.later.clone()))
        });
        self.margins.iter_mut().skip(DEEPEST).for_each(|margin| margin.first = None);
        self.setting.rows.push(Row { line: Some(lead.then(line)), end });
    }
}

fn tildes(written: &str) -> usize {
    if written.starts_with("~~") { 2 } else { 1 }
}
