//! Has the sandbox prove itself early in a service's life, so that the first command need not wait for that.

use std::sync::Once;
use std::thread;

use tracing::warn;

use super::Assignment;

impl Assignment {
    /// It returns at once. The model's first answer calls it, so that the request before is not held up. A command
    /// that comes sooner waits for the same proof.
    pub(super) fn begin_to_prove_the_sandbox(&self) {
        static BEGUN: Once = Once::new();
        if self.config.settings.sandbox.enabled {
            BEGUN.call_once(|| {
                let (root, path) = (self.root.clone(), self.reach().trusted_path(&self.environment));
                let prove = move || {
                    if let Err(reason) = sidekeep_sandbox::probe(&root, path.as_deref()) {
                        warn!(%reason, "commands have no sandbox, so they ask");
                    }
                };
                thread::Builder::new().spawn(prove).ok();
            });
        }
    }
}
