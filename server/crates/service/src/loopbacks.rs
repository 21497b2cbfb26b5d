//! Holds the loopback of each session that is at work, so that no command has to make it afresh.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_host::Store;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_network::Mailbox;
use sidekeep_protocol::SessionId;
use sidekeep_runner::Scratch;

#[derive(Clone)]
pub struct Loopbacks {
    pub store: Store,
    held: Arc<Mutex<BTreeMap<SessionId, Arc<Loopback>>>>,
}

impl Loopbacks {
    pub fn new(store: Store) -> Self {
        Self { store, held: Arc::default() }
    }

    pub fn mailbox(&self) -> Mailbox {
        Mailbox::at(self.store.hosts())
    }

    /// The first call for a session blocks for a moment.
    pub fn of(&self, session: &SessionId, scratch: &Scratch) -> io::Result<Arc<Loopback>> {
        if let Some(held) = self.held.lock().get(session) {
            return Ok(held.clone());
        }
        let loopback = Arc::new(Loopback::share(self.store.folder(), &scratch.loopback())?);
        // A system may let the namespace be made, and then not let it be used.
        loopback.socket((Loopback::SPARE_ADDRESS, 0).into())?;
        self.held.lock().insert(session.clone(), loopback.clone());
        Ok(loopback)
    }

    pub fn release(&self, session: &SessionId) {
        self.held.lock().remove(session);
    }
}
