//! Reads the text of a patch.

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
const DELETE: &str = "*** Delete File: ";
const UPDATE: &str = "*** Update File: ";
const MOVE: &str = "*** Move to: ";
const END_OF_FILE: &str = "*** End of File";

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub path: String,
    pub action: Action,
    pub move_to: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Add(String),
    Delete,
    Update(Vec<Hunk>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hunk {
    /// These lines come before the hunk in the file, in this order.
    pub anchors: Vec<String>,
    pub lines: Vec<(Sign, String)>,
    pub is_at_the_end: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Kept,
    Removed,
    Added,
}

/// The error is for the model, and names the line.
pub fn parse(patch: &str) -> Result<Vec<Section>, String> {
    let lines: Vec<_> = patch.trim().lines().collect();
    let body = match &lines[..] {
        [first, body @ .., last] if first.trim() == BEGIN && last.trim() == END => body,
        _ => return Err(format!("a patch begins with the line `{BEGIN}` and ends with the line `{END}`")),
    };
    let mut sections: Vec<Section> = Vec::new();
    for (number, line) in without_gaps(body) {
        match (header(line), sections.last_mut()) {
            (Some(section), _) => sections.push(section),
            (None, Some(section)) => section
                .add_line(line)
                .map_err(|rule| format!("line {number} of the patch is wrong: {rule}"))?,
            (None, None) => {
                return Err(format!(
                    "line {number} of the patch must be `{ADD}`, `{UPDATE}` or `{DELETE}` with a path"
                ));
            }
        }
    }
    match sections.iter().find(|section| section.is_empty()) {
        Some(section) => Err(format!("the section for {} changes nothing", section.path)),
        None if sections.is_empty() => Err("the patch names no file".to_owned()),
        None => Ok(sections),
    }
}

/// Numbers the lines, and leaves out the empty ones that only set a section off from the next.
fn without_gaps<'a>(body: &[&'a str]) -> Vec<(usize, &'a str)> {
    let (mut lines, mut is_before_a_header) = (Vec::new(), true);
    for (index, line) in body.iter().enumerate().rev() {
        if !(line.is_empty() && is_before_a_header) {
            lines.push((index + 2, *line));
            is_before_a_header = line.starts_with("*** ");
        }
    }
    lines.reverse();
    lines
}

/// Gives the patch with each of its paths replaced.
pub fn with_paths(patch: &str, replace: impl Fn(&str) -> String) -> String {
    let replaced = |line: &str| {
        let with = |header| Some(format!("{header}{}", replace(line.strip_prefix(header)?.trim())));
        [ADD, DELETE, UPDATE, MOVE].into_iter().find_map(with)
    };
    patch.lines().map(|line| replaced(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn header(line: &str) -> Option<Section> {
    let headers =
        [(ADD, Action::Add(String::new())), (DELETE, Action::Delete), (UPDATE, Action::Update(Vec::new()))];
    headers.into_iter().find_map(|(header, action)| {
        Some(Section { path: line.strip_prefix(header)?.trim().to_owned(), action, move_to: None })
    })
}

impl Section {
    fn add_line(&mut self, line: &str) -> Result<(), &'static str> {
        let hunks = match &mut self.action {
            Action::Delete => return Err("nothing follows `*** Delete File:`"),
            Action::Add(content) => {
                let text = line.strip_prefix('+').or(line.is_empty().then_some(""));
                content.extend([text.ok_or("each line of a new file starts with `+`")?, "\n"]);
                return Ok(());
            }
            Action::Update(hunks) => hunks,
        };
        if let Some(target) = line.strip_prefix(MOVE).filter(|_| hunks.is_empty() && self.move_to.is_none()) {
            self.move_to = Some(target.trim().to_owned());
            return Ok(());
        }
        let anchor = line.strip_prefix("@@");
        let is_over = |hunk: &Hunk| hunk.is_at_the_end || (anchor.is_some() && !hunk.lines.is_empty());
        let mut hunk = hunks.pop_if(|hunk| !is_over(hunk)).unwrap_or_default();
        let mut characters = line.chars();
        match (anchor, characters.next()) {
            (Some(anchor), _) => hunk.anchors.extend(anchor_in(anchor)),
            _ if line.trim_end() == END_OF_FILE => hunk.is_at_the_end = true,
            (_, Some(' ') | None) => hunk.lines.push((Sign::Kept, characters.collect())),
            (_, Some('-')) => hunk.lines.push((Sign::Removed, characters.collect())),
            (_, Some('+')) => hunk.lines.push((Sign::Added, characters.collect())),
            _ => return Err("each line of a change starts with a space, `-`, `+` or `@@`"),
        }
        hunks.push(hunk);
        Ok(())
    }

    fn is_empty(&self) -> bool {
        let Action::Update(hunks) = &self.action else { return false };
        self.move_to.is_none()
            && hunks.iter().flat_map(|hunk| &hunk.lines).all(|(sign, _)| *sign == Sign::Kept)
    }
}

/// Models also write the header of a unified diff here. Its numbers are not to be trusted, and its text may be cut.
fn anchor_in(text: &str) -> Option<String> {
    let text = text.strip_prefix(' ').unwrap_or(text);
    let is_numbers =
        text.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            && text.contains(" @@");
    (!is_numbers && !text.trim().is_empty()).then(|| text.to_owned())
}
