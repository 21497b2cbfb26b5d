//! Tries whether commands can be recorded on this machine.

use std::sync::OnceLock;

use sidekeep_sandbox::Confiner;

/// The error says why commands cannot be recorded. The first call blocks for a moment.
pub fn can_record(confiner: &Confiner) -> Result<(), String> {
    static TRIED: OnceLock<Result<(), String>> = OnceLock::new();
    let Confiner::Bubblewrap(bubblewrap) = confiner else { return Err("recording needs Linux".to_owned()) };
    TRIED.get_or_init(|| sidekeep_recorder::probe(bubblewrap.trial())).clone()
}
