//! Finds the place of each hunk in a file, and changes it there. No byte of a line that stays is changed.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use memchr::memmem;
use sidekeep_files::{encoding, text};

use super::parse::{Hunk, Sign};
use crate::revision::is_mostly_crlf;

/// An error quotes this much of the lines that were not found.
const QUOTED_BYTES: usize = 600;

/// These make lines comparable, from the strictest to the most forgiving.
const FORMS: [fn(&str) -> Cow<'_, str>; 4] = [
    |line| line.into(),
    |line| line.trim_end().into(),
    |line| line.trim().into(),
    |line| plain(line.trim()).into(),
];

/// Gives the new content, and whether a hunk fitted only once blanks or punctuation were disregarded.
pub fn apply(file: &[u8], hunks: &[Hunk]) -> Result<(Vec<u8>, bool), String> {
    if let Some(kind) = text::other_than_text(file) {
        return Err(format!("it is {kind}"));
    }
    encoding::check_edit(file, "", &added_text(hunks))?;
    let body = text::without_bom(file);
    let lines: Vec<_> = text::lines(body).collect();
    let mut finder = Finder::new(&lines);
    let line_end: &[u8] = if is_mostly_crlf(body) { b"\r\n" } else { b"\n" };

    let (mut changed, mut copied) = (Vec::<Cow<[u8]>>::new(), 0);
    for (number, hunk) in (1..).zip(hunks).filter(|(_, hunk)| !hunk.lines.is_empty()) {
        let start =
            finder.place(hunk, copied).map_err(|what| format!("hunk {number} does not fit: {what}"))?;
        changed.extend(lines[copied..start].iter().map(|line| Cow::from(*line)));
        copied = start;
        for (sign, line) in &hunk.lines {
            match sign {
                Sign::Kept => changed.push(lines[copied].into()),
                Sign::Removed => {}
                Sign::Added => changed.push([line.as_bytes(), line_end].concat().into()),
            }
            copied += usize::from(*sign != Sign::Added);
        }
    }
    changed.extend(lines[copied..].iter().map(|line| Cow::from(*line)));

    // A patch cannot speak of the last line's end, so the file keeps it or goes on lacking it.
    let mut bytes = file[..file.len() - body.len()].to_vec();
    for line in &changed {
        bytes.extend_from_slice(line);
        bytes.extend_from_slice(if line.ends_with(b"\n") { b"" } else { line_end });
    }
    if !body.is_empty() && !body.ends_with(b"\n") {
        bytes.truncate(text::without_line_end(&bytes).len());
    }
    Ok((bytes, finder.has_forgiven))
}

pub fn added_text(hunks: &[Hunk]) -> String {
    let added = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|(sign, _)| *sign == Sign::Added);
    added.flat_map(|(_, line)| [line, "\n"]).collect()
}

/// Compares lines as numbers, so that a search takes linear time whatever the file and the patch hold.
struct Finder {
    lines: Vec<String>,
    numbered: [Option<Numbered>; FORMS.len()],
    has_forgiven: bool,
    last_anchors: Vec<String>,
}

struct Numbered {
    numbers: HashMap<String, usize>,
    file: Vec<u8>,
}

impl Finder {
    fn new(lines: &[&[u8]]) -> Self {
        let lines =
            lines.iter().map(|line| String::from_utf8_lossy(text::without_line_end(line)).into_owned());
        Self {
            lines: lines.collect(),
            numbered: Default::default(),
            has_forgiven: false,
            last_anchors: Vec::new(),
        }
    }

    /// Gives the line at which the hunk begins, which is not before `from`.
    fn place(&mut self, hunk: &Hunk, mut from: usize) -> Result<usize, String> {
        let old: Vec<_> = hunk
            .lines
            .iter()
            .filter(|(sign, _)| *sign != Sign::Added)
            .map(|(_, line)| line.as_str())
            .collect();
        let last_anchors = match hunk.anchors.is_empty() {
            true => Vec::new(),
            false => std::mem::replace(&mut self.last_anchors, hunk.anchors.clone()),
        };
        for anchor in &hunk.anchors {
            match self.find(&[anchor], from).map(|(at, _)| at) {
                Some(at) => {
                    from = at + usize::from(old.first().is_none_or(|first| first.trim() != anchor.trim()))
                }
                // Models repeat the anchor of a function for each hunk in it.
                None if !old.is_empty() && last_anchors.contains(anchor) => {}
                None if self.find(&[anchor], 0).is_some() => {
                    return Err(format!(
                        "`{}` is before an earlier hunk. Keep the file's order",
                        quoted(anchor)
                    ));
                }
                None => return Err(format!("no line is `{}`, which follows its @@", quoted(anchor))),
            }
        }
        if old.is_empty() {
            return Ok(if hunk.anchors.is_empty() || hunk.is_at_the_end { self.lines.len() } else { from });
        }
        let last_place = self.lines.len().saturating_sub(old.len()).max(from);
        let found = self.find(&old, if hunk.is_at_the_end { last_place } else { from });
        let Some((at, is_exact)) = found else {
            let problem = match self.find(&old, 0) {
                Some((at, _)) if hunk.is_at_the_end => {
                    format!("begin at line {}, and do not end the file", at + 1)
                }
                Some((at, _)) => {
                    format!("begin at line {}, which is before an earlier hunk or its own @@ line", at + 1)
                }
                None => "are not in the file. Read it again".to_owned(),
            };
            return Err(format!("these lines {problem}:\n{}", quoted(&old.join("\n"))));
        };
        self.has_forgiven |= !is_exact;
        self.check_indentation(hunk, at).map(|()| at)
    }

    /// A hunk that is wrong about the indentation of its old lines would put its new ones in wrong too.
    fn check_indentation(&self, hunk: &Hunk, at: usize) -> Result<(), String> {
        fn indent(line: &str) -> Option<&str> {
            line.find(|character: char| !character.is_whitespace()).map(|end| &line[..end])
        }
        let (added, old): (Vec<_>, Vec<_>) = hunk.lines.iter().partition(|(sign, _)| *sign == Sign::Added);
        let new_indents: HashSet<_> = added.iter().filter_map(|(_, line)| indent(line)).collect();
        let is_misread = |((sign, sent), real): &(&(Sign, String), &String)| {
            let is_copied = indent(sent).is_some_and(|own| new_indents.contains(own));
            indent(sent) != indent(real) && (is_copied || (*sign == Sign::Removed && !added.is_empty()))
        };
        match old.into_iter().zip(&self.lines[at..]).find(is_misread) {
            Some((_, real)) => Err(format!("the file indents this line otherwise:\n{}", quoted(real))),
            None => Ok(()),
        }
    }

    /// Gives the first place at or after `from` by the strictest form that fits, and whether that is the exact one.
    fn find(&mut self, wanted: &[&str], from: usize) -> Option<(usize, bool)> {
        FORMS.iter().zip(&mut self.numbered).enumerate().find_map(|(rank, (form, numbered))| {
            let Numbered { numbers, file } = numbered.get_or_insert_with(|| Numbered::of(&self.lines, *form));
            let wanted: Option<Vec<_>> =
                wanted.iter().map(|line| numbers.get(&*form(line)).map(code)).collect();
            let found = memmem::find(file.get(from * CODE_BYTES..)?, wanted?.as_flattened())?;
            Some((from + found / CODE_BYTES, rank == 0))
        })
    }
}

impl Numbered {
    fn of(lines: &[String], form: fn(&str) -> Cow<'_, str>) -> Self {
        let (mut numbers, mut file) = (HashMap::new(), Vec::new());
        for line in lines {
            let next = numbers.len();
            file.extend(code(numbers.entry(form(line).into_owned()).or_insert(next)));
        }
        Self { numbers, file }
    }
}

const CODE_BYTES: usize = 4;

/// Only the first byte has its high bit set, so a match cannot begin in the middle of a line's code.
fn code(number: &usize) -> [u8; CODE_BYTES] {
    let part = |shift: usize| (number >> shift) as u8 & 0x7f;
    [part(21) | 0x80, part(14), part(7), part(0)]
}

fn plain(line: &str) -> String {
    let plain = |character: char| match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if character.is_whitespace() => ' ',
        _ => character,
    };
    line.chars().map(plain).collect()
}

fn quoted(text: &str) -> &str {
    &text[..text.floor_char_boundary(QUOTED_BYTES)]
}
