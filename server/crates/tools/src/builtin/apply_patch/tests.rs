use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn updated(file: impl AsRef<[u8]>, hunks: &str) -> Result<String, String> {
    let sections = parse::parse(&format!("*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch"))?;
    let revised = files::gather(sections)?[0].revise(Some(file.as_ref()))?;
    Ok(String::from_utf8_lossy(&revised.bytes.unwrap()).into_owned())
}

#[test]
fn each_hunk_lands_where_its_anchors_and_its_lines_say() {
    let two = "fn a\n  x\nfn b\n  x\n";
    for (file, hunks, expected) in [
        (two, "-  x\n+  y", "fn a\n  y\nfn b\n  x\n"),
        (two, "@@ fn b\n-  x\n+  y", "fn a\n  x\nfn b\n  y\n"),
        (two, "@@ fn b\n fn b\n-  x", "fn a\n  x\nfn b\n"),
        (two, "@@\n-  x\n+  y\n*** End of File", "fn a\n  x\nfn b\n  y\n"),
        (two, "@@ fn a\n+  first", "fn a\n  first\n  x\nfn b\n  x\n"),
        (two, "@@\n+last", "fn a\n  x\nfn b\n  x\nlast\n"),
        (two, "@@ -3,2 +3,2 @@ fn\n fn b\n-  x\n+  y", "fn a\n  x\nfn b\n  y\n"),
        ("f\n1\n2\n", "@@ f\n-1\n+one\n@@ f\n-2\n+two", "f\none\ntwo\n"),
        ("A\nm\n1\nB\nm\n1\n", "@@ B\n@@ m\n-1\n+2", "A\nm\n1\nB\nm\n2\n"),
        ("a\n\nb\n", " a\n\n-b\n+c\n\n", "a\n\nc\n"),
        ("", "+a", "a\n"),
    ] {
        assert_eq!(updated(file, hunks).unwrap(), expected, "{hunks}");
    }
}

#[test]
fn an_exact_place_wins_and_lines_that_stay_keep_their_bytes() {
    for (file, hunks, expected) in [
        ("  a\na\n", "-a\n+b", "  a\nb\n"),
        ("\ta  \n\tb\n", "     a\n-\tb\n+\tc", "\ta  \n\tc\n"),
        ("“a” – b\nc\n", " \"a\" - b\n-c\n+d", "“a” – b\nd\n"),
        ("\u{feff}a\r\nb\r\n", "-a\n+x\n+y", "\u{feff}x\r\ny\r\nb\r\n"),
        ("a\nb", "-b\n+c", "a\nc"),
        ("a\nb", " b\n+c", "a\nb\nc"),
    ] {
        assert_eq!(updated(file, hunks).unwrap(), expected, "{hunks}");
    }
}

#[test]
fn a_patch_that_is_wrong_is_refused_with_the_cause() {
    for (file, hunks, cause) in [
        (&b"a\nb\n"[..], "-c\n+d", "hunk 1 does not fit: these lines are not in the file"),
        (b"a\nb\n", "-b\n@@\n-a", "hunk 2 does not fit: these lines begin at line 1"),
        (b"a\nb\n", "-a\n*** End of File", "do not end the file"),
        (b"a\n0\nb\n1\nc\n0\n", "@@ b\n-1\n@@ a\n-0", "`a` is before an earlier hunk"),
        (b"  x = 1\n", "-x = 1\n+x = 2", "indents this line otherwise"),
        (b"  x = 1\n", " x = 1\n+y = 2", "indents this line otherwise"),
        (b"a\nb\n", "@@ c\n-a", "no line is `c`"),
        (b"a\nb\n", "a\n+b", "line 3 of the patch is wrong"),
        (b"a\nb\n", " a", "changes nothing"),
        (b"a\0", "+b", "a binary file"),
        (b"\x93\xfa\x96\x7b\n", "+\u{65e5}", "not in UTF-8"),
    ] {
        let error = updated(file, hunks).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_patch_that_spells_out_the_whole_file_gives_the_new_one(
        lines in prop::collection::vec(("[ +-]", "[ab ]{0,2}"), 0..30),
    ) {
        let without = |sign| lines.iter().filter(|(own, _)| own != sign).map(|(_, line)| format!("{line}\n")).collect::<String>();
        let hunk: String = lines.iter().map(|(sign, line)| format!("{sign}{line}\n")).collect();
        prop_assert_eq!(updated(without("+"), &format!("{hunk}+end")).unwrap(), without("-") + "end\n");
    }

    #[test]
    fn no_patch_panics(file in "[ab\n\r é]{0,12}", hunks in "((@@|@@ a|[ +-]?[abé ]?|\\*\\*\\* End of File)\n){0,8}") {
        prop_assert!(updated(file, &hunks).err().is_none_or(|error| !error.is_empty()));
    }
}
