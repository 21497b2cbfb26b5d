//! What must hold of each parser of ours, whatever it is fed. `scripts/fuzz` searches for inputs that break
//! it. The tests here run the same checks on the seeds, so a target cannot fall behind its parser.

mod framing;
mod globs;
mod import;
mod mutator;
mod recap;
mod streams;

pub use mutator::Mutator;
use sidekeep_protocol::facts::Api;

pub struct Target {
    /// Its seeds are in `fuzz/seeds/NAME`.
    pub name: &'static str,
    /// Panics if a property fails. Says whether the parser accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// Files whose quoted words the parser knows, from the repository's root.
    vocabulary: &'static [&'static str],
}

pub static TARGETS: [Target; 9] = [
    Target { name: "lines", check: framing::lines, vocabulary: &["server/crates/protocol/src/rpc.rs"] },
    Target { name: "frames", check: framing::frames, vocabulary: &["server/crates/protocol/src/rpc.rs"] },
    Target {
        name: "chat",
        check: |input| streams::check(Api::OpenAiChat, input),
        vocabulary: &[
            "server/crates/models/src/openai_chat/reply.rs",
            "server/crates/models/src/openai_chat/calls.rs",
            "server/crates/models/src/openai_chat/opaque.rs",
        ],
    },
    Target {
        name: "responses",
        check: |input| streams::check(Api::OpenAiResponses, input),
        vocabulary: &["server/crates/models/src/openai_responses/reply.rs"],
    },
    Target {
        name: "messages",
        check: |input| streams::check(Api::Anthropic, input),
        vocabulary: &["server/crates/models/src/anthropic/reply.rs"],
    },
    Target { name: "recap", check: recap::check, vocabulary: &["server/crates/assist/src/reply.rs"] },
    Target { name: "globs", check: globs::check, vocabulary: &[] },
    Target { name: "commands", check: commands, vocabulary: &["server/crates/permissions/src/tests.rs"] },
    Target { name: "import", check: import::check, vocabulary: &["protocol.schema.json"] },
];

/// As a command, whose `sh -c` and `eval` are followed, and as a rule.
fn commands(input: &[u8]) -> bool {
    let script = String::from_utf8_lossy(input);
    sidekeep_permissions::can_switch_branch(&script);
    sidekeep_permissions::check_rule(&script).is_ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use super::*;

    fn entries(folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn every_target_accepts_its_seeds_and_holds_near_them() {
        let folders = entries(Path::new("seeds"));
        assert_eq!(folders.len(), TARGETS.len());
        for folder in folders {
            let target = TARGETS.iter().find(|target| folder.ends_with(target.name)).unwrap();
            let mutator = Mutator::new(target);
            for file in entries(&folder) {
                let seed = fs::read(&file).unwrap();
                assert!((target.check)(&seed), "{} is refused", file.display());
                let changed =
                    (0..(100_000 / seed.len() as u64).min(50)).filter_map(|n| mutator.mutate(&seed, n));
                changed.for_each(|input| _ = (target.check)(&input));
            }
        }
    }
}
