//! Gives a file the one name under which its folder lists it, so that no other spelling gets past a rule.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use sidekeep_host::os;
use unicode_normalization::UnicodeNormalization;

/// An accented letter can be one character or two, and a model cannot see which. So a name that does not exist
/// stands for one that differs from it only in that. One that does exist may have been found in another case.
pub fn spelled_as_on_disk(folder: &Path, name: &OsStr) -> OsString {
    let twin = || {
        let text = name.to_str().filter(|text| os::may_ignore_case() || !text.is_ascii())?;
        let exists = folder.join(name).symlink_metadata().is_ok();
        let may_have_a_twin = if exists { os::may_ignore_case() } else { !text.is_ascii() };
        let entries = may_have_a_twin.then(|| folder.read_dir().ok())??.flatten();
        twin_among(entries.filter_map(|entry| entry.file_name().into_string().ok()), text, exists)
    };
    twin().map_or_else(|| name.to_owned(), OsString::from)
}

fn twin_among(listed: impl Iterator<Item = String>, name: &str, ignores_case: bool) -> Option<String> {
    let folded = |name: &str| -> String {
        if ignores_case { sidekeep_domain::fold_case(name) } else { name.nfc().collect() }
    };
    let (wanted, mut twins) = (folded(name), Vec::new());
    for other in listed {
        if other == name {
            return Some(other);
        }
        twins.extend((folded(&other) == wanted).then_some(other));
    }
    twins.into_iter().min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_that_was_found_in_another_case_gets_the_folders_own_spelling() {
        let listed = ["Makefile", "makefile", "Users", ".ssh", "Cafe\u{301}"];
        for (name, ignores_case, twin) in [
            ("USERS", true, Some("Users")),
            (".\u{17f}sh", true, Some(".ssh")),
            ("caf\u{e9}", true, Some("Cafe\u{301}")),
            ("makefile", true, Some("makefile")),
            ("Caf\u{e9}", false, Some("Cafe\u{301}")),
            ("caf\u{e9}", false, None),
        ] {
            let found = super::twin_among(listed.map(String::from).into_iter(), name, ignores_case);
            assert_eq!(found.as_deref(), twin, "{name}");
        }
    }
}
