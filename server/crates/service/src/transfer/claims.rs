//! Gives the ids in a file to one import at a time.
//!
//! An import keeps file versions under its ids before the journal has them, and frees those if it fails. Another import
//! with the same ids would lose its own.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sidekeep_protocol::SessionId;

/// The ids are free again once this is dropped.
pub type Claim = Arc<[SessionId]>;

#[derive(Default)]
pub struct Claims(Mutex<Vec<Weak<[SessionId]>>>);

impl Claims {
    /// This is `None` if another import has any of them.
    pub fn claim(&self, ids: &[SessionId]) -> Option<Claim> {
        let mut claims = self.0.lock();
        claims.retain(|claim| claim.strong_count() > 0);
        if claims.iter().filter_map(Weak::upgrade).any(|other| other.iter().any(|id| ids.contains(id))) {
            return None;
        }
        let claim = Claim::from(ids);
        claims.push(Arc::downgrade(&claim));
        Some(claim)
    }
}
