//! Whether systemd ends the service at a logout, by the rules of logind.conf(5).
//!
//! The service stays in the control group of whatever started it. A login's own group is ended if
//! `KillUserProcesses` says so. That of the user's service manager, where a desktop puts its terminals, is ended
//! after the last logout unless the user lingers.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use sidekeep_domain::Environment;
use sidekeep_host::os;

use super::finding::{Check, Finding};
use crate::cli::workspace::Workspace;

/// An earlier folder takes precedence over a later one.
const FOLDERS: [&str; 4] = ["etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd"];

#[derive(Debug, PartialEq)]
enum Fate {
    NoLogind,
    Survives,
    EndsWithTheLogin,
    EndsWithTheLastLogin,
}

pub async fn check(workspace: &Workspace, environment: &Environment) -> Finding {
    if os::IS_MACOS {
        return Check::Logout
            .ok("macOS may end the service at a logout, and pauses it in sleep; its turns then go on");
    }
    if os::wsl::version().is_some() {
        return Check::Logout
            .warning(
                "Windows may stop WSL once its last terminal and editor have closed, and the service with it",
            )
            .remedy("Keep one open while the agent works. Its turns go on at the service's next start.");
    }
    let running = workspace.service_pid().await.ok().flatten();
    let pid = running.unwrap_or_else(std::process::id);
    let group = os::control_groups(pid);
    let user = environment.get("USER").or(environment.get("LOGNAME")).unwrap_or_default();
    let service = if running.is_some() { "the service" } else { "a service started from here" };
    let ends =
        |when| Check::Logout.warning(format!("{service} ends {when}; its turns go on at its next start"));
    match fate(Path::new("/"), &group, user) {
        Fate::NoLogind => Check::Logout.ok("systemd-logind is not running, so it ends nothing at a logout"),
        Fate::Survives => Check::Logout.ok(format!("{service} survives a logout")),
        Fate::EndsWithTheLastLogin => ends("at your last logout").remedy("Run: loginctl enable-linger"),
        Fate::EndsWithTheLogin => ends("with this login (logind's KillUserProcesses)").remedy(format!(
            "Run `loginctl enable-linger` once, and start your editor or `{}` with `systemd-run --user --scope`.",
            workspace.command("attach")
        )),
    }
}

/// `group` is the text of [`os::control_groups`].
fn fate(root: &Path, group: &str, user: &str) -> Fate {
    let is_in = |start: &str, end: &str| {
        group.split(['/', '\n']).any(|unit| unit.starts_with(start) && unit.ends_with(end))
    };
    if !root.join("run/systemd/seats").is_dir() {
        Fate::NoLogind
    } else if is_in("user@", ".service") {
        let lingers = root.join("var/lib/systemd/linger").join(user).is_file();
        if lingers { Fate::Survives } else { Fate::EndsWithTheLastLogin }
    } else if is_in("session-", ".scope") && kills(&settings(root), user) {
        Fate::EndsWithTheLogin
    } else {
        Fate::Survives
    }
}

/// Joins the first main file and then the drop-ins, in the order of their names.
fn settings(root: &Path) -> String {
    let folders = FOLDERS.map(|folder| root.join(folder));
    let main = folders.iter().map(|folder| folder.join("logind.conf")).find(|file| file.exists());
    let entries = folders.iter().rev().filter_map(|folder| folder.join("logind.conf.d").read_dir().ok());
    let by_name: BTreeMap<_, PathBuf> =
        entries.flatten().flatten().map(|entry| (entry.file_name(), entry.path())).collect();
    let drop_ins =
        by_name.into_values().filter(|file| file.extension().is_some_and(|ending| ending == "conf"));
    main.into_iter()
        .chain(drop_ins)
        .filter_map(|file| fs::read_to_string(file).ok())
        .collect::<Vec<_>>()
        .join("\n")
}

fn kills(settings: &str, user: &str) -> bool {
    let values = |key: &str| -> Vec<&str> {
        let pairs = settings.lines().filter_map(|line| line.split_once('='));
        pairs.filter(|(name, _)| name.trim() == key).map(|(_, value)| value.trim()).collect()
    };
    // Lists add up, and an empty value empties them.
    let list = |key: &str| -> Option<Vec<&str>> {
        let values = Some(values(key)).filter(|values| !values.is_empty())?;
        Some(
            values
                .into_iter()
                .rev()
                .take_while(|value| !value.is_empty())
                .flat_map(str::split_whitespace)
                .collect(),
        )
    };
    if list("KillExcludeUsers").unwrap_or(vec!["root"]).contains(&user) {
        return false;
    }
    if let Some(only) = list("KillOnlyUsers").filter(|only| !only.is_empty()) {
        return only.contains(&user);
    }
    // A distribution compiles its default in, and shows it as a comment. That of systemd itself is yes.
    let setting = values("KillUserProcesses").pop().or(values("#KillUserProcesses").first().copied());
    !setting
        .is_some_and(|value| ["no", "n", "false", "f", "off", "0"].contains(&value.to_lowercase().as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGIN: &str = "0::/user.slice/user-1000.slice/session-3.scope\n";
    const DESKTOP: &str = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/terminal.scope\n";

    #[test]
    fn the_lists_of_users_come_before_the_switch_and_the_switch_before_its_default() {
        for (settings, user, expected) in [
            ("", "dev", true),
            ("", "root", false),
            ("KillExcludeUsers=", "root", true),
            ("#KillUserProcesses=no", "dev", false),
            ("KillUserProcesses = yes\r\n#KillUserProcesses=no", "dev", true),
            ("KillUserProcesses=yes\nKillUserProcesses=Off", "dev", false),
            ("KillUserProcesses=no\nKillOnlyUsers=ops dev", "dev", true),
            ("KillUserProcesses=yes\nKillOnlyUsers=ops", "dev", false),
            ("KillOnlyUsers=dev\nKillExcludeUsers=dev\nKillExcludeUsers=ops", "dev", false),
            ("KillExcludeUsers=dev\nKillExcludeUsers=\nKillExcludeUsers=ops", "dev", true),
        ] {
            assert_eq!(kills(settings, user), expected, "{user} with {settings:?}");
        }
    }

    #[test]
    fn a_login_follows_the_last_drop_in_and_a_desktop_follows_lingering() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let fate = |group| fate(root.path(), group, "dev");
        assert_eq!(fate(LOGIN), Fate::NoLogind);
        write("run/systemd/seats/seat0", "");
        write("usr/lib/systemd/logind.conf", "[Login]\n#KillUserProcesses=no");
        assert_eq!((fate(LOGIN), fate(DESKTOP)), (Fate::Survives, Fate::EndsWithTheLastLogin));

        write("usr/lib/systemd/logind.conf.d/50-a.conf", "[Login]\nKillUserProcesses=yes");
        write("etc/systemd/logind.conf.d/10-b.conf", "[Login]\nKillUserProcesses=no");
        write("var/lib/systemd/linger/dev", "");
        assert_eq!((fate(LOGIN), fate(DESKTOP)), (Fate::EndsWithTheLogin, Fate::Survives));
        assert_eq!(fate("0::/system.slice/cron.service\n"), Fate::Survives);
        write("etc/systemd/logind.conf.d/50-a.conf", "");
        assert_eq!(fate(LOGIN), Fate::Survives);
    }
}
