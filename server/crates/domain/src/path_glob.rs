//! Globs over workspace paths, which can be compared with each other as well as matched.

#[cfg(test)]
mod tests;

/// The most choices that the braces of one glob may multiply to.
const ALTERNATIVES: usize = 32;
const BYTES: usize = 512;

/// `*`, `?` and `[a-z]` stay within a name, `**` spans folders, `{a,b}` gives choices and `\` escapes. A glob
/// that ends in `/` names all below a folder. A plain path names a file, and unless it has an extension, all
/// below a folder of that name too.
#[derive(Clone, Debug, PartialEq)]
pub struct PathGlob(Vec<Vec<Segment>>);

#[derive(Clone, Debug, PartialEq)]
enum Segment {
    AnyDepth,
    Name(Vec<Token>),
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Star,
    Literal(char),
    /// `?` is the negation of nothing.
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl PathGlob {
    /// The error says what is wrong with it.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        if text.len() > BYTES {
            return Err("is longer than 512 bytes");
        }
        if text.starts_with('!') {
            return Err("starts with `!`, but a glob cannot exclude");
        }
        let choices = expand(text)?.iter().map(|text| choices(text)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self(choices.concat()))
    }

    /// Returns the glob's size in bytes, with its braces spelled out. Comparing two globs costs up to the product
    /// of their sizes.
    pub fn size(text: &str) -> usize {
        expand(text).iter().flatten().map(String::len).sum()
    }

    /// Returns a glob that takes each character of `path` literally.
    pub fn escape(path: &str) -> String {
        let escaped = |c| ['\\', c].into_iter().skip(usize::from(!"*?[{}!\\".contains(c)));
        path.chars().flat_map(escaped).collect()
    }

    /// `path` is relative, with its links resolved.
    pub fn matches(&self, path: &str) -> bool {
        let name = |name: &str| Segment::Name(name.chars().map(Token::Literal).collect());
        self.overlaps(&Self(vec![path.split('/').map(name).collect()]))
    }

    /// Whether some path may match both globs. In doubt it says yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|ours| other.0.iter().any(|theirs| meet(ours, theirs)))
    }

    /// Whether every path that matches this glob matches one of `outer`. In doubt it says no.
    pub fn lies_within(&self, outer: &[Self]) -> bool {
        let outer = || outer.iter().flat_map(|glob| &glob.0);
        self.0.iter().all(|inner| outer().any(|outer| cover(outer, inner)))
    }

    /// Returns each choice's path up to its first wildcard, which is empty for the workspace itself.
    pub fn prefixes(&self) -> Vec<String> {
        let prefix = |segments: &Vec<Segment>| {
            segments.iter().map_while(Segment::literal).collect::<Vec<_>>().join("/")
        };
        let mut prefixes: Vec<_> = self.0.iter().map(prefix).collect();
        prefixes.dedup();
        prefixes
    }
}

/// An item of a pattern, at the level of names or of characters.
trait Item {
    /// Stands for any run of items, even none.
    fn is_run(&self) -> bool;
    fn meets(&self, other: &Self) -> bool;
    fn covers(&self, inner: &Self) -> bool;
}

impl Item for Segment {
    fn is_run(&self) -> bool {
        *self == Self::AnyDepth
    }

    fn meets(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Name(a), Self::Name(b)) if meet(a, b))
    }

    fn covers(&self, inner: &Self) -> bool {
        matches!((self, inner), (Self::Name(a), Self::Name(b)) if cover(a, b))
    }
}

impl Item for Token {
    fn is_run(&self) -> bool {
        *self == Self::Star
    }

    fn meets(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Class { .. }, Self::Class { .. }))
            || self.covers(other)
            || other.covers(self)
    }

    fn covers(&self, inner: &Self) -> bool {
        match (self, inner) {
            (Self::Class { negated, ranges }, Self::Literal(c)) => {
                ranges.iter().any(|(first, last)| (first..=last).contains(&c)) != *negated
            }
            (Self::Class { negated: true, ranges }, Self::Class { .. }) if ranges.is_empty() => true,
            _ => self == inner,
        }
    }
}

impl Segment {
    fn literal(&self) -> Option<String> {
        let Self::Name(tokens) = self else { return None };
        tokens.iter().map(|token| if let Token::Literal(c) = token { Some(*c) } else { None }).collect()
    }
}

/// Where both have a run, each can swallow the other's middle, so only their ends must agree.
fn meet<T: Item>(a: &[T], b: &[T]) -> bool {
    let is_fixed = |(x, y): &(&T, &T)| !x.is_run() && !y.is_run();
    match (a.iter().any(T::is_run), b.iter().any(T::is_run)) {
        (true, true) => {
            let (heads, tails) = (a.iter().zip(b), a.iter().rev().zip(b.iter().rev()));
            heads.take_while(is_fixed).chain(tails.take_while(is_fixed)).all(|(x, y)| x.meets(y))
        }
        (_, false) => fits(a, b, T::meets),
        (false, true) => fits(b, a, T::meets),
    }
}

fn cover<T: Item>(outer: &[T], inner: &[T]) -> bool {
    fits(outer, inner, T::covers)
}

/// Whether the runs of `pattern` can swallow so much of `items` that the rest `pair`. The earliest place for
/// what stands between two runs is always the best, so nothing is tried twice.
fn fits<T: Item>(pattern: &[T], items: &[T], pair: fn(&T, &T) -> bool) -> bool {
    let agree = |piece: &[T], items: &[T]| piece.iter().zip(items).all(|(x, y)| pair(x, y));
    let mut pieces = pattern.split(T::is_run);
    let head = pieces.next().unwrap_or_default();
    let Some(tail) = pieces.next_back() else { return head.len() == items.len() && agree(head, items) };
    let Some(spare) = items.len().checked_sub(head.len() + tail.len()) else { return false };
    let (middle, end) = items[head.len()..].split_at(spare);
    let mut pieces = pieces.filter(|piece| !piece.is_empty());
    let place = |from: usize, piece: &[T]| {
        let skipped = middle[from..].windows(piece.len()).position(|window| agree(piece, window))?;
        Some(from + skipped + piece.len())
    };
    agree(head, items) && agree(tail, end) && pieces.try_fold(0, place).is_some()
}

/// Returns one text for each choice in the braces.
fn expand(text: &str) -> Result<Vec<String>, &'static str> {
    let (mut done, mut choices): (_, Option<Vec<String>>) = (vec![String::new()], None);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, &mut choices) {
            ('{', Some(_)) => return Err("has braces within braces"),
            ('{', None) => choices = Some(vec![String::new()]),
            (',', Some(open)) => open.push(String::new()),
            ('}', Some(open)) if done.len() * open.len() > ALTERNATIVES => {
                return Err("has more than 32 choices");
            }
            ('}', Some(open)) => {
                done = done
                    .iter()
                    .flat_map(|start| open.iter().map(move |end| format!("{start}{end}")))
                    .collect();
                choices = None;
            }
            (c, open) => {
                let escaped = if c == '\\' { chars.next() } else { None };
                let ends = open
                    .as_mut()
                    .map_or(&mut done[..], |open| open.rchunks_mut(1).next().unwrap_or_default());
                ends.iter_mut().for_each(|end| end.extend([c].into_iter().chain(escaped)));
            }
        }
    }
    if choices.is_some() { Err("has a { with no }") } else { Ok(done) }
}

/// For a text with no braces: the file that it names, what lies below the folder that it names, or both.
fn choices(text: &str) -> Result<Vec<Vec<Segment>>, &'static str> {
    if text.trim().is_empty() || text.starts_with('/') {
        return Err("must be a path relative to the workspace");
    }
    let mut segments = Vec::new();
    for name in text.split('/').filter(|name| !matches!(*name, "" | ".")) {
        segments.push(if name == "**" { Segment::AnyDepth } else { Segment::Name(tokens(name)?) });
    }
    if segments.iter().any(|segment| segment.literal().as_deref() == Some("..")) {
        return Err("may not hold `..`");
    }
    let is_folder =
        segments.pop_if(|last| last.is_run()).is_some() || segments.is_empty() || text.ends_with('/');
    let below = [&segments[..], &[Segment::AnyDepth, Segment::Name(vec![Token::Star])]].concat();
    let names: Option<Vec<_>> = segments.iter().map(Segment::literal).collect();
    Ok(match names.and_then(|mut names| names.pop()) {
        _ if is_folder => vec![below],
        Some(last) if !last.trim_start_matches('.').contains('.') => vec![segments, below],
        _ => vec![segments],
    })
}

fn tokens(name: &str) -> Result<Vec<Token>, &'static str> {
    let (mut tokens, mut chars) = (Vec::new(), name.chars().peekable());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::Star,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '\\' => Token::Literal(chars.next().ok_or("ends a name with a backslash")?),
            '[' => {
                let (negated, mut ranges) = (chars.next_if(|c| matches!(c, '!' | '^')).is_some(), Vec::new());
                while ranges.is_empty() || chars.next_if_eq(&']').is_none() {
                    let first = chars.next().ok_or("has a [ with no ]")?;
                    let is_range =
                        chars.peek() == Some(&'-') && chars.clone().nth(1).is_some_and(|c| c != ']');
                    ranges.push((first, if is_range { chars.nth(1).unwrap_or(first) } else { first }));
                }
                Token::Class { negated, ranges }
            }
            c => Token::Literal(c),
        });
    }
    Ok(tokens)
}
