//! Comparing the globs of scopes. The input is two globs and a path, a line each.

use sidekeep_domain::PathGlob;

/// No path contradicts what `overlaps`, `lies_within` or `prefixes` say.
pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let [one, other, path, ..] = text.split('\n').collect::<Vec<_>>()[..] else { return false };
    let (Ok(a), Ok(b)) = (PathGlob::new(one), PathGlob::new(other)) else { return false };
    let (overlaps, is_within) = (a.overlaps(&b), a.lies_within(std::slice::from_ref(&b)));
    assert_eq!(b.overlaps(&a), overlaps);
    assert!(a.lies_within(std::slice::from_ref(&a)));

    // A glob's own text with its wildcards filled in is far likelier to match than any other path.
    let filled = [one, other].into_iter().flat_map(|glob| {
        let glob = glob.replace(['\\', '{', '}'], "");
        [glob.replace(['*', '?'], path), glob.replace('*', "").replace('?', "a"), format!("{glob}/{path}")]
    });
    for path in filled.chain([path.to_owned()]).filter(|path| is_path(path)) {
        let (in_a, in_b) = (a.matches(&path), b.matches(&path));
        assert!(overlaps || !(in_a && in_b), "{path:?} matches both");
        assert!(!is_within || !in_a || in_b, "{path:?} escapes");
        let starts =
            |prefix: &String| prefix.is_empty() || format!("{path}/").starts_with(&format!("{prefix}/"));
        assert!(!in_a || a.prefixes().iter().any(starts), "{path:?} has none of the prefixes");
        assert!(
            PathGlob::new(&PathGlob::escape(&path)).is_ok_and(|itself| itself.matches(&path)),
            "{path:?}"
        );
    }
    true
}

/// Short enough to be a glob even if all of it is escaped.
fn is_path(text: &str) -> bool {
    text.len() <= 256 && text.split('/').all(|name| !matches!(name.trim(), "" | "." | ".."))
}
