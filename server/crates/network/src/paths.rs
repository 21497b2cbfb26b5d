//! Whether a request's path lies in a folder, however the server reads it.

use percent_encoding::percent_decode_str;

/// The folder's part must be spelt as the settings spell it, since `%2F` and `/` are not the same to every server.
pub fn is_within(folder: &str, path: &str) -> bool {
    let Some((start, rest)) = path.split_at_checked(folder.len()) else { return false };
    let is_same = start == folder || start.replace("%2f", "%2F") == folder.replace("%2f", "%2F");
    is_same && (folder.ends_with('/') || rest.is_empty() || rest.starts_with('/')) && plain(rest).is_some()
}

/// The path with its escapes undone, unless some server could take a part of it for a step upwards. Servers differ in
/// whether they decode twice, take a backslash or a look-alike for a slash, or drop spaces and what follows a `;`.
pub fn plain(path: &str) -> Option<String> {
    let path = percent_decode_str(path).decode_utf8().ok()?;
    let is_harmless = |byte: u8| (byte.is_ascii_graphic() || byte == b' ') && !b"%\\;#?".contains(&byte);
    let is_a_step = |part: &str| !part.is_empty() && part.bytes().all(|byte| b". +".contains(&byte));
    (path.bytes().all(is_harmless) && !path.split('/').any(is_a_step)).then(|| path.into_owned())
}
