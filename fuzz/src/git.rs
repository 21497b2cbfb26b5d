//! What git writes, and what it asks to have run outside the sandbox.

use serde_json::Value;
use sidekeep_sandbox::broker::Request;
use sidekeep_undo::parsers::{config, index, refs};

/// Each line is a request. One for SSH that is accepted gives ssh no other option, and the server no second command.
pub fn broker(input: &[u8]) -> bool {
    let check = |line: &str| {
        let credential = serde_json::from_str::<Request>(line).ok()?.credential()?;
        let Some((_, host)) = credential.split_once(':') else { return Some(()) };
        let request: Value = serde_json::from_str(line).ok()?;
        let arguments: Vec<_> = request["arguments"].as_array()?.iter().filter_map(Value::as_str).collect();
        let [options @ .., destination, remote] = &arguments[..] else { panic!("{line} has no destination") };
        let is_harmless = |option: &&str| {
            ["-4", "-6", "-p", "-o", "SendEnv=GIT_PROTOCOL"].contains(option) || option.parse::<u16>().is_ok()
        };
        assert!(options.iter().all(is_harmless) && !destination.starts_with('-'), "{line}");
        assert!(destination.to_lowercase().ends_with(host), "{line}");
        let unquoted: String = remote.split('\'').step_by(2).collect();
        assert!(
            unquoted.starts_with("git-") && !unquoted.contains(|c| ";&|$`<>()\n\\\"".contains(c)),
            "{line}"
        );
        assert!(credential.starts_with("ssh-push:") || !remote.starts_with("git-receive-pack"), "{line}");
        Some(())
    };
    String::from_utf8_lossy(input).lines().filter(|line| check(line).is_none()).count() == 0
}

/// The input is an index, a config, a list of refs or a log.
pub fn files(input: &[u8]) -> bool {
    // The first entry's times are what `git status` refreshes.
    let staged = index::staged(input);
    if staged.is_some() && input[8..12] != [0; 4] {
        let mut refreshed = input.to_vec();
        refreshed[12..28].fill(7);
        assert_eq!(index::staged(&refreshed), staged);
    }
    let is_plain = config::is_plain(input);
    assert!(!config::is_plain(&[input, b"\n[core]\n\tfsmonitor = program\n"].concat()));

    let (earlier, now) = input.split_at(input.len() / 2);
    assert!(refs::joined_logs(earlier, now).starts_with(earlier));
    if let Some(joined) = refs::with_remote_refs(earlier, now, |_, _| false) {
        let names = || refs::packed(&joined).map(|(name, _)| name);
        assert!(refs::packed(earlier).all(|(name, _)| names().any(|kept| kept == name)));
    }
    staged.is_some() || is_plain || refs::packed(input).next().is_some()
}
