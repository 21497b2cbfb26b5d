//! The rules that open a whole place outside the workspace. The sandbox can show such a place to commands too.

use sidekeep_domain::PathGlob;

use crate::rule::check_rule;

/// The rule that allows reading the absolute `path`, and all that is in it if it is a folder.
pub fn rule_to_read(path: &str, is_folder: bool) -> Option<String> {
    let rule = format!("read:{}{}", PathGlob::escape(path), if is_folder { "/**" } else { "" });
    (check_rule(&rule).is_ok() && rule.trim() == rule && !rule.contains(char::is_control)).then_some(rule)
}

/// The absolute path of which `rule` allows all. A mount knows no wildcards, so any other rule gives nothing.
pub fn place_read_by(rule: &str) -> Option<String> {
    let glob = rule.strip_prefix("read:/")?;
    let path = PathGlob::new(glob).ok()?.prefixes().pop()?;
    let literal = glob.strip_suffix("/**").unwrap_or(glob).trim_end_matches('/');
    (PathGlob::escape(&path) == literal).then(|| format!("/{path}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_for_all_of_a_place_opens_it() {
        let place = "/a/[b] c";
        assert_eq!(place_read_by(&rule_to_read(place, true).unwrap()).as_deref(), Some(place));
        for rule in ["read:/a/**/*.md", "read:/a/*", "read:/{a,b}/**", "read:a/**", "write:/a/**"] {
            assert_eq!(place_read_by(rule), None, "{rule}");
        }
    }
}
