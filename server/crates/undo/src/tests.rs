//! What the tests of the real binary cannot reach: forged events, limits, and the inside of the store.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sidekeep_domain::digest;
use sidekeep_protocol::facts::{FileDelta, PathChange, Reverted, Unrestored};
use sidekeep_protocol::{Sequence, SessionId};
use tokio_util::sync::CancellationToken;

use crate::{Holder, Versions, Workspace, limits};

const CALL: Sequence = Sequence(7);

/// What a comparison found, without the folders.
struct Survey {
    files: Vec<FileDelta>,
    incomplete: Option<String>,
}

struct Scratch {
    folder: tempfile::TempDir,
    root: PathBuf,
    versions: Versions,
}

impl Scratch {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        let scratch = Self { versions: Versions::new(folder.path().join("versions")), folder, root };
        files.iter().for_each(|(path, content)| scratch.write(path, content));
        scratch
    }

    fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), content).unwrap();
    }

    fn begin(&self, session: &str) {
        self.begin_with(limits::NAMES, session, &CancellationToken::new());
    }

    fn begin_with(&self, names: usize, session: &str, cancel: &CancellationToken) {
        self.versions.take_baseline_of(names, &session.into(), CALL, &self.root, &[], cancel).unwrap();
    }

    fn end(&self, session: &str) -> Survey {
        let holder = Holder::outside_turns(&session.into());
        let changes = self.versions.compare(&holder, CALL, &self.root, &[], |_| false);
        self.versions.drop_baseline(&holder.session, CALL);
        let files = changes.files.into_iter().filter(|change| !change.is_of_a_folder()).map(|change| {
            let [before, after] = [change.before, change.after].map(|entry| entry?.version);
            FileDelta { path: change.path, before, after, mode: None }
        });
        Survey { files: files.collect(), incomplete: changes.incomplete }
    }

    fn restore(&self, reverted: &Reverted) -> Vec<Unrestored> {
        let workspace = Workspace::new(&self.root, &self.versions, Default::default());
        workspace.restore(&"a".into(), &"revert".into(), reverted).failed
    }

    fn sql(&self, statement: &str) {
        self.versions.write(|db| Ok(db.execute(statement, [])?)).unwrap();
    }

    fn has(&self, content: &str) -> bool {
        self.versions.get(&digest(content.as_bytes())).unwrap().is_some()
    }
}

/// Each is `path before>after`, by content.
fn changes(scratch: &Scratch, survey: &Survey) -> Vec<String> {
    let text = |digest: &Option<_>| {
        let bytes = digest.as_ref().map(|digest| scratch.versions.get(digest).unwrap().unwrap());
        String::from_utf8(bytes.unwrap_or_default()).unwrap()
    };
    survey
        .files
        .iter()
        .map(|file| format!("{} {}>{}", file.path, text(&file.before), text(&file.after)))
        .collect()
}

#[test]
fn reading_creates_nothing() {
    let (scratch, session) = (Scratch::new(&[]), SessionId::from("a"));
    assert!(!scratch.has("a") && scratch.versions.source_digests(&session).unwrap().is_empty());
    scratch.versions.share([&session], &"b".into()).unwrap();
    scratch.versions.forget(&session).unwrap();
    assert!(scratch.end("a").incomplete.unwrap().contains("not looked at"));
    assert!(!scratch.versions.folder().exists());
}

#[test]
fn a_file_with_its_old_stamp_is_read_again_only_if_it_was_young() {
    let scratch = Scratch::new(&[("old", "1"), ("young", "2")]);
    scratch.begin("a");
    // As if both had changed within one tick of the clock.
    let earlier = scratch.versions.put(&"a".into(), b"0").unwrap();
    scratch.sql(&format!("UPDATE tree SET digest = '{earlier}', settled = path = x'6f6c64' WHERE kind = 2"));
    assert_eq!(changes(&scratch, &scratch.end("a")), ["young 0>2"]);
}

#[test]
fn a_change_that_keeps_the_size_and_the_modification_time_is_seen() {
    let scratch = Scratch::new(&[("a", "1")]);
    let old = scratch.root.join("a").metadata().unwrap();
    scratch.begin("a");
    scratch.sql("UPDATE tree SET settled = 1 WHERE kind = 2");
    let changed_at = |file: &fs::Metadata| (file.ctime(), file.ctime_nsec());
    while changed_at(&scratch.root.join("a").metadata().unwrap()) == changed_at(&old) {
        scratch.write("a", "2");
        fs::File::open(scratch.root.join("a")).unwrap().set_modified(old.modified().unwrap()).unwrap();
    }
    assert_eq!(changes(&scratch, &scratch.end("a")), ["a 1>2"]);
}

#[test]
fn calls_that_overlap_each_have_their_own_baseline() {
    let scratch = Scratch::new(&[("f", "1")]);
    scratch.begin("a");
    scratch.write("f", "2");
    scratch.begin("b");
    scratch.begin("a");
    scratch.write("f", "3");
    assert_eq!(changes(&scratch, &scratch.end("b")), ["f 2>3"]);
    scratch.write("f", "4");
    assert_eq!(changes(&scratch, &scratch.end("a")), ["f 1>4"]);
}

#[test]
fn files_that_a_baseline_did_not_reach_are_not_taken_for_new() {
    let scratch = Scratch::new(&[("top", "1"), ("deep/a", "a"), ("deep/b", "b"), ("deep/c/d", "d")]);
    scratch.begin_with(5, "a", &CancellationToken::new());
    scratch.write("top", "2");
    let survey = scratch.end("a");
    assert_eq!(changes(&scratch, &survey), ["top 1>2"]);
    assert!(survey.incomplete.unwrap().contains("too large to be compared whole"));
}

#[test]
fn a_cancelled_baseline_is_none() {
    let (scratch, cancel) = (Scratch::new(&[("f", "1")]), CancellationToken::new());
    cancel.cancel();
    scratch.begin_with(limits::NAMES, "a", &cancel);
    let survey = scratch.end("a");
    assert!(survey.files.is_empty() && survey.incomplete.is_some());
}

#[test]
fn a_baseline_takes_half_the_quota_and_the_smallest_files_first() {
    let scratch = Scratch::new(&[("large", &"x".repeat(48)), ("quiet", &"y".repeat(49)), ("small", "1234")]);
    scratch.versions.set_quota(100);
    scratch.begin("a");
    ["large", "small"].iter().for_each(|path| scratch.write(path, "new"));
    let survey = scratch.end("a");
    assert_eq!(changes(&scratch, &survey), ["large >new", "small 1234>new"]);
    assert!(survey.incomplete.unwrap().ends_with("(large)"));
}

#[test]
fn a_later_baseline_reads_what_an_earlier_one_left() {
    let scratch = Scratch::new(&[("f", "content")]);
    scratch.versions.set_quota(2);
    scratch.begin("a");
    assert!(scratch.end("a").incomplete.is_none() && !scratch.has("content"));
    scratch.versions.set_quota(100);
    scratch.begin("a");
    assert!(scratch.has("content"));
}

#[test]
fn a_version_goes_with_the_last_thing_that_needs_it() {
    let scratch = Scratch::new(&[("f", "passing")]);
    let [a, b] = ["a", "b"].map(SessionId::from);
    scratch.begin("a");
    scratch.end("a");
    scratch.write("f", "watched");
    scratch.begin("a");
    assert!(scratch.has("watched") && !scratch.has("passing"));

    let large: Vec<_> = (0..30_000u32).flat_map(|n| digest(&n.to_le_bytes()).0.into_bytes()).collect();
    let shared = scratch.versions.put(&a, &large).unwrap();
    scratch.versions.share([&a], &b).unwrap();
    scratch.versions.forget(&a).unwrap();
    assert!(!scratch.has("watched") && scratch.versions.get(&shared).unwrap() == Some(large));
    assert_eq!(scratch.versions.source_digests(&b).unwrap(), [shared]);

    scratch.versions.forget(&b).unwrap();
    let sizes =
        scratch.versions.folder().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len());
    assert!(sizes.sum::<u64>() < 150_000);
}

#[test]
fn more_versions_than_a_slice_takes_are_all_shared_and_all_freed() {
    let (scratch, [a, b]) = (Scratch::new(&[]), ["a", "b"].map(SessionId::from));
    let holder = crate::Holder::outside_turns(&a);
    let mut keeper = scratch.versions.keeper(&holder);
    for number in 0..1234 {
        keeper.keep_bytes(number.to_string().as_bytes(), sidekeep_protocol::facts::Area::Source).unwrap();
    }
    keeper.finish().unwrap();
    scratch.versions.put(&"other".into(), b"7").unwrap();
    scratch.versions.share([&a], &b).unwrap();
    scratch.versions.forget(&a).unwrap();
    let held = |session| scratch.versions.source_digests(session).unwrap().len();
    assert_eq!((held(&a), held(&b)), (0, 1234));
    scratch.versions.forget(&b).unwrap();
    assert_eq!((0..1234).filter(|number| scratch.has(&number.to_string())).collect::<Vec<_>>(), [7]);
}

#[test]
fn a_damaged_version_is_an_error_until_it_is_stored_again() {
    let scratch = Scratch::new(&[]);
    let version = scratch.versions.put(&"a".into(), b"whole").unwrap();
    scratch.sql("UPDATE versions SET bytes = x'00'");
    assert!(scratch.versions.get(&version).unwrap_err().to_string().contains("damaged"));
    scratch.versions.put(&"a".into(), b"whole").unwrap();
    assert!(scratch.has("whole"));
}

#[test]
fn a_store_from_a_later_release_is_left_alone() {
    let scratch = Scratch::new(&[]);
    scratch.sql("PRAGMA user_version = 3");
    let error = Versions::new(scratch.versions.folder().to_owned()).put(&"a".into(), b"").unwrap_err();
    assert!(error.to_string().contains("newer"));
}

#[test]
fn forged_paths_and_modes_get_nowhere() {
    let (scratch, session) = (Scratch::new(&[("hooks/keep", ""), (".git/HEAD", "")]), SessionId::from("a"));
    symlink("../hooks", scratch.root.join(".git/hooks")).unwrap();
    let file = |path: &str, content: &[u8]| FileDelta {
        path: path.to_owned(),
        before: None,
        after: Some(scratch.versions.put(&session, content).unwrap()),
        mode: Some(0o6755),
    };
    let absolute = format!("{}/x", scratch.folder.path().display());
    let forged = [
        "../x",
        &absolute,
        "a/../../x",
        "up/x",
        "up/new/x",
        "",
        ".",
        "x\0",
        ".git/x",
        "a/.GIT/x",
        ".sidekeep/config.toml",
        "hooks/pre-commit",
    ];
    let allowed = [file("up", b"\0sidekeep symbolic link\0.."), file("run", b"")];
    let files: Vec<_> = allowed.into_iter().chain(forged.map(|path| file(path, b"x"))).collect();

    let failed = scratch.restore(&Reverted { files, ..Reverted::default() });
    assert_eq!(failed.iter().map(|failure| failure.path.as_str()).collect::<BTreeSet<_>>(), forged.into());
    assert_eq!(scratch.folder.path().read_dir().unwrap().count(), 2);
    assert_eq!(scratch.root.join("run").metadata().unwrap().mode() & 0o7777, 0o755);
}

/// Everything under `folder`, each file and link with its content or its target.
fn picture(folder: &Path) -> BTreeMap<PathBuf, String> {
    let describe = |path: PathBuf| match path.read_link() {
        Ok(target) => BTreeMap::from([(path, format!("-> {}", target.display()))]),
        Err(_) if path.is_dir() => picture(&path).into_iter().chain([(path, String::new())]).collect(),
        Err(_) => BTreeMap::from([(path.clone(), fs::read_to_string(path).unwrap())]),
    };
    folder.read_dir().unwrap().flat_map(|entry| describe(entry.unwrap().path())).collect()
}

/// Makes `path` a file, a link, an empty folder or nothing, whatever is in the way.
fn disturb(root: &Path, (path, kind): &(String, u8)) {
    let path = root.join(path);
    let mut way: Vec<_> = path.ancestors().take_while(|above| *above != root).collect();
    way.reverse();
    way.iter().for_each(|step| _ = fs::remove_file(step));
    fs::remove_dir_all(&path).ok();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    match kind {
        0 => {}
        1 => symlink("a", path).unwrap(),
        2 => fs::create_dir(path).unwrap(),
        _ => fs::write(path, kind.to_string()).unwrap(),
    }
}

#[test]
fn after_a_listing_that_was_cut_short_there_is_no_list_of_the_files_that_were_not_kept() {
    let scratch = Scratch::new(&[("a/1", "1"), ("a/2", "2"), ("a/3", "3")]);
    scratch.begin_with(3, "a", &CancellationToken::new());
    assert!(scratch.versions.unkept_files(&scratch.root, 10).is_err());
    scratch.end("a");
    scratch.begin("a");
    assert_eq!(scratch.versions.unkept_files(&scratch.root, 10).unwrap(), []);
}

#[test]
fn what_is_out_of_reach_is_not_kept_and_never_passes_for_new_or_deleted_beside_a_call_that_reaches_it() {
    let scratch = Scratch::new(&[("keys/a", "a key"), ("login", "a login"), ("b", "b")]);
    let (holder, closed) = (Holder::outside_turns(&"closed".into()), ["keys".into(), "login".into()]);
    let cancel = CancellationToken::new();
    let begin =
        || scratch.versions.take_baseline(&holder.session, CALL, &scratch.root, &closed, &cancel).unwrap();
    begin();
    assert!(scratch.has("b") && !scratch.has("a key") && !scratch.has("a login"));

    scratch.begin("open");
    assert_eq!(scratch.versions.compare(&holder, CALL, &scratch.root, &closed, |_| false).files, []);
    scratch.write("keys/a", "another key");
    let [changed] = scratch.end("open").files.try_into().unwrap();
    assert_eq!((changed.path.as_str(), changed.before), ("keys/a", Some(digest(b"a key"))));
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_commands_do_goes_back_and_forth_however_often_a_restore_is_repeated(
        steps in prop::array::uniform2(prop::collection::vec(("[ab](/[ab]){0,2}", 0..6u8), 1..8))
    ) {
        let scratch = Scratch::new(&[]);
        steps[0].iter().for_each(|step| disturb(&scratch.root, step));
        let before = picture(&scratch.root);
        scratch.begin("a");
        steps[1].iter().for_each(|step| disturb(&scratch.root, step));
        let after = picture(&scratch.root);
        let (holder, mut forth) = (Holder::outside_turns(&"a".into()), Vec::new());
        let changes = scratch.versions.compare(&holder, CALL, &scratch.root, &[], |_| false);
        prop_assert_eq!(&changes.incomplete, &None);
        scratch.versions.each_change(&changes, |change| forth.push(change)).unwrap();
        let reversed = |change: &PathChange| PathChange { before: change.after.clone(), after: change.before.clone(), ..change.clone() };
        let back: Vec<_> = forth.iter().map(reversed).collect();

        for (changes, expected) in [(&back, &before), (&back, &before), (&forth, &after), (&forth, &after)] {
            let mut keeper = scratch.versions.keeper(&holder);
            changes.iter().for_each(|change| keeper.list(change.clone()).unwrap());
            let changes = Some(keeper.finish_for_a_revert().unwrap());
            prop_assert_eq!(scratch.restore(&Reverted { changes, ..Reverted::default() }), []);
            prop_assert_eq!(&picture(&scratch.root), expected);
        }
    }
}
