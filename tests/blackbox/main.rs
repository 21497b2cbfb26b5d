//! Tests of the real binary, from the outside. Only the model is scripted; see `harness`.

mod agent;
mod approvals;
mod attach;
mod checkpoints;
mod commands;
mod compaction;
mod config;
mod context;
mod durability;
mod files;
mod fork;
mod harness;
mod looking;
mod lsp;
mod protocol_reference;
mod quickstart;
mod rpc;
mod run;
mod search;
mod service;
mod sessions;
mod shell;
mod streams;
mod terminal;
