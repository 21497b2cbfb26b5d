//! Keeps UTF-8 out of text that is in another encoding.
//!
//! Which encoding that is cannot be told for certain, so nothing is converted. Only ASCII is safe in all of them.

use memchr::memmem;

/// UTF-8 with a stray byte has at least this many whole characters outside ASCII for each. Text in another
/// encoding has fewer, by chance.
const CHARACTERS_FOR_A_STRAY_BYTE: usize = 4;
/// The escapes with which ISO-2022-JP and ISO-2022-KR, which have only ASCII's bytes, begin two-byte characters.
const SHIFTS: [&[u8]; 3] = [b"\x1b$B", b"\x1b$@", b"\x1b$)C"];

/// Whether `old` can be replaced by `new` in this file. The error is a phrase that gives the cause.
pub fn check_edit(file: &[u8], old: &str, new: &str) -> Result<(), String> {
    if is_utf8(file) {
        return Ok(());
    }
    let problem = if !new.is_ascii() {
        "the new text is not plain ASCII, so it would mix two encodings"
    } else if splits_a_character(file, old) {
        "the old text may begin in the middle of a character"
    } else {
        return Ok(());
    };
    Err(format!(
        "it is not in UTF-8, and {problem}. Make the change with a command that knows the file's encoding, or \
         convert the file with iconv if the user wants that"
    ))
}

fn is_utf8(bytes: &[u8]) -> bool {
    if bytes.is_ascii() {
        return SHIFTS.iter().all(|shift| memmem::find(bytes, shift).is_none());
    }
    let (mut characters, mut strays) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        characters += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        strays += chunk.invalid().len();
    }
    characters >= strays * CHARACTERS_FOR_A_STRAY_BYTE
}

/// In Shift-JIS, GBK and Big5, the second byte of a character can be that of a letter or a backslash.
fn splits_a_character(file: &[u8], old: &str) -> bool {
    let first_line = old.lines().next().unwrap_or_default().as_bytes();
    let is_second_byte =
        |at: usize| file[..at].iter().rev().take_while(|byte| !byte.is_ascii()).count() % 2 == 1;
    matches!(first_line.first(), Some(b'@'..=b'~')) && memmem::find_iter(file, first_line).any(is_second_byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ascii_goes_into_another_encoding_and_only_between_characters() {
        let shift_jis = b"// \x95\x5c\x8e\xa6 name\n";
        let mostly_utf8 = ["déjà vu, naïve café ".as_bytes(), b"\xff name"].concat();
        let cases: [(&[u8], &str, &str, bool); 9] = [
            ("é name".as_bytes(), "name", "名前", true),
            (b"name", "name", "名前", true),
            (&mostly_utf8, "name", "名前", true),
            (shift_jis, "name", "title", true),
            (shift_jis, "name", "名前", false),
            (shift_jis, "\\", "/", false),
            (b"\x8e\xa6name", "name", "title", true),
            (b"caf\xe9 name", "name", "é", false),
            (b"\x1b$BL>A0\x1b(B name", "name", "名前", false),
        ];
        for (file, old, new, is_allowed) in cases {
            assert_eq!(check_edit(file, old, new).is_ok(), is_allowed, "{old} to {new} in {file:?}");
        }
    }
}
