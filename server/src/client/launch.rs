//! Both ends of starting a service: the front that launches it, and the process that becomes it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use serde::{Deserialize, Serialize};
use sidekeep_host::{Folders, Store, os, process};
use sidekeep_protocol::Refusal;
use sidekeep_service::{Options, ServeError};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::ChildStdout;

use super::{Target, stop, unavailable};

/// As the first argument, it makes the program a service.
pub const SERVICE_ARGUMENT: &str = "__service";

/// What the service and its libraries read from the process's own environment. All else, keys above all, comes
/// over the socket.
const INHERITED: &[&str] = &[
    "HOME",
    "SIDEKEEP_LOG",
    os::BackEnds::VARIABLE,
    "RUST_BACKTRACE",
    "TMPDIR",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

pub enum Launched {
    Listening,
    /// Another front's service took the lock first.
    Beaten,
    /// The service ended without a report.
    Died,
}

/// The one line that a new service writes to its launcher.
#[derive(Serialize, Deserialize)]
enum Report {
    Listening,
    Beaten,
    Failed(String),
}

pub async fn launch(target: &Target, store: &Store) -> Result<Launched, Refusal> {
    let failed = |cause: String| unavailable(format!("cannot start the service: {cause}"));
    stop::clear_mark(store);
    let line = spawn(target, store).await.map_err(|error| failed(error.to_string()))?;
    match serde_json::from_str(&line) {
        Ok(Report::Listening) => Ok(Launched::Listening),
        Ok(Report::Beaten) => Ok(Launched::Beaten),
        Ok(Report::Failed(cause)) => Err(failed(cause)),
        Err(_) => Ok(Launched::Died),
    }
}

async fn spawn(target: &Target, store: &Store) -> io::Result<String> {
    let mut command = Command::new(os::own_image()?);
    command
        .arg0("sidekeep")
        .arg(SERVICE_ARGUMENT)
        .args([&target.workspace, store.folder(), &target.folders.config_file, &target.folders.state])
        .env_clear()
        .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut go_between = process::detach(&mut command).spawn()?;
    // This fails only if the front inherited an ignored SIGCHLD, and then there is nothing to reap.
    go_between.wait().ok();
    let pipe = ChildStdout::from_std(go_between.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?)?;
    let mut line = String::new();
    BufReader::new(pipe).read_line(&mut line).await?;
    Ok(line)
}

pub fn service_main() -> ExitCode {
    let paths: Vec<PathBuf> = std::env::args_os().skip(2).map(PathBuf::from).collect();
    let Ok([workspace, store, config_file, state]) = <[PathBuf; 4]>::try_from(paths) else {
        eprintln!("sidekeep: {SERVICE_ARGUMENT} is internal; use `sidekeep server start`");
        return ExitCode::from(2);
    };
    os::name_this_process("sidekeep");
    let (folders, store_folder) = (Folders { config_file, state }, store.clone());
    let options = Options {
        folders,
        home: super::target::home(),
        store: Store::at(store),
        workspace,
        environment: None,
    };
    let mut image = None;
    let listening = || {
        image = os::HeldImage::take(&store_folder);
        report(&Report::Listening);
    };
    match sidekeep_service::serve(options, listening) {
        Ok(()) => ExitCode::SUCCESS,
        Err(ServeError::AlreadyRunning) => {
            report(&Report::Beaten);
            ExitCode::SUCCESS
        }
        Err(ServeError::Failed(cause)) => {
            report(&Report::Failed(cause));
            ExitCode::FAILURE
        }
    }
}

/// Writes the report, and lets go of the pipe. The launcher may be gone already, which is no reason to stop.
fn report(report: &Report) {
    writeln!(io::stdout(), "{}", sidekeep_protocol::rpc::to_raw(report)).ok();
    if let Ok(null) = File::options().write(true).open("/dev/null") {
        rustix::stdio::dup2_stdout(null).ok();
    }
}
