use std::cell::Cell;

use globset::GlobBuilder;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::PathGlob;

fn glob(text: &str) -> PathGlob {
    PathGlob::new(text).unwrap_or_else(|problem| panic!("{text} {problem}"))
}

/// Few letters, so that globs often meet and `paths` often holds a witness.
fn any_glob() -> impl Strategy<Value = String> {
    let token = select(&["a", "b", "a", "b", "*", "*", "?", "[ab]", "[!a]", "[b-c]", "{a,b}"][..]);
    let name = prop::collection::vec(token, 1..=2).prop_map(|tokens| tokens.concat().replace("**", "*"));
    let segment = prop_oneof![4 => name, 1 => Just("**".to_owned())];
    prop::collection::vec(segment, 1..=3)
        .prop_map(|segments| segments.join("/"))
        .prop_filter("too many choices", |text| PathGlob::new(text).is_ok())
}

fn paths() -> Vec<String> {
    const NAMES: [&str; 7] = ["a", "b", "c", "aa", "ab", "ba", "bb"];
    let below = |paths: &[String]| -> Vec<String> {
        paths.iter().flat_map(|path| NAMES.map(|name| format!("{path}/{name}"))).collect()
    };
    let top = NAMES.map(str::to_owned).to_vec();
    let deep = ["a/b/a/b", "b/a/a/ab", "aba/a/b/b/a"].map(str::to_owned).to_vec();
    [below(&below(&top)), below(&top), top, deep].concat()
}

/// `test` says whether its case put the rule to the proof, as a twentieth of them must.
fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> bool) {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(cases) };
    let telling = Cell::new(0);
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        telling.set(telling.get() + u32::from(test(case)));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(telling.get() >= cases / 20, "only {} of {cases} cases showed anything", telling.get());
}

#[test]
fn two_globs_are_never_called_disjoint_when_a_path_matches_both() {
    let paths = paths();
    for_all(1500, (any_glob(), any_glob()), |(a, b)| {
        let (a, b) = (glob(&a), glob(&b));
        assert_eq!(a.overlaps(&b), b.overlaps(&a));
        let is_disjoint = !a.overlaps(&b);
        assert_eq!(paths.iter().find(|path| is_disjoint && a.matches(path) && b.matches(path)), None);
        is_disjoint
    });
}

#[test]
fn a_glob_is_never_called_within_others_when_a_path_escapes_them() {
    let paths = paths();
    for_all(3000, (any_glob(), any_glob(), any_glob()), |(inner, a, b)| {
        let (inner, outer) = (glob(&inner), [glob(&a), glob(&b)]);
        assert!(inner.lies_within(std::slice::from_ref(&inner)));
        let is_within = inner.lies_within(&outer);
        let escapes = |path: &&String| inner.matches(path) && !outer.iter().any(|glob| glob.matches(path));
        assert_eq!(paths.iter().find(|path| is_within && escapes(path)), None);
        is_within
    });
}

/// They differ by design on a plain path, and on `[!a]`, which in globset matches a `/`.
#[test]
fn a_glob_with_a_wildcard_matches_what_globset_does() {
    let paths = paths();
    let is_ordinary = |text: &String| text.contains(['*', '?', '[']) && !text.contains('!');
    for_all(300, any_glob().prop_filter("not ordinary", is_ordinary), |text| {
        let theirs = GlobBuilder::new(&text).literal_separator(true).build().unwrap().compile_matcher();
        let ours = glob(&text);
        assert_eq!(paths.iter().find(|path| ours.matches(path) != theirs.is_match(path)), None);
        paths.iter().any(|path| ours.matches(path))
    });
}

#[test]
fn an_escaped_path_matches_itself_and_no_text_causes_a_panic() {
    for_all(2000, r"[ab*?\[\]{},!^\\/.é -]{1,10}", |text| {
        if let Ok(glob) = PathGlob::new(&text) {
            assert!(glob.lies_within(std::slice::from_ref(&glob)));
        }
        let is_path = text.split('/').all(|name| !matches!(name.trim(), "" | "." | ".."));
        assert!(!is_path || glob(&PathGlob::escape(&text)).matches(&text));
        is_path
    });
}

#[test]
fn a_plain_path_names_a_folder_too_unless_it_has_an_extension() {
    for (text, path, matches) in [
        ("src", "src/a/b.rs", true),
        ("./src/", "src/a.rs", true),
        ("src", "src2/a.rs", false),
        ("Makefile", "Makefile", true),
        (".github", ".github/ci.yml", true),
        ("a.rs", "a.rs/b", false),
        ("conf.d/", "conf.d/a", true),
        (".", "any/thing", true),
        (r"app/\[id]/**", "app/[id]/page.tsx", true),
        ("café ?.md", "café é.md", true),
    ] {
        assert_eq!(glob(text).matches(path), matches, "{text} on {path}");
    }
}

#[test]
fn scopes_as_people_write_them_are_told_apart_and_nest() {
    for (a, b) in [
        ("src/parser/**", "src/lexer/**"),
        ("src/**/*.rs", "src/**/*.md"),
        ("README.md", "**/*.rs"),
        ("src/*", "src/parser/**"),
        ("src/{a,b}/**", "src/c"),
        ("tests/a_*.py", "tests/b_*.py"),
    ] {
        assert!(!glob(a).overlaps(&glob(b)), "{a} and {b}");
    }
    for (inner, outer) in
        [("src/**", "**/*"), ("src/a", "src/"), ("src/a.rs", "**/*.rs"), ("a/b/**", "a/*/**")]
    {
        assert!(glob(inner).lies_within(&[glob(outer)]), "{inner} in {outer}");
    }
    assert_eq!(glob("{src/*/a,docs,*.md}").prefixes(), ["src", "docs", ""]);
}

#[test]
fn what_is_no_glob_of_the_workspace_is_refused() {
    let choices = "{a,b}".repeat(6);
    for text in ["", "/etc", "../a", r"a/\.\./b", "{a,/b}", "a[", "a{", "{a,{b}}", r"a\", "!src", &choices] {
        assert!(PathGlob::new(text).is_err(), "{text}");
    }
}

/// A matcher that went back on its choices would not end.
#[test]
fn the_worst_globs_of_the_largest_scopes_are_compared_to_the_end() {
    let (stars, depths) = ("*a".repeat(254) + "*b*", "**/a/".repeat(101) + "b/**/?");
    let (name, folders) = ("a".repeat(511) + "?", "a/".repeat(255) + "?");
    let near_miss = format!("*{}b*", "a".repeat(255));
    for (a, b) in [(&stars, "a".repeat(512)), (&near_miss, "a".repeat(512)), (&depths, folders)] {
        let (ours, theirs) = (vec![glob(a); 16], vec![glob(&b); 16]);
        assert!(theirs.iter().all(|inner| !inner.lies_within(&ours)));
        assert!(theirs.iter().all(|theirs| !ours[0].overlaps(theirs)));
    }
    assert!(glob(&stars).overlaps(&glob(&name)));
}
