//! What is different on macOS and under WSL. On plain Linux there is nothing to say.

use std::path::Path;

use sidekeep_host::os::wsl::{self, Version};
use sidekeep_host::os::{self, Writers};

use super::finding::{Check, Finding};

pub fn check(root: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    if os::IS_MACOS {
        findings.push(Check::System.ok(
            "macOS, where the sandbox has no localhost or /tmp of its own and undo compares, so more commands ask",
        ));
    }
    if let Some(version) = wsl::version() {
        findings.extend(of_wsl(version, wsl::is_on_a_windows_drive(root)));
    }
    if let Err(error) = Writers::can_be_found() {
        let message = format!("a revert cannot tell which files other programs are writing: {error}");
        findings.push(Check::System.warning(message).remedy("Stop such programs before you revert."));
    }
    findings
}

fn of_wsl(version: Version, is_on_a_windows_drive: bool) -> Vec<Finding> {
    let system = match version {
        Version::One => Check::System
            .warning("WSL 1 has no Linux kernel, so there is no sandbox and commands ask")
            .remedy("In PowerShell, run: wsl --set-version DISTRIBUTION 2"),
        Version::Two => Check::System.ok("Linux under WSL 2"),
    };
    let drive = Check::System
        .warning("the workspace is on a Windows drive, which is slow, ignores case, and keeps no modes")
        .remedy(
            "Clone it under your Linux home folder, and open it there with your editor's support for WSL.",
        );
    [system].into_iter().chain(is_on_a_windows_drive.then_some(drive)).collect()
}
