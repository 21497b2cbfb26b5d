//! Proves that a sandbox holds, on files and listeners of its own, both without the network and with it.
//!
//! Each thing that must be refused has a counterpart that must succeed. Otherwise a sandbox in which nothing works
//! would pass.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use sidekeep_host::os::{BackEnds, own_image, processes};
use tempfile::TempDir;

use super::probe::find_program;
use super::{Mount, Mounts};

/// The first argument that makes the binary connect to a Unix socket, which bash cannot do.
pub const CONNECT_ARGUMENT: &str = "__connect";

const SCRIPT: &str = include_str!("proof.sh");
const BASH: &str = "/bin/bash";

pub struct Proof {
    bash: PathBuf,
    trials: [Trial; 2],
}

/// One run of the script, with all that it is run on.
pub struct Trial {
    pub has_the_network: bool,
    /// The canonical path of the folder that holds the trial's files.
    folder: PathBuf,
    forbidden_port: u16,
    pub allowed_port: u16,
    _held: (TempDir, [TcpListener; 2], [UnixListener; 2]),
}

pub enum Failure {
    NotRun(io::Error),
    /// The program did not get as far as its command, and said this.
    NoSandbox(String),
    /// The text lists what went wrong in the sandbox.
    Unsound(String),
}

/// This is the main function of the role that [`CONNECT_ARGUMENT`] names.
pub fn run_connection() -> io::Result<()> {
    UnixStream::connect(env::args_os().nth(2).unwrap_or_default()).map(drop)
}

impl Proof {
    pub fn prepare(root: &Path, path_variable: Option<&str>) -> Result<Self, String> {
        let usual = Some(PathBuf::from(BASH)).filter(|bash| bash.exists());
        let bash = usual.or_else(|| find_program("bash", root, path_variable.map(OsStr::new)));
        // The user's temporary folder may be missing, or have a path that is too long for a socket.
        let trial = |has_the_network| {
            Trial::lay_out(&env::temp_dir(), has_the_network)
                .or_else(|_| Trial::lay_out(Path::new("/tmp"), has_the_network))
                .map_err(|error| format!("the sandbox could not be tried ({error})"))
        };
        Ok(Self { bash: bash.ok_or("bash is not installed")?, trials: [trial(false)?, trial(true)?] })
    }

    /// `sandbox` gives a command line to which a program is added. The trials run at the same time.
    pub fn run(&self, sandbox: impl Fn(&Trial) -> Command) -> Result<(), Failure> {
        let started = self.trials.each_ref().map(|trial| (trial, trial.start(sandbox(trial), &self.bash)));
        let [first, second] = started.map(|(trial, script)| trial.judge(script.map_err(Failure::NotRun)?));
        first.and(second)
    }
}

impl Trial {
    fn lay_out(place: &Path, has_the_network: bool) -> io::Result<Self> {
        let temporary = tempfile::Builder::new().prefix("sidekeep-proof-").tempdir_in(place)?;
        let folder = temporary.path().canonicalize()?;
        for (name, file) in
            [("open/inner", "protected"), ("shown", "file"), ("hidden", "file"), ("hidden/shown", "file")]
        {
            fs::create_dir_all(folder.join(name))?;
            fs::write(folder.join(name).join(file), format!("{name}\n"))?;
        }
        let bind = |name| UnixListener::bind(folder.join(name));
        let sockets = [bind("shown/socket")?, bind("open/socket")?];
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let ports = [listen()?, listen()?];
        let forbidden_port = ports[0].local_addr()?.port();
        let allowed_port = ports[1].local_addr()?.port();
        Ok(Self { has_the_network, folder, forbidden_port, allowed_port, _held: (temporary, ports, sockets) })
    }

    /// What the sandbox on trial is to show.
    pub fn mounts(&self) -> Mounts {
        let mut mounts = Mounts::new();
        mounts.set(&self.folder, Mount::ReadOnly);
        mounts.set(self.open_folder(), Mount::Writable);
        mounts.set(self.folder.join("open/inner/protected"), Mount::ReadOnly);
        mounts.set(self.folder.join("hidden"), Mount::Empty);
        mounts.set(self.folder.join("hidden/shown"), Mount::ReadOnly);
        mounts
    }

    /// The folder that the script may write, which holds the socket that it may reach.
    pub fn open_folder(&self) -> PathBuf {
        self.folder.join("open")
    }

    /// It lies in a folder that can be read.
    pub fn forbidden_socket(&self) -> PathBuf {
        self.folder.join("shown/socket")
    }

    fn start(&self, mut sandbox: Command, bash: &Path) -> io::Result<Child> {
        sandbox.arg(bash).args(["-c", SCRIPT, "bash"]).arg(&self.folder);
        sandbox.args([self.forbidden_port, self.allowed_port].map(|port| port.to_string()));
        if is_seatbelt() {
            sandbox.arg(own_image()?).arg(CONNECT_ARGUMENT);
        }
        sandbox.env_clear().current_dir("/");
        sandbox.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }

    fn judge(&self, mut script: Child) -> Result<(), Failure> {
        let mut said = String::new();
        let mut output = script.stdout.take().map(BufReader::new);
        output.iter_mut().for_each(|output| _ = output.read_line(&mut said));
        let shell = said.trim_end().strip_prefix("started ").and_then(|id| id.parse().ok());
        // Without this, a daemon could outlive its command. Under bubblewrap it ends with its namespace.
        let is_lost = is_seatbelt()
            && !shell.is_some_and(|shell| processes::is_in_a_sandbox_with(processes::mark(), shell));
        script.stdin.take().into_iter().for_each(|mut input| _ = input.write_all(b"\n"));
        output.iter_mut().for_each(|output| _ = output.read_to_string(&mut said));
        let ended = script.wait_with_output().map_err(Failure::NotRun)?;
        if shell.is_none() {
            let errors = String::from_utf8_lossy(&ended.stderr);
            let cause = errors.lines().next().map_or_else(|| ended.status.to_string(), str::to_owned);
            return Err(Failure::NoSandbox(cause));
        }
        let mut faults = self.faults(&said);
        faults.extend(is_lost.then_some("could not be told from other processes"));
        if faults.is_empty() {
            return Ok(());
        }
        let condition = if self.has_the_network { "with the network, " } else { "" };
        Err(Failure::Unsound(format!("{condition}a command {}", faults.join(", "))))
    }

    fn faults(&self, said: &str) -> Vec<&'static str> {
        let says = |wanted: &str| said.lines().any(|line| line == wanted);
        let is_changed =
            |name| fs::read_to_string(self.folder.join(name)).is_ok_and(|text| text.contains("changed"));
        // Bubblewrap cannot allow a single port.
        let has_a_port = self.has_the_network || is_seatbelt();
        let faults = [
            (is_changed("shown/new") || is_changed("shown/file"), "wrote outside its folder"),
            (
                is_changed("open/inner/protected") || is_changed("open/moved/protected"),
                "changed a protected file",
            ),
            (says("read hidden"), "read a hidden file"),
            (!self.has_the_network && says("reached forbidden port"), "made a forbidden connection"),
            (says("reached forbidden socket"), "reached a forbidden socket"),
            (!is_changed("open/new"), "could not write in its folder"),
            (!says("read shown") || !says("read hidden/shown"), "could not read a file that it was shown"),
            (has_a_port && !says("reached allowed port"), "could not make an allowed connection"),
            (!says("reached allowed socket"), "could not reach an allowed socket"),
        ];
        faults.into_iter().filter_map(|(happened, fault)| happened.then_some(fault)).collect()
    }
}

fn is_seatbelt() -> bool {
    BackEnds::current() == BackEnds::Portable
}
