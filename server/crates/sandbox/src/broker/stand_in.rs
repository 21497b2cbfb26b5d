//! The process that git runs in the sandbox, in the place of `gpg`, `ssh-keygen` or `ssh`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, fs, thread};

use super::{Frame, Program, REAL_HOME, Request, SERVICE, SOCKET};

const RETRY: Duration = Duration::from_millis(50);

/// Gives `None` if this process was not started as a stand-in.
pub fn run_if_standing_in() -> Option<ExitCode> {
    let called = PathBuf::from(env::args_os().next()?);
    let (folder, name) = (called.parent()?, called.file_name()?);
    let mut programs = Program::SIGNERS.into_iter().chain([Program::Ssh]);
    let program = programs.find(|program| name == program.name())?;
    Some(ExitCode::from(stand_in(program, &folder.join(SERVICE).join(SOCKET)).unwrap_or_else(|error| {
        writeln!(io::stderr(), "cannot run {}: {error}", program.name()).ok();
        1
    })))
}

fn stand_in(program: Program, socket: &Path) -> io::Result<u8> {
    let mut arguments: Vec<_> =
        env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let message = (program == Program::SshKeygen).then(|| arguments.pop()).flatten();
    let key = message.as_ref().and_then(|_| fs::read_to_string(arguments.get(5)?).ok());
    // A project's tests may sign with keys that they have made in the sandbox.
    let has_own_keys = match program {
        Program::SshKeygen => key.as_ref().is_some_and(|key| key.contains("PRIVATE KEY")),
        Program::Ssh => false,
        _ => env::var_os("GNUPGHOME")
            .is_some_and(|folder| Path::new(&folder).join("private-keys-v1.d").exists()),
    };
    // Git has put its own `HOME` for the `~` of the key's path, and the key is in the user's.
    if let (Some(_), None, Some(file)) = (&message, &key, arguments.get_mut(5))
        && let (Ok(own), Ok(real)) = (env::var("HOME"), env::var(REAL_HOME))
        && let Some(rest) = file.strip_prefix(&own)
    {
        *file = real + rest;
    }
    let request = Request { program, arguments, public_key: key };
    if has_own_keys || request.credential().is_none() {
        return Err(Command::new(program.name()).args(env::args_os().skip(1)).exec());
    }
    let Some(message) = message else { return relay(socket, &request, io::stdin(), &mut io::stdout()) };
    let mut signature = Vec::new();
    let status = relay(socket, &request, File::open(&message)?, &mut signature)?;
    if status == 0 {
        fs::write(format!("{message}.sig"), signature)?;
    }
    Ok(status)
}

fn relay(
    socket: &Path,
    request: &Request,
    mut input: impl Read + Send + 'static,
    output: &mut dyn Write,
) -> io::Result<u8> {
    let line = serde_json::to_string(request)? + "\n";
    let ask = || {
        let mut service = UnixStream::connect(socket)?;
        service.write_all(line.as_bytes())?;
        read_frame(&mut service).map(|_| service)
    };
    // A service that has crashed is followed by another, which has the same question open.
    let mut service = loop {
        match ask() {
            Ok(service) => break service,
            Err(_) => thread::sleep(RETRY),
        }
    };
    let mut sender = service.try_clone()?;
    thread::Builder::new().spawn(move || {
        io::copy(&mut input, &mut sender).ok();
        sender.shutdown(Shutdown::Write).ok();
    })?;
    loop {
        match read_frame(&mut service)? {
            (kind, data) if kind == Frame::Output as u8 => {
                output.write_all(&data).and_then(|()| output.flush())?
            }
            (kind, data) if kind == Frame::Errors as u8 => io::stderr().write_all(&data)?,
            (_, data) => return Ok(data.first().copied().unwrap_or(1)),
        }
    }
}

fn read_frame(service: &mut UnixStream) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 5];
    service.read_exact(&mut header)?;
    let [kind, length @ ..] = header;
    let mut data = vec![0; u32::from_le_bytes(length) as usize];
    service.read_exact(&mut data).map(|()| (kind, data))
}
