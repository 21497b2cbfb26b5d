//! Hands the target that `FUZZ_TARGET` names to libFuzzer. `scripts/fuzz` builds and runs it.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use sidekeep_fuzz::{Mutator, TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a folder in fuzz/seeds")
});
static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| Mutator::new(&TARGET));

fuzz_target!(
    init: {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !sidekeep_permissions::panic_is_expected() {
                report(panic);
            }
        }));
    },
    |input: &[u8]| {
        (TARGET.check)(input);
    }
);

fuzz_mutator!(|buffer: &mut [u8], length: usize, room: usize, seed: u32| {
    let changed = seed.is_multiple_of(2).then(|| MUTATOR.mutate(&buffer[..length], seed.into())).flatten();
    match changed.filter(|changed| changed.len() <= room) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(buffer, length, room),
    }
});
