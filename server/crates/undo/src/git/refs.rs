//! Refs and their logs, as git keeps them in files.

use std::collections::{BTreeMap, HashSet};

use sidekeep_files::text;

pub const REMOTES: &str = "refs/remotes/";

/// Whether this is what a file of a ref holds.
pub fn is_well_formed(file: &[u8]) -> bool {
    is_id(file.trim_ascii_end()) || file.starts_with(b"ref: refs/")
}

pub fn is_id(word: &[u8]) -> bool {
    matches!(word.len(), 40 | 64) && word.iter().all(u8::is_ascii_hexdigit)
}

/// Each ref of a `packed-refs` file, with its object.
pub fn packed(file: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    text::lines(file).filter_map(|line| {
        let (id, name) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
        is_id(id).then(|| (name.trim_ascii(), id))
    })
}

pub fn packed_value<'a>(file: &'a [u8], name: &str) -> Option<&'a [u8]> {
    packed(file).find(|(packed, _)| *packed == name.as_bytes()).map(|(_, id)| id)
}

/// The `packed-refs` file `earlier`, with the remote refs of `now`. `None` if it has those already. Remote refs for
/// which `is_loose` holds do not need their packed value.
pub fn with_remote_refs(
    earlier: &[u8],
    now: &[u8],
    is_loose: impl Fn(&[u8], &[u8]) -> bool,
) -> Option<Vec<u8>> {
    let mut refs: BTreeMap<_, _> = packed(earlier).collect();
    let mut is_changed = false;
    for (name, id) in
        packed(now).filter(|(name, id)| name.starts_with(REMOTES.as_bytes()) && !is_loose(name, id))
    {
        is_changed |= refs.insert(name, id) != Some(id);
    }
    // With no header, git makes no assumption about peeled tags.
    is_changed.then(|| refs.into_iter().flat_map(|(name, id)| [id, b" ", name, b"\n"].concat()).collect())
}

/// The objects that a ref had before and after each line of its log.
pub fn moves(log: &[u8]) -> impl DoubleEndedIterator<Item = [&[u8]; 2]> {
    text::lines(log).filter_map(move_of)
}

fn move_of(line: &[u8]) -> Option<[&[u8]; 2]> {
    let mut words = line.split(|byte| *byte == b' ');
    Some([words.next()?, words.next()?]).filter(|ids| ids.iter().all(|id| is_id(id)))
}

/// The log `earlier`, and then the lines of `now` that tell of other moves.
pub fn joined_logs(earlier: &[u8], now: &[u8]) -> Vec<u8> {
    if now.starts_with(earlier) {
        return now.to_vec();
    }
    let known: HashSet<_> = moves(earlier).collect();
    let later = text::lines(now).filter(|line| move_of(line).is_some_and(|ids| !known.contains(&ids)));
    [earlier].into_iter().chain(later).collect::<Vec<_>>().concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(text: &str) -> Vec<u8> {
        let long = |text: String, digit: char| text.replace(digit, &digit.to_string().repeat(40));
        "1234".chars().fold(text.to_owned(), long).into()
    }

    #[test]
    fn a_log_gets_back_its_own_lines_and_keeps_the_later_ones() {
        let joined = joined_logs(&spelled("1 2 widget\n"), &spelled("1 2 part\nrubbish\n2 3 later\n"));
        assert_eq!(joined, spelled("1 2 widget\n2 3 later\n"));
    }

    #[test]
    fn packed_refs_go_back_but_for_the_remote_ones() {
        let earlier = spelled("# pack-refs with: peeled\n1 refs/heads/a\n1 refs/tags/v\n^2\n");
        let now = spelled("3 refs/heads/a\n4 refs/remotes/o/a\n");
        let expected = spelled("1 refs/heads/a\n4 refs/remotes/o/a\n1 refs/tags/v\n");
        assert_eq!(with_remote_refs(&earlier, &now, |_, _| false), Some(expected));
        assert_eq!(with_remote_refs(&earlier, &now, |_, _| true), None);
    }
}
