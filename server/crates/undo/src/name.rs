//! Paths as events hold them. JSON has only text, so a byte that is not UTF-8 is written like `�{e9}`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

const ESCAPE: &str = "\u{fffd}{";

pub fn encode(path: &[u8]) -> String {
    let mut name = String::new();
    for chunk in path.utf8_chunks() {
        name += chunk.valid();
        name.extend(chunk.invalid().iter().map(|byte| format!("{ESCAPE}{byte:02x}}}")));
    }
    name
}

pub fn decode(name: &str) -> PathBuf {
    let mut parts = name.split(ESCAPE);
    let mut path = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let escaped =
            part.split_once('}').and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let Some((byte, rest)) = escaped else { return name.into() };
        path.push(byte);
        path.extend(rest.as_bytes());
    }
    // What `encode` would not have written is a name that merely looks escaped.
    if encode(&path) == name { OsString::from_vec(path).into() } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_as_it_was() {
        assert_eq!(encode(b"caf\xe9/\xff.txt"), "caf\u{fffd}{e9}/\u{fffd}{ff}.txt");
        let lookalikes = ["é \u{fffd}", "\u{fffd}{", "\u{fffd}{2f}", "a\u{fffd}{zz}"].map(str::as_bytes);
        for path in lookalikes.into_iter().chain([b"caf\xe9/\xff\xfe}".as_slice()]) {
            assert_eq!(decode(&encode(path)).as_os_str().as_encoded_bytes(), path);
        }
    }
}
