//! Lists a session's checkpoints.

use std::ops::ControlFlow;

use sidekeep_journal::Order;
use sidekeep_protocol::facts::{Checkpoint, Trigger};
use sidekeep_protocol::methods::{CheckpointList, CheckpointSummary};
use sidekeep_protocol::{Fact, Refusal, Sequence, SessionId};

use super::Reader;

impl Reader {
    /// One that a person made names a point even without its snapshot, which an export leaves behind.
    pub(super) fn checkpoints(&self, id: &SessionId) -> Result<CheckpointList, Refusal> {
        self.read(|journal| {
            let mut checkpoints = journal.checkpoints(id)?;
            let mut requested = Vec::new();
            let all = (Sequence(0), journal.last_sequence(id)?);
            journal.scan_types(id, &["Checkpoint"], all, Order::OldestFirst, &mut |record| {
                if let Fact::Checkpoint(Checkpoint { snapshot_id, base_sequence, trigger, label }) =
                    record.fact
                    && trigger == Trigger::Request
                {
                    let created_at = record.timestamp;
                    requested.push(CheckpointSummary {
                        snapshot_id,
                        base_sequence,
                        trigger,
                        label,
                        created_at,
                    });
                }
                ControlFlow::Continue(())
            })?;
            checkpoints.append(&mut requested);
            checkpoints.sort_by_key(|checkpoint| checkpoint.base_sequence);
            checkpoints.dedup_by_key(|checkpoint| checkpoint.base_sequence);
            Ok(CheckpointList { checkpoints })
        })
    }
}
