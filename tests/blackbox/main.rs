//! Tests of the real binary, from the outside. Only the model is scripted; see `harness`.

mod agent;
mod approvals;
mod attach;
mod commands;
mod config;
mod durability;
mod files;
mod harness;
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
