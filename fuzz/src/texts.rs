//! Places in an editor's text, merges of it, and the names that undo gives to paths and hunks.

#[allow(dead_code, reason = "the rest of the binary uses more of it")]
#[path = "../../server/src/lsp/positions.rs"]
mod positions;

use lsp_types::Position;
use serde_json::json;
use sidekeep_files::merge::{carry, carry_bytes, replacements, same_lines};
use sidekeep_undo::parsers::{HunkId, decode_name, encode_name};

use self::positions::Counting;
use crate::parts;

/// Whatever position an editor gives, its offset splits no character, and has a position that leads back to it.
pub fn positions(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    for (editor, encoding) in [("Neovim", "utf-8"), ("helix", "utf-16"), ("code", "utf-16")] {
        let capabilities = json!({"general": {"positionEncodings": [encoding]}});
        let counting =
            Counting::agreed_in(&json!({"clientInfo": {"name": editor}, "capabilities": capabilities}));
        for (line, column) in (0..4).flat_map(|line| [0, 1, 2, 5, u32::MAX].map(|column| (line, column))) {
            let Some(offset) = counting.offset(&text, Position::new(line, column)) else { continue };
            assert_eq!(counting.offset(&text, counting.positions(&text)(offset)), Some(offset));
        }
    }
    true
}

/// The input is a text and two later versions. No change changes nothing, and the edits for an editor make the new text.
pub fn merge(input: &[u8]) -> bool {
    let [base, changed, target] = parts(input);
    assert_eq!(carry(&base, &base, &target).as_ref(), Some(&target));
    assert!(carry(&base, &changed, &changed).is_some_and(|once| same_lines(&once, &changed)));
    assert_eq!(
        carry_bytes(base.as_bytes(), changed.as_bytes(), base.as_bytes()).unwrap(),
        changed.as_bytes()
    );
    let mut made = base.clone();
    replacements(&base, &changed).into_iter().rev().for_each(|(range, text)| made.replace_range(range, text));
    assert_eq!(made, changed);
    carry(&base, &changed, &target).is_some()
}

/// No name gains a folder by being decoded, and a hunk's id may name any lines.
pub fn names(input: &[u8]) -> bool {
    let name = encode_name(input);
    let path = decode_name(&name);
    let slashes = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'/').count();
    assert_eq!(slashes(path.as_os_str().as_encoded_bytes()), slashes(input));
    assert_eq!(encode_name(path.as_os_str().as_encoded_bytes()), name);
    if let Some(id) = HunkId::parse(&name) {
        id.lines.take_out(b"a\nb\nc\n", b"a\nB\nc\n");
    }
    true
}
