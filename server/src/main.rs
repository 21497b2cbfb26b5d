//! One binary in three roles: a front, a workspace's service, and the runner of one command.

mod acp;
mod cli;
mod client;
mod lsp;
mod rpc;
mod setup;

use std::process::ExitCode;

fn main() -> ExitCode {
    end_at_a_panic();
    // A runner starts for every command, so the hidden roles pay for no parser and no runtime.
    match std::env::args_os().nth(1) {
        Some(role) if role == sidekeep_tools::RUNNER_ARGUMENT => sidekeep_tools::runner_main(),
        Some(role) if role == client::SERVICE_ARGUMENT => client::service_main(),
        _ => cli::main(),
    }
}

/// A process that ends is recovered from, while one that had lost a thread would hold its turn for ever.
fn end_at_a_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !sidekeep_service::panic_is_expected() {
            report(panic);
            std::process::abort();
        }
    }));
}
