//! A change as unified hunks, at a cost that is bounded whatever the file.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::Algorithm;

use crate::limits;
use crate::text::{self, add_note};

const CONTEXT: usize = 3;
const SHOWN_LINE: usize = 2000;
/// A diff that takes longer than this is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Patch {
    pub text: String,
    /// The hunks that `text` shows whole, in order.
    pub hunks: Vec<Hunk>,
    /// Whether `text` ends partway through one more hunk.
    pub is_cut: bool,
}

/// The lines of each side that a hunk shows, counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Hunk {
    /// What `after` would be without this hunk. `None` if either side lacks its lines.
    pub fn take_out(&self, before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
        let [old, new] = [before, after].map(|bytes| text::lines(bytes).collect::<Vec<_>>());
        new.get(self.new.clone())?;
        Some([&new[..self.new.start], old.get(self.old.clone())?, &new[self.new.end..]].concat().concat())
    }
}

/// This diff is only for reading, since it has no CRs and its long lines are cut.
pub fn unified(before: &[u8], after: &[u8]) -> String {
    hunks(before, after, limits::DIFF, |line| {
        let (line, whole) = text::clip(text::without_line_end(line.as_bytes()), SHOWN_LINE);
        if whole { line } else { line + "[…]" }
    })
    .text
}

/// Hunks that can be applied, if they fit in `limit` bytes.
pub fn patch(before: &[u8], after: &[u8], limit: usize) -> Patch {
    hunks(before, after, limit, |line| line.strip_suffix('\n').unwrap_or(line).to_owned())
}

fn hunks(before: &[u8], after: &[u8], limit: usize, show: fn(&str) -> String) -> Patch {
    let (skipped, before, after) = changed_part(before, after);
    let mut patch = Patch::default();
    let (removed, added) = (text::count_line_ends(before), text::count_line_ends(after));
    if removed + added > limits::DIFF_LINES {
        let first = skipped + 1;
        add_note(
            &mut patch.text,
            &format!("Too long to show: {removed} lines from line {first} become {added}."),
        );
        return patch;
    }
    // Lines that differ only in bytes that are not UTF-8 look the same, but are a change.
    let [before, after] = [before, after].map(|bytes| text::lines(bytes).collect::<Vec<_>>());
    let deadline = Some(Instant::now() + EFFORT);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &before, &after, deadline);
    for group in similar::group_diff_ops(operations, CONTEXT) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let hunk = Hunk {
            old: skipped + first.old_range().start..skipped + last.old_range().end,
            new: skipped + first.new_range().start..skipped + last.new_range().end,
        };
        patch.text += &format!("@@ -{} +{} @@\n", span(&hunk.old), span(&hunk.new));
        for change in group.iter().flat_map(|operation| operation.iter_changes(&before, &after)) {
            let line = show(&String::from_utf8_lossy(change.value()));
            if patch.text.len() + line.len() > limit {
                add_note(&mut patch.text, "The rest of the change is not shown.");
                return Patch { is_cut: true, ..patch };
            }
            patch.text += &format!("{}{line}\n", change.tag());
            if !change.value().ends_with(b"\n") {
                patch.text += "\\ No newline at end of file\n";
            }
        }
        patch.hunks.push(hunk);
    }
    patch
}

/// Drops the lines that both share at either end, but for context. Also gives how many came first.
fn changed_part<'a>(before: &'a [u8], after: &'a [u8]) -> (usize, &'a [u8], &'a [u8]) {
    let same = |(a, b): &(&[u8], &[u8])| a == b;
    let length = |(line, _): (&[u8], &[u8])| line.len();
    let head: usize = text::lines(before).zip(text::lines(after)).take_while(same).map(length).sum();
    let ends = text::lines(&before[head..]).rev().zip(text::lines(&after[head..]).rev());
    let tail: usize = ends.take_while(same).map(length).sum();
    let head = head - text::lines(&before[..head]).rev().take(CONTEXT).map(<[u8]>::len).sum::<usize>();
    let tail =
        tail - text::lines(&before[before.len() - tail..]).take(CONTEXT).map(<[u8]>::len).sum::<usize>();
    let skipped = text::count_line_ends(&before[..head]);
    (skipped, &before[head..before.len() - tail], &after[head..after.len() - tail])
}

fn span(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_numbered_as_in_the_whole_file() {
        let before: String = (1..=30).map(|n| format!("{n}\r\n")).collect();
        let diff = unified(before.as_bytes(), before.replace("20", "x").as_bytes());
        assert_eq!(diff, "@@ -17,7 +17,7 @@\n 17\n 18\n 19\n-20\n+x\n 21\n 22\n 23\n");
        assert_eq!(unified(b"", b"a"), "@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n");
        assert_eq!(unified(b"a\n", b"a\n"), "");
    }

    #[test]
    fn a_patch_keeps_carriage_returns_and_whole_lines() {
        let long = "x".repeat(5000);
        let diff = patch(format!("{long}\n").as_bytes(), format!("{long}\r\n").as_bytes(), 20_000);
        assert_eq!(diff.text, format!("@@ -1 +1 @@\n-{long}\n+{long}\r\n"));
        assert!(patch(b"", long.as_bytes(), 100).text.len() < 100);
    }

    #[test]
    fn each_hunk_can_be_taken_out_alone() {
        let before: String = (1..=40).map(|n| format!("<{n}>\n")).collect();
        let changes = [("<9>\n", "x\ny\n"), ("<22>\n", ""), ("<40>\n", "end")];
        let changed = |except: usize| {
            let others = changes.iter().enumerate().filter(|(place, _)| *place != except);
            others.fold(before.clone(), |text, (_, (old, new))| text.replace(old, new)).into_bytes()
        };
        let after = changed(usize::MAX);
        let hunks = patch(before.as_bytes(), &after, usize::MAX).hunks;
        assert_eq!(hunks.len(), changes.len());
        for (place, hunk) in hunks.iter().enumerate() {
            assert_eq!(hunk.take_out(before.as_bytes(), &after), Some(changed(place)));
            assert_eq!(hunk.take_out(b"", b""), None);
        }
    }

    #[test]
    fn a_long_diff_is_cut_and_says_so() {
        let diff = unified(b"", "line\n".repeat(50_000).as_bytes());
        assert!(diff.len() < limits::DIFF + 100 && diff.ends_with("is not shown.]\n"));
        assert!(unified(b"", "\n".repeat(300_000).as_bytes()).starts_with("[Too long"));
    }
}
