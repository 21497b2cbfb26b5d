//! Runs each target on its seeds and on changes of them, so that no target can fall behind its parser.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use sidekeep_fuzz::{Mutator, TARGETS};

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_target_accepts_its_seeds_and_holds_near_them() {
    let folders = entries(Path::new("seeds"));
    assert_eq!(folders.len(), TARGETS.len());
    let mut failed = Vec::new();
    for folder in folders {
        let target = TARGETS.iter().find(|target| folder.ends_with(target.name)).unwrap();
        let mutator = Mutator::new(target);
        let holds = |file: &PathBuf| {
            let seed = fs::read(file).unwrap();
            assert!((target.check)(&seed), "{} is refused", file.display());
            let changed = (0..(100_000 / seed.len() as u64).min(50)).filter_map(|n| mutator.mutate(&seed, n));
            changed.for_each(|input| _ = (target.check)(&input));
        };
        failed.extend(entries(&folder).into_iter().filter(|file| catch_unwind(|| holds(file)).is_err()));
    }
    assert!(failed.is_empty(), "these fail: {failed:?}");
}
