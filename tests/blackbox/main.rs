//! Tests of the real binary, from the outside. Only the model is scripted; see `harness`.

mod harness;
mod agent;
mod approvals;
mod durability;
mod sessions;
mod streams;
mod lsp;
mod rpc;
mod service;
mod config;
mod quickstart;
mod files;
mod search;
mod shell;
