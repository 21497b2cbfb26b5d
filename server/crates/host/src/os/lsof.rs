//! Asks `lsof`, which macOS comes with, which files the user's processes have open for writing.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

const PLACES: [&str; 2] = ["/usr/sbin/lsof", "/usr/bin/lsof"];

/// A file is known by its device and its inode, since `lsof` rewrites unusual names.
#[derive(Debug, PartialEq)]
pub struct Written {
    pub pid: i32,
    pub file: (u64, u64),
}

pub fn written_files() -> io::Result<Vec<Written>> {
    let program = PLACES.into_iter().find(|place| Path::new(place).exists());
    let mut lsof = Command::new(program.ok_or_else(|| io::Error::other("lsof is not installed"))?);
    // It looks up no names of hosts or ports, and leaves out libraries and working folders.
    lsof.args(["-n", "-P", "-w", "-F", "pfatDi", "-a", "-d", "0-1048576", "-u"]);
    lsof.arg(rustix::process::geteuid().as_raw().to_string());
    // Its exit status is 1 whenever a process has ended meanwhile.
    let output = lsof.env_clear().current_dir("/").stdin(Stdio::null()).stderr(Stdio::null()).output()?;
    if output.stdout.is_empty() {
        return Err(io::Error::other(format!("lsof listed nothing ({})", output.status)));
    }
    Ok(written_in(&String::from_utf8_lossy(&output.stdout)))
}

/// Each line is one field, after its letter. `p` begins a process and `f` a descriptor, whose inode comes last.
fn written_in(listing: &str) -> Vec<Written> {
    let (mut found, mut pid) = (Vec::new(), None);
    let (mut is_written, mut is_regular, mut device) = (false, false, None);
    for (letter, value) in listing.lines().filter_map(|line| line.split_at_checked(1)) {
        match letter {
            "p" => pid = value.parse().ok(),
            "f" => (is_written, is_regular, device) = (false, false, None),
            "a" => is_written = matches!(value, "w" | "u"),
            "t" => is_regular = value == "REG",
            "D" => device = u64::from_str_radix(value.trim_start_matches("0x"), 16).ok(),
            "i" if is_written && is_regular => {
                let file = device.zip(value.parse().ok());
                found.extend(pid.zip(file).map(|(pid, file)| Written { pid, file }));
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_regular_files_that_are_open_for_writing_count() {
        let listing = "p7\nf0\nau\ntCHR\nD0x5\ni4\nf3\nar\ntREG\nD0x1000012\ni10\nf4\naw\ntREG\nD0x1000012\ni11\n\
            p8\nf1\naw\ntPIPE\nf9\nau\ntREG\nD0xfe00\ni12\n";
        let written = [Written { pid: 7, file: (0x0100_0012, 11) }, Written { pid: 8, file: (0xfe00, 12) }];
        assert_eq!(written_in(listing), written);
    }
}
