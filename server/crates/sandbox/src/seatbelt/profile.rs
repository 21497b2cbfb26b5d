//! Writes the plan's mounts as a Seatbelt profile.
//!
//! A path is only ever a parameter, so no name can become a rule. Seatbelt lets a later rule override an earlier one,
//! and a folder sorts before what is in it, so the deepest mount decides here too.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::apples_folders::{KINDS, ROOT};
use crate::{Mount, Mounts};

const BASE: &str = include_str!("base.sb");
const EXCEPTIONS: &str = include_str!("exceptions.sb");
const NETWORK: &str = include_str!("network.sb");

pub struct Profile {
    text: String,
    /// Each is known in the text as `P` and its place in this list.
    paths: Vec<PathBuf>,
}

impl Profile {
    /// It allows no connection. Whatever a mount would put in a path's place is refused instead.
    pub fn of(mounts: &Mounts) -> Self {
        let mut profile = Self { text: format!("{BASE}\n"), paths: Vec::new() };
        for (path, mount) in mounts.iter() {
            let rules: &[&str] = match mount {
                Mount::Writable => &["allow file-read* file-write*"],
                Mount::ReadOnly | Mount::Layered => &["allow file-read*", "deny file-write*"],
                Mount::Private(_) | Mount::StandIn(_) | Mount::Text(_) | Mount::Empty | Mount::Devices => {
                    &["deny file-read* file-write*"]
                }
                Mount::Link(_) => {
                    let link = profile.parameter(path);
                    profile.add(&format!("(allow file-read* (literal {link}))"));
                    continue;
                }
                Mount::Processes => continue,
            };
            let path = profile.parameter(path);
            // `subpath` alone would let a missing folder be made.
            rules.iter().for_each(|rule| profile.add(&format!("({rule} (literal {path}) (subpath {path}))")));
        }
        profile.add(&format!("\n{EXCEPTIONS}"));
        for folder in fixed_folders(mounts) {
            let folder = profile.parameter(folder);
            profile.add(&format!("(deny file-write-unlink (literal {folder}))"));
        }
        profile
    }

    /// Apple's programs take their temporary folder and their cache from the system, which adds this suffix. It must
    /// hold only letters, digits and dashes.
    pub fn allow_apples_folders(&mut self, suffix: &str) {
        let folders = format!("^{ROOT}/[^/]+/[^/]+/[{KINDS}]/{suffix}(/.*)?$");
        self.add(&format!("(allow file-read* file-write* (regex #\"{folders}\"))"));
    }

    /// Allows looking up a service that does not exist. No process can shed its sandbox, so that tells this command's
    /// processes from all others. The mark must hold only letters, digits and underscores.
    pub fn mark(&mut self, mark: &str) {
        self.add(&format!("(allow mach-lookup (global-name \"{mark}\"))"));
    }

    /// Keeps a link as it is, or a missing file missing. Putting it back afterwards is not enough where a process can
    /// outlive its command.
    pub fn fix_name(&mut self, path: &Path) {
        let name = self.parameter(path);
        self.add(&format!("(deny file-write-create file-write-unlink (literal {name}))"));
    }

    /// The command may make and reach Unix sockets in this folder.
    pub fn allow_sockets_in(&mut self, folder: &Path) {
        let folder = self.parameter(folder);
        self.add(&format!("(allow network-bind network-inbound (local unix-socket (subpath {folder})))"));
        self.add(&format!("(allow network-outbound (remote unix-socket (subpath {folder})))"));
    }

    pub fn allow_port(&mut self, port: u16) {
        self.add(&format!("(allow network-outbound (remote ip \"localhost:{port}\"))"));
    }

    pub fn allow_the_network(&mut self) {
        self.add(&format!("\n{NETWORK}"));
    }

    /// Makes `sandbox_exec` a command line to which a program is added.
    pub fn give_to(&self, sandbox_exec: &mut Command) {
        sandbox_exec.arg("-p").arg(&self.text);
        for (number, path) in self.paths.iter().enumerate() {
            let mut definition = OsString::from(format!("-DP{number}="));
            definition.push(path);
            sandbox_exec.arg(definition);
        }
        sandbox_exec.arg("--");
    }

    fn add(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    fn parameter(&mut self, path: &Path) -> String {
        let number = self.paths.iter().position(|known| known == path).unwrap_or_else(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        });
        format!("(param \"P{number}\")")
    }
}

/// A rule holds for a path, so renaming a folder would carry what is in it away from its rule. These are the writable
/// folders on the way to any mount.
fn fixed_folders(mounts: &Mounts) -> BTreeSet<&Path> {
    let ruled = mounts.iter().filter(|(_, mount)| !matches!(mount, Mount::Link(_)));
    ruled.flat_map(|(path, _)| path.ancestors()).filter(|path| mounts.is_writable(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ODD: &str = "/Users/me/a \"b\") (allow default)\n";

    fn plan() -> Mounts {
        let mut mounts = Mounts::new();
        mounts.set("/Users/me", Mount::Private("/state/home".into()));
        mounts.set("/Users/me/.cargo", Mount::Layered);
        mounts.set("/Users/me/.cargo/credentials.toml", Mount::StandIn("/dev/null".into()));
        mounts.set("/Users/me/bin", Mount::Link("tools/bin".into()));
        mounts.set("/Users/me/work", Mount::Writable);
        mounts.set("/Users/me/work/sub/.git/config", Mount::ReadOnly);
        mounts
    }

    /// The rules that are not the same for every command, with their parameters filled in.
    fn own_rules(profile: &Profile) -> String {
        let text =
            [BASE, EXCEPTIONS].iter().fold(profile.text.clone(), |text, fixed| text.replace(fixed, ""));
        let filled = profile.paths.iter().enumerate().fold(text, |text, (number, path)| {
            text.replace(&format!("(param \"P{number}\")"), &path.display().to_string())
        });
        filled.lines().filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
    }

    #[test]
    fn each_mount_is_a_rule_after_that_of_its_folder_and_the_way_to_it_cannot_be_renamed() {
        let mut profile = Profile::of(&plan());
        profile.allow_sockets_in("/state/tmp".as_ref());
        profile.allow_port(4000);
        let expected = "\
            (allow file-read* (literal /) (subpath /))\n\
            (deny file-write* (literal /) (subpath /))\n\
            (deny file-read* file-write* (literal /Users/me) (subpath /Users/me))\n\
            (allow file-read* (literal /Users/me/.cargo) (subpath /Users/me/.cargo))\n\
            (deny file-write* (literal /Users/me/.cargo) (subpath /Users/me/.cargo))\n\
            (deny file-read* file-write* (literal /Users/me/.cargo/credentials.toml) \
            (subpath /Users/me/.cargo/credentials.toml))\n\
            (allow file-read* (literal /Users/me/bin))\n\
            (allow file-read* file-write* (literal /Users/me/work) (subpath /Users/me/work))\n\
            (allow file-read* (literal /Users/me/work/sub/.git/config) (subpath /Users/me/work/sub/.git/config))\n\
            (deny file-write* (literal /Users/me/work/sub/.git/config) (subpath /Users/me/work/sub/.git/config))\n\
            (deny file-read* file-write* (literal /dev) (subpath /dev))\n\
            (deny file-write-unlink (literal /Users/me/work))\n\
            (deny file-write-unlink (literal /Users/me/work/sub))\n\
            (deny file-write-unlink (literal /Users/me/work/sub/.git))\n\
            (allow network-bind network-inbound (local unix-socket (subpath /state/tmp)))\n\
            (allow network-outbound (remote unix-socket (subpath /state/tmp)))\n\
            (allow network-outbound (remote ip \"localhost:4000\"))\n";
        assert_eq!(own_rules(&profile), expected);
    }

    #[test]
    fn a_fixed_name_can_be_neither_made_nor_removed_and_only_its_own_mark_and_folders_are_allowed() {
        let mut profile = Profile::of(&plan());
        profile.fix_name("/Users/me/work/.git/commondir".as_ref());
        profile.allow_apples_folders("sidekeep-1");
        profile.mark("MARK_1");
        let expected = "\
            (deny file-write-create file-write-unlink (literal /Users/me/work/.git/commondir))\n\
            (allow file-read* file-write* (regex #\"^/private/var/folders/[^/]+/[^/]+/[0CT]/sidekeep-1(/.*)?$\"))\n\
            (allow mach-lookup (global-name \"MARK_1\"))\n";
        assert!(own_rules(&profile).ends_with(expected), "{}", own_rules(&profile));
    }

    #[test]
    fn no_later_rule_allows_cloning_a_folder_or_looking_up_a_service_by_a_pattern() {
        let mut profile = Profile::of(&plan());
        profile.allow_the_network();
        for (denial, allowance) in [
            ("(deny file-clone (vnode-type DIRECTORY))", "file-clone"),
            ("(deny mach-lookup (xpc-service-name-prefix \"\"))", "xpc-service-name"),
        ] {
            let (_, later) = profile.text.split_once(denial).expect(denial);
            assert!(!later.contains(allowance) && !later.contains("file*"), "{allowance}");
        }
        // A pattern would also allow another command's mark.
        assert!(!profile.text.contains("global-name-"));
    }

    #[test]
    fn no_path_is_in_the_text() {
        let mut mounts = plan();
        mounts.set(ODD, Mount::Writable);
        let (profile, mut command) = (Profile::of(&mounts), Command::new("sandbox-exec"));
        profile.give_to(&mut command);
        assert!(!profile.text.contains("/Users") && !profile.text.contains("allow default"));
        assert!(command.get_args().any(|argument| argument.to_string_lossy().ends_with(&format!("={ODD}"))));
    }

    #[test]
    fn it_denies_by_default_and_no_profile_reaches_the_keychain_or_starts_a_program_outside() {
        let mut profile = Profile::of(&plan());
        let rules = |profile: &Profile| {
            profile.text.lines().filter(|line| !line.starts_with(';')).collect::<String>()
        };
        assert!(
            rules(&profile).starts_with("(version 1)(deny default)") && !rules(&profile).contains("network")
        );
        profile.allow_the_network();
        profile.allow_apples_folders("sidekeep-1");
        let rules = rules(&profile);
        for name in [
            "SecurityServer",
            "securityd",
            "appleevent",
            "launchservices",
            "lsopen",
            "pasteboard",
            "cfprefsd",
        ] {
            assert!(!rules.contains(name), "{name}");
        }
        assert_eq!(rules.matches('(').count(), rules.matches(')').count());
    }
}
