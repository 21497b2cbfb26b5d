//! One binary in three roles: a front, a workspace's service, and the runner of commands.

mod acp;
mod cli;
mod client;
mod lsp;
mod rpc;
mod show;

use std::io::{self, Write};
use std::process::ExitCode;

use sidekeep_files::overwrite;

fn main() -> ExitCode {
    end_at_a_panic();
    if let Some(exit) = sidekeep_sandbox::broker::run_if_standing_in() {
        return exit;
    }
    // A command waits for its runner to start, so the hidden roles pay for no parser and no runtime.
    match std::env::args_os().nth(1) {
        Some(role) if role == sidekeep_runner::RUNNER_ARGUMENT => exit_code(sidekeep_runner::run_runner()),
        Some(role) if role == sidekeep_runner::FIRST_PROCESS_ARGUMENT => {
            exit_code(sidekeep_runner::run_first_process())
        }
        Some(role) if role == overwrite::WRITER_ARGUMENT => exit_code(overwrite::run_writer()),
        Some(role) if role == sidekeep_sandbox::CONNECT_ARGUMENT => {
            exit_code(sidekeep_sandbox::run_connection())
        }
        Some(role) if role == client::SERVICE_ARGUMENT => client::service_main(),
        _ => cli::main(),
    }
}

/// How a hidden role ends.
fn exit_code(result: io::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    // Whoever would have read this may be gone.
    writeln!(io::stderr(), "{error}").ok();
    ExitCode::FAILURE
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
