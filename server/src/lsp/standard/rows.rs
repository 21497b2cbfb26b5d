//! Fits text into a panel, which the editor wraps and nobody can scroll.

use std::collections::BTreeMap;

use crate::show::markdown::Page;

/// No panel holds more of a text's end than this.
const TAIL_BYTES: usize = 32 << 10;

pub fn rows_of(line: &str, width: usize) -> usize {
    line.chars().count().div_ceil(width).max(1)
}

/// Gives as many whole lines from the start as fit in `most` rows.
pub fn first_rows(text: &str, most: usize, width: usize) -> &str {
    let mut rows = 0;
    let fitting = text.split_inclusive('\n').take_while(|line| {
        rows += rows_of(line, width);
        rows <= most
    });
    &text[..fitting.map(str::len).sum()]
}

/// Gives the last lines that fit in `room` rows, and says whether anything is left out.
pub fn last_rows(text: &str, mut room: usize, width: usize) -> (Vec<String>, bool) {
    let start = text.floor_char_boundary(text.len().saturating_sub(TAIL_BYTES));
    let (mut lines, mut is_cut) = (Vec::new(), start > 0);
    let set = with_tables_set(text[start..].trim_matches('\n'), width);
    for line in set.iter().rev().map(|line| line.trim_end_matches('\r')) {
        if rows_of(line, width) > room {
            let end = &line[line.floor_char_boundary(line.len() - room * width)..];
            let end = end.find(' ').filter(|space| *space < width / 4).map_or(end, |space| &end[space..]);
            lines.extend((room > 0).then(|| format!("…{end}")));
            is_cut = true;
            break;
        }
        room -= rows_of(line, width);
        lines.push(line.replace('\t', "    "));
    }
    lines.pop_if(|first| first.is_empty());
    lines.reverse();
    (lines, is_cut)
}

/// Other Markdown can be read as it was written, but a table's columns do not line up.
pub fn with_tables_set(text: &str, width: usize) -> Vec<String> {
    let (all, mut lines) = (text.split_terminator('\n').collect::<Vec<_>>(), Vec::new());
    let is_rule = |line: &&str| line.contains('-') && line.chars().all(|mark| "|-: ".contains(mark));
    // The text may begin within a block of code, and only a fence that names its language surely opens one.
    let mut is_in_code = false;
    for run in all.chunk_by(|above, below| above.starts_with('|') && below.starts_with('|')) {
        is_in_code = run[0].strip_prefix("```").map_or(is_in_code, |language| !language.trim().is_empty());
        if !is_in_code && run.get(1).is_some_and(is_rule) {
            let source = run.join("\n") + "\n";
            let rows =
                Page { source: &source, shown: 0, width, has_colour: false }.set(&mut BTreeMap::new()).rows;
            lines.extend(rows.into_iter().filter_map(|row| row.line).map(|line| line.render(false)));
        } else {
            lines.extend(run.iter().map(|line| (*line).to_owned()));
        }
    }
    lines
}
