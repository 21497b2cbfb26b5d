//! Sets a model's Markdown as it arrives, a line at a time.

use super::{Line, Screen, style};

/// The open line is let go of after this many rows, even within a mark, a word or a line of code.
const MOST_OPEN_ROWS: usize = 8;

#[derive(Default)]
pub struct Prose {
    /// The part of the last line that later text could still change.
    open: String,
    /// The last row of a long line whose earlier rows are shown already, and what stands before it.
    begun: Option<(String, Line)>,
    /// The mark that began the code block that we are in.
    fence: Option<String>,
}

impl Prose {
    pub fn push(&mut self, text: &str, screen: &mut Screen) {
        self.open.push_str(text);
        if !screen.is_live() {
            // A carriage return waits, since the next piece may make a line end of it.
            let ready = self.open.strip_suffix('\r').unwrap_or(&self.open).len();
            return screen.stream(self.open.drain(..ready).as_str());
        }
        let whole = self.open.rfind('\n').map_or(0, |end| end + 1);
        for line in self.open.drain(..whole).collect::<String>().lines() {
            self.print(line, screen);
        }
        self.print_full_rows(screen);
        screen.touch();
    }

    pub fn finish(mut self, screen: &mut Screen) {
        let last = std::mem::take(&mut self.open);
        if !screen.is_live() {
            screen.stream(&last);
        } else if !last.is_empty() || self.begun.is_some() {
            self.print(&last, screen);
        }
    }

    /// The open line, as live rows.
    pub fn rows(&self, screen: &Screen) -> Vec<Line> {
        if self.open.is_empty() && self.begun.is_none() {
            return Vec::new();
        }
        self.set(self.open.trim_end_matches('\r'), screen).into_iter().map(join).collect()
    }

    /// Keeps the live rows few, so that a long paragraph can be scrolled while it grows.
    fn print_full_rows(&mut self, screen: &mut Screen) {
        let (text, width) = (self.open.trim_end_matches('\r'), screen.size().0);
        let words = &text[..text.rfind(' ').map_or(0, |space| space + 1)];
        let is_paired = |mark| words.matches(mark).count().is_multiple_of(2);
        let end = if self.fence.is_none() && words.len() > 2 * width && is_paired("`") && is_paired("**") {
            words.len()
        } else if text.len() > MOST_OPEN_ROWS * width {
            text.len()
        } else {
            return;
        };
        let mut rows = self.set(&text[..end], screen);
        self.open.drain(..end);
        self.begun = rows.pop();
        rows.into_iter().for_each(|row| screen.print(&join(row)));
    }

    fn print(&mut self, text: &str, screen: &mut Screen) {
        let whole = self.begun.is_none();
        match &self.fence {
            // Code is left for the terminal to wrap, so that it can be copied whole.
            Some(mark) if whole && !closes(text, mark) => return screen.print(&Line::of(style::PLAIN, text)),
            _ if whole && text.trim().is_empty() => return screen.gap(),
            _ => self.set(text, screen).into_iter().for_each(|row| screen.print(&join(row))),
        }
        if self.begun.take().is_none() {
            self.fence = self.fence.is_none().then(|| fence_mark(text)).flatten();
        }
    }

    /// Rows, each with its list marker or indentation.
    fn set(&self, text: &str, screen: &Screen) -> Vec<(String, Line)> {
        let width = screen.size().0;
        // Without colour, the marks themselves are the only emphasis there is.
        let marked = screen.has_colour() && self.fence.is_none();
        let styled = |text| if marked { emphasise(text) } else { Line::of(style::PLAIN, text) };
        let (mut lead, body) = match (&self.begun, &self.fence) {
            (Some((lead, row)), _) => (lead.clone(), row.clone().then(styled(text))),
            (None, Some(mark)) if !closes(text, mark) => (String::new(), styled(text)),
            (None, None) if fence_mark(text).is_none() => {
                let (marker, body) = text.split_at(list_marker(text).min(width / 2));
                (marker.to_owned(), styled(body))
            }
            _ => (String::new(), Line::of(style::DIM, text)),
        };
        let indent = " ".repeat(lead.len());
        let rows = body.wrap(width.saturating_sub(indent.len())).into_iter();
        rows.map(|row| (std::mem::replace(&mut lead, indent.clone()), row)).collect()
    }
}

fn join((lead, row): (String, Line)) -> Line {
    Line::of(style::PLAIN, lead).then(row)
}

fn fence_mark(text: &str) -> Option<String> {
    let text = text.trim_start();
    let sign = text.chars().next().filter(|sign| matches!(sign, '`' | '~'))?;
    let rest = text.trim_start_matches(sign);
    Some(text[..text.len() - rest.len()].to_owned()).filter(|mark| mark.len() >= 3 && !rest.contains('`'))
}

fn closes(text: &str, mark: &str) -> bool {
    fence_mark(text).is_some_and(|found| found.starts_with(mark) && found == text.trim())
}

/// The length of the indentation and of any `- ` or `1. `, all of which is ASCII.
fn list_marker(text: &str) -> usize {
    let body = text.trim_start_matches(' ');
    let numbered = body.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
    text.len()
        - ["- ", "* "].iter().find_map(|mark| body.strip_prefix(mark)).or(numbered).unwrap_or(body).len()
}

/// Headings, `code` and **strong** text. A mark with no partner is only text.
fn emphasise(text: &str) -> Line {
    let heading = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
    let (mut line, mut rest, mut strong) = (Line::default(), text, false);
    loop {
        let style = if heading || strong { style::BOLD } else { style::PLAIN };
        let Some(at) = rest.find(['`', '*']) else { return line.and(style, rest) };
        (line, rest) = (line.and(style, &rest[..at]), &rest[at..]);
        let word_follows = |after: &str| after.starts_with(|c: char| c.is_alphanumeric() || c == '`');
        let code = rest.strip_prefix('`').and_then(|after| after.split_once('`'));
        if let Some((code, after)) = code.filter(|(code, _)| !code.is_empty()) {
            (line, rest) = (line.and(style::ACCENT, code), after);
        } else if let Some(after) = rest.strip_prefix("**")
            && (strong || (word_follows(after) && after.contains("**")))
        {
            (strong, rest) = (!strong, after);
        } else {
            (line, rest) = (line.and(style, &rest[..1]), &rest[1..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marks_that_pair_up_are_taken_for_emphasis() {
        let shown = |text| emphasise(text).render(false);
        assert_eq!(shown("**Run** `a ** b` now"), "Run a ** b now");
        for text in ["2 ** 3 ** 4", "src/**/*.rs and lib/**/*.rs", "a `tick", "f(**kwargs)"] {
            assert_eq!(shown(text), text);
        }
    }
}
