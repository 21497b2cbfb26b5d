//! The input that is piped to `run TEXT`, as an attachment.
//!
//! Many callers leave a pipe open that they never write to, and a loop such as `while read … done < list` shares its
//! file with the commands in it. So unless `-` asks for the input, a silent pipe is not waited for, and a file is not read.

use std::io::{self, Read};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat, tell};
use serde_json::{Value, json};
use sidekeep_protocol::limits;

use crate::cli::failure::Failure;
use crate::cli::input::{lines, secrets};
use crate::cli::output;
use crate::cli::workspace::Workspace;
use crate::show::{Line, words};

const SECONDS_TO_BEGIN: u8 = 3;
const LABEL: &str = "stdin";

/// Reads a pipe, if its input begins soon.
pub async fn if_offered(workspace: &Workspace) -> Result<Option<Value>, Failure> {
    let Ok(status) = fstat(io::stdin()) else { return Ok(None) };
    match FileType::from_raw_mode(status.st_mode) {
        // Node gives its children sockets where others give pipes.
        FileType::Fifo | FileType::Socket if begins_soon().await => return whole(workspace).await,
        FileType::Fifo | FileType::Socket => output::warn(&[format!(
            "stdin was silent for {SECONDS_TO_BEGIN} s, so nothing is attached. A - after the task waits for it, and \
             --no-stdin does not wait at all"
        )]),
        FileType::RegularFile if status.st_size > 0 && tell(io::stdin()) == Ok(0) => {
            output::warn(&["stdin is a file, which is not attached. A - after the task attaches it"]);
        }
        _ => {}
    }
    Ok(None)
}

/// Reads stdin to its end. Input that is only white space attaches nothing.
pub async fn whole(workspace: &Workspace) -> Result<Option<Value>, Failure> {
    // A command can print a file and then remove it, so the secrets are learnt first.
    let redactor = secrets::redactor(workspace);
    let most = limits::PROMPT - LABEL.len();
    let mut read = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        io::stdin().take(most as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = match tokio::time::timeout(Duration::from_secs(SECONDS_TO_BEGIN.into()), &mut read).await {
        Ok(bytes) => bytes,
        Err(_) => {
            output::remark(Line::default(), "Waiting for the end of stdin…");
            read.await
        }
    };
    let bytes = bytes.map_err(io::Error::other)?;
    let bytes = bytes.map_err(lines::unreadable)?;
    if bytes.len() > most {
        let advice = "put it in a file and name that in the task";
        return Err(Failure::usage(format!("stdin is longer than the limit of {most} bytes; {advice}")));
    }
    if bytes.contains(&0) {
        return Err(Failure::usage("stdin is not UTF-8 text; convert it, or leave it out with --no-stdin"));
    }
    // A diff or a log may well hold a few bytes in another encoding.
    let mut text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    redactor.redact(&mut text);
    if text.trim().is_empty() {
        return Ok(None);
    }
    let size = words::count(text.lines().count(), "line");
    output::remark(Line::default(), &format!("Attached {size} from stdin."));
    Ok(Some(json!({ "kind": "terminal_selection", "label": LABEL, "quote": text })))
}

/// The end of the input counts as its beginning.
async fn begins_soon() -> bool {
    let wait = || {
        let patience = Timespec { tv_sec: SECONDS_TO_BEGIN.into(), tv_nsec: 0 };
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&patience)))
    };
    tokio::task::spawn_blocking(wait).await.is_ok_and(|ready| ready.is_ok_and(|ready| ready > 0))
}
