//! Tests of the real binary, from the outside. Only the model is scripted; see `harness`.

mod harness;
mod agent;
mod approvals;
mod durability;
mod sessions;
