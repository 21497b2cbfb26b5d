//! A change as unified hunks, at a cost that is bounded whatever the file.

use std::ops::Range;
use std::time::Duration;

use similar::TextDiff;

use crate::limits;
use crate::text::{self, add_note};

const CONTEXT: usize = 3;
const SHOWN_LINE: usize = 2000;
/// After this the diff is still right, but no longer the shortest.
const EFFORT: Duration = Duration::from_millis(100);

/// For a glance: it has no CRs, and long lines are cut.
pub fn unified(before: &[u8], after: &[u8]) -> String {
    hunks(before, after, limits::DIFF, |line| {
        let (line, whole) = text::clip(text::without_line_end(line.as_bytes()), SHOWN_LINE);
        if whole { line } else { line + "[…]" }
    })
}

/// Hunks that can be applied, if they fit in `limit` bytes.
pub fn patch(before: &[u8], after: &[u8], limit: usize) -> String {
    hunks(before, after, limit, |line| line.strip_suffix('\n').unwrap_or(line).to_owned())
}

fn hunks(before: &[u8], after: &[u8], limit: usize, show: fn(&str) -> String) -> String {
    let (skipped, before, after) = changed_part(before, after);
    let mut output = String::new();
    let (removed, added) = (text::count_line_ends(before), text::count_line_ends(after));
    if removed + added > limits::DIFF_LINES {
        let first = skipped + 1;
        add_note(
            &mut output,
            &format!("Too long to show: {removed} lines from line {first} become {added}."),
        );
        return output;
    }
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let [before, after] = [&before, &after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(EFFORT).diff_slices(&before, &after);
    for hunk in diff.grouped_ops(CONTEXT) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let old = span(skipped, first.old_range().start..last.old_range().end);
        let new = span(skipped, first.new_range().start..last.new_range().end);
        output += &format!("@@ -{old} +{new} @@\n");
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let line = show(change.value());
            if output.len() + line.len() > limit {
                add_note(&mut output, "The rest of the change is not shown.");
                return output;
            }
            output += &format!("{}{line}\n", change.tag());
            if !change.value().ends_with('\n') {
                output += "\\ No newline at end of file\n";
            }
        }
    }
    output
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

fn span(skipped: usize, lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", skipped + lines.start),
        1 => format!("{}", skipped + lines.start + 1),
        count => format!("{},{count}", skipped + lines.start + 1),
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
        assert_eq!(diff, format!("@@ -1 +1 @@\n-{long}\n+{long}\r\n"));
        assert!(patch(b"", long.as_bytes(), 100).len() < 100);
    }

    #[test]
    fn a_long_diff_is_cut_and_says_so() {
        let diff = unified(b"", "line\n".repeat(50_000).as_bytes());
        assert!(diff.len() < limits::DIFF + 100 && diff.ends_with("is not shown.]\n"));
        assert!(unified(b"", "\n".repeat(300_000).as_bytes()).starts_with("[Too long"));
    }
}
