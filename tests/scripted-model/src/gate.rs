//! Holds a reply until the test lets it go.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::PATIENCE;

/// Closed at first; once opened it stays open. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<(Mutex<State>, Condvar)>);

#[derive(Debug, Default)]
struct State {
    reached: bool,
    open: bool,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.change(|state| state.open = true);
    }

    /// Returns once a reply has sent all that comes before the gate.
    #[track_caller]
    pub fn wait_until_reached(&self) {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        changed.wait_while_for(&mut state, |state| !state.reached, PATIENCE);
        assert!(state.reached, "no reply reached the gate");
    }

    pub(crate) fn arrive(&self) {
        self.change(|state| state.reached = true);
    }

    pub(crate) fn opens_within(&self, time: Duration) -> bool {
        let (state, changed) = &*self.0;
        let mut state = state.lock();
        changed.wait_while_for(&mut state, |state| !state.open, time);
        state.open
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let (state, changed) = &*self.0;
        change(&mut state.lock());
        changed.notify_all();
    }
}
