//! Tells which of a brief's `verify` commands a script ran.

/// Gives the checks that have all passed if `script` exits 0: one by itself, or several joined by `&&`.
pub(crate) fn checks_in<'a>(script: &str, checks: &'a [String]) -> Vec<&'a str> {
    let (mut rest, mut found) = (script.trim(), Vec::new());
    loop {
        let is_last = |check: &&String| *check == rest && (found.is_empty() || is_one_chain(check));
        if let Some(last) = checks.iter().find(is_last) {
            found.push(last.as_str());
            return found;
        }
        let follows =
            |check: &'a String| Some((check, rest.strip_prefix(check)?.trim_start().strip_prefix("&&")?));
        let leading = checks.iter().filter(|check| is_one_chain(check) && !affects_what_follows(check));
        let Some((check, after)) = leading.filter_map(follows).max_by_key(|(check, _)| check.len()) else {
            return Vec::new();
        };
        found.push(check);
        rest = after.trim_start();
    }
}

/// With any other operator, the script could exit 0 although a check before or after this one did not run or pass.
fn is_one_chain(check: &str) -> bool {
    let rest = check.replace("&&", "").replace(">&", "");
    !rest.contains([';', '\n', '#', '&']) && !rest.contains("||")
}

fn affects_what_follows(check: &str) -> bool {
    let words = ["cd", "pushd", "export", "source", ".", "exec", "exit"];
    check
        .split("&&")
        .filter_map(|command| command.split_whitespace().next())
        .any(|first| words.contains(&first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_count_when_joined_only_if_success_proves_each() {
        let checks = ["a", "b 2>&1", "c && d", "e || f", "cd g && h"].map(str::to_owned);
        for (script, ran) in [
            (" a ", &["a"][..]),
            ("b 2>&1&&a", &["b 2>&1", "a"]),
            ("c && d && a && cd g && h", &["c && d", "a", "cd g && h"]),
            ("e || f", &["e || f"]),
            ("a && e || f", &[]),
            ("cd g && h && a", &[]),
            ("a && true", &[]),
            ("a; b 2>&1", &[]),
        ] {
            assert_eq!(checks_in(script, &checks), ran, "{script}");
        }
    }
}
