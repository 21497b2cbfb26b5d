//! Sets a model's Markdown as it arrives, a line at a time.

use super::{Line, Screen, style};

/// A longer line is shown in pieces, so that a frame's cost does not grow with it.
const LONGEST_OPEN_LINE: usize = 4096;

#[derive(Default)]
pub struct Prose {
    /// The last line, while it has no end.
    open: String,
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
        if self.open.len() > LONGEST_OPEN_LINE {
            let end = self.open.rfind(' ').map_or(self.open.len(), |space| space + 1);
            let piece: String = self.open.drain(..end).collect();
            self.print(&piece, screen);
        }
        screen.touch();
    }

    pub fn finish(mut self, screen: &mut Screen) {
        let last = std::mem::take(&mut self.open);
        if !screen.is_live() {
            screen.stream(&last);
        } else if !last.is_empty() {
            self.print(&last, screen);
        }
    }

    /// The open line, as live rows.
    pub fn rows(&self, screen: &Screen) -> Vec<Line> {
        if self.open.is_empty() {
            return Vec::new();
        }
        self.set(self.open.trim_end_matches('\r'), screen)
    }

    fn print(&mut self, text: &str, screen: &mut Screen) {
        match &self.fence {
            // Code is left for the terminal to wrap, so that it can be copied whole.
            Some(mark) if !closes(text, mark) => return screen.print(&Line::of(style::PLAIN, text)),
            _ if text.trim().is_empty() => return screen.gap(),
            _ => self.set(text, screen).iter().for_each(|row| screen.print(row)),
        }
        self.fence = self.fence.is_none().then(|| fence_mark(text)).flatten();
    }

    fn set(&self, text: &str, screen: &Screen) -> Vec<Line> {
        let width = screen.size().0;
        match &self.fence {
            Some(mark) if !closes(text, mark) => return Line::of(style::PLAIN, text).wrap(width),
            None if fence_mark(text).is_none() => {}
            _ => return Line::of(style::DIM, text).wrap(width),
        }
        let (marker, body) = text.split_at(list_marker(text).min(width / 2));
        // Without colour, the marks themselves are the only emphasis there is.
        let body = if screen.has_colour() { emphasise(body) } else { Line::of(style::PLAIN, body) };
        let rows = body.wrap(width - marker.len()).into_iter().enumerate();
        let lead = |row| if row == 0 { marker.to_owned() } else { " ".repeat(marker.len()) };
        rows.map(|(number, row)| Line::of(style::PLAIN, lead(number)).then(row)).collect()
    }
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
