//! Finds the lines that a model probably meant, in one pass over the file.

use std::collections::VecDeque;

use sidekeep_files::text;

const SHOWN_LINES: usize = 20;
const SHOWN_LINE: usize = 240;
const TABLE_BITS: u32 = 18;

/// Finds the run of lines that shares the most trigrams with `wanted` for its length: its first line's number,
/// and its text. Indentation is left out, since that is what a model most often gets wrong.
pub fn nearest_lines(file: &[u8], wanted: &[u8]) -> Option<(usize, String)> {
    let wanted = wanted.trim_ascii();
    let mut known = vec![false; 1 << TABLE_BITS];
    let mut size = 0;
    for trigram in text::lines(wanted).flat_map(trigrams) {
        known[trigram] = true;
        size += 1;
    }
    let height = text::lines(wanted).count();

    let mut window = VecDeque::new();
    let (mut hits, mut length) = (0, 0);
    let mut best = None;
    for (index, line) in text::lines(file).enumerate() {
        let score = trigrams(line).fold((0, 0), |(hits, all), t| (hits + usize::from(known[t]), all + 1));
        window.push_back(score);
        (hits, length) = (hits + score.0, length + score.1);
        if window.len() > height {
            let gone = window.pop_front()?;
            (hits, length) = (hits - gone.0, length - gone.1);
        }
        let likeness = hits.min(size) as f64 / (length + size) as f64;
        if hits > 0 && hits * 4 >= size && best.is_none_or(|(best, _)| likeness > best) {
            best = Some((likeness, index + 1 - window.len()));
        }
    }
    let (_, first) = best?;
    let shown = text::lines(file).skip(first).take(height.min(SHOWN_LINES)).map(|line| {
        let (line, whole) = text::clip(text::without_line_end(line), SHOWN_LINE);
        if whole { line } else { line + "…" }
    });
    Some((first + 1, shown.collect::<Vec<_>>().join("\n")))
}

fn trigrams(line: &[u8]) -> impl Iterator<Item = usize> {
    line.trim_ascii().windows(3).map(|bytes| {
        let [a, b, c] = [bytes[0], bytes[1], bytes[2]].map(|byte| byte.to_ascii_lowercase());
        (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (32 - TABLE_BITS)) as usize
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_indentation_or_a_wrong_word_still_leads_to_the_right_lines() {
        let file = b"fn one() {\n\tlet total = 1;\n}\n\nfn other() {\n\tlet count = 2;\n}\n";
        let found = |wanted: &str| nearest_lines(file, wanted.as_bytes());
        assert_eq!(
            found("fn other() {\n    let count = 2;\n"),
            Some((5, "fn other() {\n\tlet count = 2;".into()))
        );
        assert_eq!(found("let totals = 7;"), Some((2, "\tlet total = 1;".into())));
        assert_eq!(found("nowhere near"), None);
        assert_eq!(found("\n\n"), None);
    }
}
