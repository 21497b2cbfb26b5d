//! Bytes seen as lines of text.

use memchr::{memchr, memchr_iter};

pub const BOM: &[u8] = "\u{feff}".as_bytes();
/// How much of a file's start tells whether it is text.
pub const SAMPLE: usize = 8192;

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

pub fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n')
}

pub fn count_line_ends(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

/// What a file that starts like this is, unless it is text.
pub fn other_than_text(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Some("UTF-16 or UTF-32 text, which must be converted to UTF-8 first");
    }
    memchr(0, &start[..start.len().min(SAMPLE)]).map(|_| "a binary file")
}

/// At most `limit` bytes of text from the start of `bytes`, and whether that is all of them.
pub fn clip(bytes: &[u8], limit: usize) -> (String, bool) {
    // The spare bytes complete a character that straddles the limit.
    let mut text = String::from_utf8_lossy(&bytes[..bytes.len().min(limit + 4)]).into_owned();
    let whole = text.len() <= limit;
    text.truncate(text.floor_char_boundary(limit));
    (text, whole)
}

/// Adds a line in brackets, which is how a tool's own words are told from what it found.
pub fn add_note(output: &mut String, note: &str) {
    if !output.is_empty() && !output.ends_with('\n') {
        output.push('\n');
    }
    output.extend(["[", note, "]\n"]);
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
