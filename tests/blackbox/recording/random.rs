//! Random sequences of real programs, with kills of the service in between, go back and forth exactly.
//!
//! `SIDEKEEP_TEST_SEEDS=100..200` runs other seeds than the few that run by default.

use std::ops::Range;

use super::pictures::{assert_same, picture};
use super::*;
use crate::harness::wait_until;

const SEEDS: Range<u64> = 0..4;
const TURNS: usize = 3;

/// As words of shell code. Some exist at the start, as files, folders or links, and some do not.
const NAMES: [&str; 16] = [
    "a.txt",
    "src",
    "src/main.py",
    "src/deep",
    "src/deep/b",
    "data",
    "data/blob",
    "data/rows.csv",
    ".env",
    "link",
    "way/b",
    "'two words'",
    r"$'caf\xe9\n'",
    "./-rf",
    "new",
    "src/new",
];

const TREE: &str = r#"
    mkdir -p src/deep data empty; printf 'data/\n.env\n*.db\n' > .gitignore; echo KEY=1 > .env; chmod 600 .env
    seq 20 > a.txt; echo 'print(1)' > src/main.py; chmod 755 src/main.py; echo 1 > src/deep/b; echo 1,2 > data/rows.csv
    seq 30000 | gzip -n > data/blob; ln -s a.txt link; ln -s src/deep way; ln -s nowhere dangling
    echo 1 > 'two words'; echo 1 > $'caf\xe9\n'; echo 1 > ./-rf; sqlite3 dev.db 'create table t(x)'
    git init -q; git config user.name Test; git config user.email test@example.com; git add .; git commit -qm Start
"#;

/// `A` and `B` stand for names, and `N` for a number. Many will fail on the tree that they meet, some halfway.
const PROGRAMS: [&str; 34] = [
    "echo N > A",
    "echo N >> A",
    "rm -rf A",
    "rm -rf A B",
    "mv A B",
    "mv -T A B",
    "cp -a A B",
    "cp -rL A B",
    "mkdir -p A/N",
    "rmdir A empty",
    "ln -sfn N A",
    "ln -sfr A B",
    "chmod -R o-r,g+w A",
    "chmod 700 A",
    "truncate -s N A",
    "dd if=/dev/zero of=A bs=1 count=3 seek=1 conv=notrunc",
    "install -D -m 750 A B",
    "sort -r -o A A",
    "gzip -rn A",
    "sed -i s/1/N/ A B",
    "find . -name .git -prune -o -type f -name '*.*' -print0 | xargs -0 sed -i 1d",
    "tar -cf /tmp/N.tar A && mkdir -p B && tar -xf /tmp/N.tar -C B",
    "git add -A && git commit -qm N",
    "git mv A B",
    "git checkout -q -- .",
    "git stash -qu",
    "git clean -qfdx",
    "git reset -q --hard HEAD~",
    "git add -A; git gc -q",
    "python3 -c 'import shutil, sys; shutil.move(sys.argv[1], sys.argv[2])' A B",
    "python3 -c 'import shutil, sys; shutil.rmtree(sys.argv[1])' A",
    "python3 -c 'import mmap, sys; f = open(sys.argv[1], \"r+b\"); mmap.mmap(f.fileno(), 0)[:1] = b\"x\"' A",
    "sqlite3 dev.db 'create table if not exists t(x); insert into t values (N)'",
    "sqlite3 dev.db 'pragma journal_mode = wal; create table uN(x); vacuum'",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % limit
    }

    fn program(&mut self) -> String {
        let [a, b] = [(); 2].map(|()| NAMES[self.below(NAMES.len())]);
        let (number, program) = (self.below(90) + 10, PROGRAMS[self.below(PROGRAMS.len())]);
        // These two hold the letters themselves.
        let program = program.replace("HEAD", "@").replace("add -A", "add --all");
        program.replace('N', &number.to_string()).replace('A', a).replace('B', b)
    }

    fn script(&mut self) -> String {
        let programs: Vec<_> = (0..=self.below(4)).map(|_| self.program()).collect();
        programs.join("\n")
    }
}

/// The tree, and what git says of it. Git's own files are left out, since objects and reflogs only ever grow.
fn state(project: &Project) -> BTreeMap<PathBuf, String> {
    let mut state = picture(project);
    state.retain(|path, _| !path.starts_with(".git"));
    let git = "git fsck --no-dangling --no-reflogs 2>&1; git for-each-ref; git rev-parse HEAD; git ls-files --stage";
    state.insert(".git".into(), by_hand(project, git));
    state
}

fn goes_back_and_forth(project: &Project, seed: u64) {
    let mut random = Random(seed);
    by_hand(project, TREE);
    let (mut agent, mut story) = (Agent::new(project), format!("seed {seed}"));
    let mut points = Vec::new();
    for _ in 0..TURNS {
        let ([first, second, third], latch) = ([(); 3].map(|()| random.script()), project.latch());
        story += &format!("\n# a turn\n{first}\n# a command\n{second}\n{third}");
        let before = state(project);
        let start = agent.begin([&first, &format!("{second}\n{}\n{third}", latch.command())]);
        points.push((start, before));
        latch.wait_until_reached();
        let is_killed = random.below(2) == 0;
        if is_killed {
            story += "\n# the service was killed in that command";
            project.kill_service();
        }
        latch.open();
        agent.finish();
        if !is_killed {
            wait_until("a service to kill", || project.service_pid().is_some());
            project.kill_service();
        }
    }

    let last = state(project);
    for (start, before) in &points[random.below(TURNS)..] {
        let undo = agent.revert(*start);
        assert_same(&state(project), before, &format!("after the revert to {start} of {story}"));
        agent.revert(undo);
        assert_same(&state(project), &last, &format!("after undoing the revert to {start} of {story}"));
    }
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SIDEKEEP_TEST_SEEDS") else { return SEEDS };
    let (first, end) = range.split_once("..").expect("SIDEKEEP_TEST_SEEDS is a range such as 100..200");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn recorded_commands_go_back_and_forth_exactly() {
    seeds().for_each(|seed| goes_back_and_forth(&Project::sandboxed(), seed));
}

#[test]
fn compared_commands_go_back_and_forth_exactly() {
    seeds().for_each(|seed| goes_back_and_forth(&comparing_project(), seed));
}
