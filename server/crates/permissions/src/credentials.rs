//! The rules and the words for a command's use of the user's keys and logins.

use sidekeep_domain::fits;
use sidekeep_protocol::facts::{Access, Host};

use crate::hosts::name_in_a_rule;

const SSH_PORT: u16 = 22;
pub(super) const PREFIX: &str = "credential:";

/// The error is a phrase to print after the rule's text.
pub(super) fn check(name: &str) -> Result<(), &'static str> {
    let is_known = match name.split_once(':') {
        Some((kind, host)) => matches!(kind, "ssh" | "ssh-push" | "registry") && !host.is_empty(),
        None => matches!(name, "signing" | "registries" | "*"),
    };
    is_known
        .then_some(())
        .ok_or("must name signing, registries, registry:HOST:PORT, ssh:HOST or ssh-push:HOST")
}

/// SSH does not go through the proxy, but a host that a rule denies is denied to it too.
pub(super) fn host_of(name: &str) -> Option<Host> {
    let (_, name) = name.split_once(':')?;
    Some(Host::new(name, SSH_PORT))
}

/// The name of the login that the proxy adds for this host.
pub(super) fn login_for(host: &Host) -> String {
    let reach = if host.packages_only { ":packages" } else { "" };
    format!("registry:{}:{}{reach}", name_in_a_rule(&host.name), host.port)
}

/// A rule about the logins of all registries, or about all of this host, is about its packages too.
pub(super) fn names_the_login(pattern: &str, host: &Host) -> bool {
    let names = |packages_only| fits(pattern, '*', &login_for(&Host { packages_only, ..host.clone() }));
    host.with_login && (pattern == "registries" || names(host.packages_only) || names(false))
}

/// Whether the project's settings would say which host gets a login. So they do once commands hold the logins.
pub(super) fn lets_the_project_direct_a_login(access: &Access) -> bool {
    match access {
        Access::Host { host } => host.with_login && host.login_name.is_some(),
        Access::Credential { name } => name == "registries",
        _ => false,
    }
}

pub(super) fn summary(name: &str) -> String {
    match name.split_once(':') {
        Some(("ssh", host)) => format!("Let git fetch from {host} with your SSH keys"),
        Some(("ssh-push", host)) => format!("Let git push to {host} with your SSH keys"),
        None if name == "signing" => "Let git sign with your key".to_owned(),
        None if name == "registries" => {
            "Give this session's commands the logins of your package managers, and those in ~/.netrc"
                .to_owned()
        }
        _ => format!("Let a command use {name}"),
    }
}
