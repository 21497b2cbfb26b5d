//! Whether bubblewrap got as far as its command. Its exit status is 1 either way.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};

pub struct Status(Option<(PipeReader, PipeWriter)>);

impl Status {
    /// Seatbelt reports no status. It needs none, since no passing condition can keep it from starting.
    pub(crate) fn unreported() -> Self {
        Self(None)
    }

    /// Bubblewrap keeps the pipe from the command, so that cannot lie.
    pub(crate) fn ask(bubblewrap: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        fcntl_setfd(&writer, FdFlags::empty())?;
        bubblewrap.arg("--json-status-fd").arg(writer.as_raw_fd().to_string());
        Ok(Self(Some((reader, writer))))
    }

    /// Call this only once bubblewrap has exited by itself. It reports an exit code only for a command that it started.
    pub fn nothing_ran(self) -> bool {
        let Self(Some((mut reader, writer))) = self else { return false };
        let mut report = String::new();
        drop(writer);
        reader.read_to_string(&mut report).is_ok() && !report.contains("exit-code")
    }
}
