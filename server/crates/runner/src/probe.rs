//! Tries whether commands can be recorded on this machine.

use std::sync::OnceLock;

use sidekeep_sandbox::Bubblewrap;

/// The error says why not. The first call blocks for a moment.
pub fn can_record(bubblewrap: &Bubblewrap) -> Result<(), String> {
    static TRIED: OnceLock<Result<(), String>> = OnceLock::new();
    TRIED.get_or_init(|| sidekeep_recorder::probe(bubblewrap.trial())).clone()
}
