//! Tells the config that `git init` and `git clone` write from one that could do more.

/// For each section, the keys that name no program, file or other config.
const PLAIN_KEYS: [(&str, &[&str]); 5] = [
    ("core", &["repositoryformatversion", "filemode", "bare", "logallrefupdates", "ignorecase", "symlinks"]),
    ("extensions", &["objectformat"]),
    ("remote", &["url", "fetch"]),
    ("branch", &["remote", "merge"]),
    ("user", &["name", "email"]),
];

/// Anything that git itself would not write in this form makes it not plain.
pub fn is_plain(config: &[u8]) -> bool {
    let Ok(config) = str::from_utf8(config) else { return false };
    let mut keys: &[&str] = &[];
    for line in config.lines() {
        if line.contains(['\\', '\r']) || line.contains("::") {
            return false;
        }
        if let Some(header) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let section = PLAIN_KEYS.iter().find(|(section, _)| header.split(' ').next() == Some(section));
            let Some((_, of_section)) = section.filter(|_| !header.contains(']')) else { return false };
            keys = of_section;
        } else if !line.split_once(" = ").is_some_and(|(key, _)| keys.contains(&key.trim_start())) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_clone_writes_is_plain() {
        assert!(is_plain(b"[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://example.com/a\n"));
        for config in [
            "[core]\n\tfsmonitor = run\n",
            "[include]\n\tpath = other\n",
            "[core ] fsmonitor = run #]\n",
            "[remote \"a\"]\n\turl = ext::run\n",
            "\tbare = false\n",
        ] {
            assert!(!is_plain(config.as_bytes()), "{config}");
        }
    }
}
