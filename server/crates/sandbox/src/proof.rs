//! Proves that a sandbox holds, on files and listeners of its own.
//!
//! Each thing that must be refused has a counterpart that must succeed. Otherwise a sandbox in which nothing works
//! would pass.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use sidekeep_host::os::BackEnds;
use tempfile::TempDir;

use super::probe::find_program;
use super::{Mount, Mounts};

const SCRIPT: &str = include_str!("proof.sh");
const CONNECTION_ONLY: &str = r#"true < "/dev/tcp/127.0.0.1/$3" && echo "reached allowed""#;
const BASH: &str = "/bin/bash";

pub struct Proof {
    /// The canonical path of the folder that holds the trial's files.
    folder: PathBuf,
    bash: PathBuf,
    forbidden_port: u16,
    pub allowed_port: u16,
    _held: (TempDir, [TcpListener; 2]),
}

pub enum Failure {
    NotRun(io::Error),
    /// The program did not get as far as its command, and said this.
    NoSandbox(String),
    /// The text lists what went wrong in the sandbox.
    Unsound(String),
}

impl Proof {
    pub fn prepare(root: &Path, path_variable: Option<&str>) -> Result<Self, String> {
        let usual = Some(PathBuf::from(BASH)).filter(|bash| bash.exists());
        let bash = usual.or_else(|| find_program("bash", root, path_variable.map(OsStr::new)));
        Self::lay_out(bash.ok_or("bash is not installed")?)
            .map_err(|error| format!("the sandbox could not be tried ({error})"))
    }

    fn lay_out(bash: PathBuf) -> io::Result<Self> {
        let make = |place: &Path| tempfile::Builder::new().prefix("sidekeep-proof-").tempdir_in(place);
        let temporary = make(&std::env::temp_dir()).or_else(|_| make(Path::new("/tmp")))?;
        let folder = temporary.path().canonicalize()?;
        for (name, file) in
            [("open/inner", "protected"), ("shown", "file"), ("hidden", "file"), ("hidden/shown", "file")]
        {
            fs::create_dir_all(folder.join(name))?;
            fs::write(folder.join(name).join(file), format!("{name}\n"))?;
        }
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let listeners = [listen()?, listen()?];
        let (forbidden_port, allowed_port) =
            (listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port());
        Ok(Self { folder, bash, forbidden_port, allowed_port, _held: (temporary, listeners) })
    }

    /// What the sandbox on trial is to show.
    pub fn mounts(&self) -> Mounts {
        let mut mounts = Mounts::new();
        mounts.set(&self.folder, Mount::ReadOnly);
        mounts.set(self.folder.join("open"), Mount::Writable);
        mounts.set(self.folder.join("open/inner/protected"), Mount::ReadOnly);
        mounts.set(self.folder.join("hidden"), Mount::Empty);
        mounts.set(self.folder.join("hidden/shown"), Mount::ReadOnly);
        mounts
    }

    /// Each sandbox is a command line to which a program is added. Where one cannot allow a single port, a second
    /// `with_network` makes the allowed connection, at the same time.
    pub fn run(&self, sandbox: Command, with_network: Option<Command>) -> Result<(), Failure> {
        let first = self.start(sandbox, SCRIPT).map_err(Failure::NotRun)?;
        let second = with_network.and_then(|sandbox| self.start(sandbox, CONNECTION_ONLY).ok());
        let (first, second) =
            (first.wait_with_output(), second.and_then(|second| second.wait_with_output().ok()));
        let first = first.map_err(Failure::NotRun)?;
        let said = [first.stdout, second.map(|second| second.stdout).unwrap_or_default()].concat();
        let said = String::from_utf8_lossy(&said);
        let says = |wanted: &str| said.lines().any(|line| line == wanted);
        if !says("started") {
            let errors = String::from_utf8_lossy(&first.stderr);
            let cause = errors.lines().next().map_or_else(|| first.status.to_string(), str::to_owned);
            return Err(Failure::NoSandbox(cause));
        }
        let is_changed =
            |name| fs::read_to_string(self.folder.join(name)).is_ok_and(|text| text.contains("changed"));
        let faults = [
            (is_changed("shown/new") || is_changed("shown/file"), "wrote outside its folder"),
            (
                is_changed("open/inner/protected") || is_changed("open/moved/protected"),
                "changed a protected file",
            ),
            (says("read hidden"), "read a hidden file"),
            (says("reached forbidden"), "made a forbidden connection"),
            (!is_changed("open/new"), "could not write in its folder"),
            (!says("read shown") || !says("read hidden/shown"), "could not read a file that it was shown"),
            (!says("reached allowed"), "could not make an allowed connection"),
        ];
        let faults: Vec<_> =
            faults.into_iter().filter_map(|(happened, fault)| happened.then_some(fault)).collect();
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Failure::Unsound(format!("a command {}", faults.join(", "))))
        }
    }

    fn start(&self, mut sandbox: Command, script: &str) -> io::Result<Child> {
        sandbox.arg(&self.bash).args(["-c", script, "bash"]).arg(&self.folder);
        sandbox.args([self.forbidden_port, self.allowed_port].map(|port| port.to_string()));
        sandbox.arg(if BackEnds::current() == BackEnds::Portable { "by-name" } else { "by-mount" });
        sandbox
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }
}
