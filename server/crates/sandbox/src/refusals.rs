//! Tells the model when a failure is the sandbox's doing, and how to ask for more.
//!
//! The kernel refuses and the program reports it, so its words are all that there is to go by.

use sidekeep_domain::ToolOutcome;
use sidekeep_files::text::add_note;
use sidekeep_host::os::BackEnds;

use super::Sandbox;

const WRITE: [&str; 2] = ["read-only file system", "device or resource busy"];
/// Seatbelt refuses everything in the same words.
const SEATBELT: [&str; 2] = ["operation not permitted", "eperm"];
const GIT_CONFIG: &str = "could not write config file";
const NETWORK: [&str; 4] = [
    "could not resolve host",
    "failure in name resolution",
    "network is unreachable",
    "failed to connect to",
];
/// These are common in source code and logs, so they count only in a command that failed.
const NETWORK_FAILURE: [&str; 8] = [
    "connection refused",
    "couldn't resolve",
    "dial tcp",
    "eai_again",
    "econnrefused",
    "enetunreach",
    "enotfound",
    "name or service not known",
];
const MISSING: [&str; 3] = ["no such file", "enoent", "does not exist"];
const HIDDEN: [&str; 5] =
    ["docker daemon", "failed to connect to bus", "could not read username", "publickey", ".sock"];

impl Sandbox {
    /// The file among those that undo cannot keep which the command was refused, if its output names one.
    pub fn refused_unkept(&self, outcome: &ToolOutcome) -> Option<&std::path::Path> {
        let is_a_refusal =
            |line: &&str| SEATBELT.iter().chain(&WRITE).any(|sign| line.to_lowercase().contains(sign));
        let refusals: Vec<_> = outcome.output.lines().filter(is_a_refusal).collect();
        let is_named = |path: &std::path::Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            refusals.iter().any(|line| line.contains(&*name))
        };
        self.unkept.iter().map(|file| file.as_path()).find(|file| is_named(file))
    }

    /// A command that succeeded gets notes too, since `git switch` succeeds even if it could not set an upstream.
    pub fn explain(&self, command: &str, outcome: &mut ToolOutcome) {
        let (output, failed) = (outcome.output.to_lowercase(), outcome.error.is_some());
        let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        let mut note = |text: &str| add_note(&mut outcome.output, text);
        let is_seatbelt = BackEnds::current() == BackEnds::Portable;
        let open = if self.scope.is_some() { "your scope, ignored folders" } else { "the workspace" };
        if says(&[GIT_CONFIG]) {
            note("The sandbox keeps git's config read-only. To change it, ask with `unsandboxed: true`.");
        } else if is_seatbelt && (says(&SEATBELT) || says(&WRITE)) {
            note(&format!(
                "The sandbox lets a command write only in {open}, $TMPDIR and $HOME, which are its own, and never to \
                 git's hooks and config or Sidekeep's settings. Use $TMPDIR for /tmp, and ~ for the home folder. To \
                 listen on a port, ask with `network: true`. For anything else, ask with `unsandboxed: true`."
            ));
        } else if says(&WRITE) {
            note(&format!(
                "The sandbox lets a command write only in {open}, /tmp and its own layer over the home folder, and never to git's \
                 hooks and config or Sidekeep's settings. To write elsewhere, ask with `unsandboxed: true`."
            ));
        }
        // `curl -s` fails without a word.
        let is_silent_fetch = output.is_empty() && command.contains("://");
        // The proxy has given its own reason, and going round a refusal is not to be advised.
        let is_explained = says(&[" was refused: ", " could not be reached: "]);
        if !self.network
            && !is_explained
            && (says(&NETWORK) || (failed && (says(&NETWORK_FAILURE) || is_silent_fetch)))
        {
            note(if is_seatbelt {
                "In the sandbox, every host is reached only through the proxy in HTTPS_PROXY, and so is localhost. For \
                 a server, or a program that cannot use a proxy, ask with `network: true`."
            } else {
                "In the sandbox, localhost has only the servers that this session's commands run, and other hosts \
                 are reached only through the proxy in HTTPS_PROXY. For the user's own servers, or a program that \
                 cannot use a proxy, ask with `network: true`."
            });
        }
        if failed && says(&MISSING) && names_a_place_outside(command) {
            note(
                "Of the home folder, the sandbox shows only the workspace, toolchains and caches. To get at another \
                 folder, use `read` on it: the user is asked, and can open it to commands too.",
            );
        }
        if failed && says(&HIDDEN) {
            note(
                "The sandbox hides this machine's sockets and the user's credentials. If the command needs \
                 them, ask with `unsandboxed: true`.",
            );
        }
    }
}

fn names_a_place_outside(command: &str) -> bool {
    ["~/", "$HOME", "${HOME}", "../"].iter().any(|start| command.contains(start))
}
