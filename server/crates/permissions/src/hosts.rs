//! Rules and answers about hosts.

use std::net::IpAddr;

use sidekeep_domain::{fits, host_name, is_a_registry, names_the_loopback};
use sidekeep_protocol::facts::{Confinement, Host};

use crate::credentials;
use crate::rule::Match;

const REGISTRIES: &str = "@registries";
/// To a rule, all names of the loopback are this one.
const LOCALHOST: &str = "localhost";

/// `host:NAME[:PORT]` or `private:NAME[:PORT]`.
pub(super) struct HostRule {
    is_private: bool,
    /// `*` stands for any characters.
    name: String,
    port: Option<u16>,
}

impl HostRule {
    pub fn parse(is_private: bool, text: &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "must be a host's name, such as `example.com`, `*.example.com:8443` or `@registries`, with no scheme or path";
        let text = text.trim().to_ascii_lowercase();
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().map_err(|_| MALFORMED)?)),
            None => (text.as_str(), None),
        };
        let name = name.trim_end_matches('.');
        let name = match name {
            REGISTRIES => Some(name.to_owned()),
            _ if name.contains('*') => {
                name.chars().all(|c| is_in_a_name(c) || c == '*').then(|| name.to_owned())
            }
            _ => host_name(name),
        };
        Ok(Self { is_private, name: name_in_a_rule(&name.ok_or(MALFORMED)?).to_owned(), port })
    }

    /// A name is judged before it is looked up, so a `private:` rule that spells it out lets it through that step too.
    pub fn allows(&self, host: &Host) -> bool {
        let fits_the_place = match host.is_private() {
            true => self.is_private,
            false => {
                !self.is_private
                    || self.name == host.name
                    || self.name == REGISTRIES
                    || (self.name.contains(|c: char| c.is_ascii_alphabetic()) && !is_a_registry(host))
            }
        };
        !host.with_login && fits_the_place && self.names(host)
    }

    pub fn denies(&self, host: &Host) -> bool {
        let names_its_address = || {
            let address = host.address.clone().unwrap_or_default();
            let name = if address.contains(':') { format!("[{address}]") } else { address };
            host.is_private() && self.names(&Host { name, ..host.clone() })
        };
        (host.is_private() || !self.is_private) && (self.names(host) || names_its_address())
    }

    /// A command that does not go through the proxy could reach the host unseen.
    pub fn denies_command(&self, script: &str, confinement: Confinement) -> Match {
        let is_named = |word: &str| (word.contains(['.', '[']) || word == LOCALHOST) && self.fits(word);
        let is_in_script = || {
            let script = script.to_ascii_lowercase();
            let bracketed =
                script.split('[').filter_map(|rest| host_name(&format!("[{}]", rest.split_once(']')?.0)));
            script.split(|c| !is_in_a_name(c)).map(str::to_owned).chain(bracketed).any(|word| is_named(&word))
        };
        match confinement {
            Confinement::Sandboxed => Match::No,
            Confinement::Networked => Match::Maybe,
            _ if is_in_script() => Match::Maybe,
            _ => Match::No,
        }
    }

    fn names(&self, host: &Host) -> bool {
        let is_named =
            if self.name == REGISTRIES { has_a_registrys_name(host) } else { self.fits(&host.name) };
        is_named && self.port.is_none_or(|port| port == host.port)
    }

    /// A pattern such as `127.*` that fits one usual name of the loopback fits them all.
    fn fits(&self, name: &str) -> bool {
        let fits = |name: &str| fits(&self.name, '*', name);
        fits(name) || (names_the_loopback(name) && [LOCALHOST, "127.0.0.1"].into_iter().any(fits))
    }
}

/// Whether it is one of the common registries, wherever its name leads. A company's network may answer for them.
fn has_a_registrys_name(host: &Host) -> bool {
    is_a_registry(&Host { address: None, ..host.clone() })
}

pub(super) fn name_in_a_rule(name: &str) -> &str {
    if names_the_loopback(name) { LOCALHOST } else { name }
}

fn is_in_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._".contains(c)
}

/// The narrowest rule that a person would want for the host.
pub(super) fn rule_for(host: &Host) -> String {
    if host.with_login {
        format!("{}{}", credentials::PREFIX, credentials::login_for(host))
    } else if host.is_private() {
        private_rule_for(host)
    } else if is_a_registry(host) {
        format!("host:{REGISTRIES}")
    } else if host.has_a_web_port() {
        format!("host:{}", host.name)
    } else {
        format!("host:{}:{}", host.name, host.port)
    }
}

fn private_rule_for(host: &Host) -> String {
    match has_a_registrys_name(host) {
        true => format!("private:{REGISTRIES}"),
        false => format!("private:{}:{}", name_in_a_rule(&host.name), host.port),
    }
}

/// What to tell the person of a host that blocks a child, and the grant to advise, if the name may yet prove private.
/// A successor cannot ask the second question, so the first says all that the grant allows.
pub(super) fn advice_before_a_look_up(host: &Host) -> Option<(String, String)> {
    let is_an_address = host.name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    (!host.is_private() && !is_an_address && !host.with_login)
        .then(|| (format!("{}, even if it is private", summary(host)), private_rule_for(host)))
}

/// Whether an answer about `asked` is also the answer about `host`. One about a private address holds for no other,
/// unless it was about the common registries. One about a host with its login holds for the host alone too.
pub fn answer_covers(asked: &Host, host: &Host) -> bool {
    let rule =
        |about: &Host| rule_for(&Host { with_login: host.with_login, packages_only: false, ..about.clone() });
    if host.with_login && (!asked.with_login || (asked.packages_only && !host.packages_only)) {
        return false;
    }
    if asked.is_private() && has_a_registrys_name(asked) {
        return has_a_registrys_name(host);
    }
    let holds_anywhere = asked.login_name.is_some() && !asked.is_private();
    (holds_anywhere
        || asked.address == host.address
        || (asked.is_private() && names_the_loopback(&asked.name)))
        && rule(asked) == rule(host)
}

pub(super) fn summary(host: &Host) -> String {
    let place = summary_of_the_place(host);
    match &host.login_name {
        _ if !host.with_login => place,
        _ if host.packages_only => format!("{place}, and fetch packages from it with your login"),
        None => format!("{place}, and let commands read anything there with your login"),
        // A name that the project gives is not looked up before the answer, which must hold wherever it leads.
        Some(name) => format!(
            "{place}{}, and let commands read anything there with your login `{name}`, which only the project ties to it",
            if host.is_private() { "" } else { ", even if it is private" }
        ),
    }
}

fn summary_of_the_place(host: &Host) -> String {
    match &host.address {
        Some(address) if has_a_registrys_name(host) => {
            format!("Connect to the common package registries, though {} is private, at {address}", host.name)
        }
        None if is_a_registry(host) => {
            format!("Connect to the common package registries, starting with {host}")
        }
        None => format!("Connect to {host}"),
        Some(address) => {
            let is_loopback = address.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
            let place = if is_loopback { "on this machine" } else { "on a private network" };
            match host.name.trim_matches(['[', ']']) == address {
                true => format!("Connect to {host}, which is {place}"),
                false => format!("Connect to {host}, which is {place} at {address}"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use sidekeep_protocol::facts::{Access, Permissions};

    use super::*;
    use crate::{Clearance, Verdict, check_rule, grant_for};

    /// `NAME:PORT`, or `NAME:PORT@ADDRESS` for a private one.
    fn access(text: &str) -> Access {
        let (text, address) =
            text.split_once('@').map_or((text, None), |(text, at)| (text, Some(at.to_owned())));
        let (name, port) = text.rsplit_once(':').unwrap();
        let host = Host { address, ..Host::new(name, port.parse().unwrap()) };
        Access::Host { host }
    }

    fn clearance(allow: &[&str], deny: &[&str]) -> Clearance {
        let [allow, deny] = [allow, deny].map(|rules| rules.iter().map(|rule| (*rule).to_owned()).collect());
        let (mode, on_approval, always, granted, approved) = Default::default();
        let permissions = Permissions { allow, deny, ..Permissions::default() };
        Clearance { permissions, mode, on_approval, always, granted, approved }
    }

    #[test]
    fn a_rule_allows_the_hosts_that_it_names_and_a_private_one_only_if_it_says_so() {
        for (rule, host, is_allowed) in [
            ("host:Example.com.", "example.com:8443", true),
            ("host:example.com", "a.example.com:443", false),
            ("host:*.example.com", "a.b.example.com:443", true),
            ("host:*.example.com", "badexample.com:443", false),
            ("host:example.com:443", "example.com:22", false),
            ("host:@registries", "pypi.org:443", true),
            ("host:@registries", "pypi.org:22", false),
            ("host:@registries", "pypi.org:443@10.0.0.1", false),
            ("host:*", "db.corp:5432@10.0.0.1", false),
            ("private:db.corp:5432", "db.corp:5432@10.0.0.1", true),
            ("private:db.corp:5432", "db.corp:5432", true),
            ("private:*", "example.com:443", false),
            ("private:[::1]", "[::1]:80@::1", true),
            ("private:localhost:80", "[::1]:80@::1", true),
            ("private:127.0.0.1", "a.localhost:80@127.0.0.1", true),
            ("private:localhost", "a.example:80@127.0.0.1", false),
            ("private:pypi.org:443", "pypi.org:443", true),
            ("host:[2001:DB8:0::1]", "[2001:db8::1]:80", true),
        ] {
            assert_eq!(clearance(&[rule], &[]).allows(&access(host)), is_allowed, "{rule} and {host}");
        }
    }

    #[test]
    fn a_denial_also_knows_a_host_by_its_private_address() {
        let denies = |rule, host| matches!(clearance(&[], &[rule]).judge(&access(host)), Verdict::Deny(_));
        assert!(denies("host:db.corp", "db.corp:1@10.0.0.1") && denies("private:10.*", "db.corp:1@10.0.0.1"));
        assert!(!denies("private:*", "example.com:443"));
    }

    #[test]
    fn an_answer_holds_for_all_registries_and_for_one_private_address() {
        let always = ["pypi.org:443", "db.corp:1@10.0.0.1"].map(access).to_vec().into();
        let clearance = Clearance { always, ..clearance(&[], &[]) };
        let hosts = ["crates.io:443", "db.corp:1@10.0.0.1", "db.corp:1@10.0.0.2", "db.corp:2@10.0.0.1"];
        assert_eq!(hosts.map(|host| clearance.allows(&access(host))), [true, true, false, false]);
    }

    #[test]
    fn the_grant_for_a_host_allows_it() {
        for host in ["a.example:443", "a.example:22", "pypi.org:443", "[::1]:80@::1"].map(access) {
            let granted = vec![grant_for(&host).unwrap()];
            assert!(Clearance { granted, ..clearance(&[], &[]) }.allows(&host), "{host:?}");
        }
    }

    #[test]
    fn the_advised_grant_holds_wherever_the_name_leads_and_for_no_other_port() {
        let granted = crate::advice_for(&access("db.corp:1")).1.into_iter().collect();
        let clearance = Clearance { granted, ..clearance(&[], &[]) };
        let hosts = ["db.corp:1", "db.corp:1@10.0.0.1", "db.corp:2@10.0.0.1"];
        assert_eq!(hosts.map(|host| clearance.allows(&access(host))), [true, true, false]);
    }

    #[test]
    fn one_grant_or_answer_holds_for_the_common_registries_though_some_are_private() {
        let hosts =
            ["pypi.org:443", "pypi.org:443@10.0.0.1", "crates.io:443@10.0.0.2", "a.corp:443@10.0.0.1"];
        for first in &hosts[..2] {
            let granted = crate::advice_for(&access(first)).1.into_iter().collect();
            let clearance = Clearance { granted, ..clearance(&[], &[]) };
            assert_eq!(hosts.map(|host| clearance.allows(&access(host))), [true, true, true, false]);
        }
        let clearance = Clearance { always: vec![access(hosts[1])].into(), ..clearance(&[], &[]) };
        assert_eq!(hosts.map(|host| clearance.allows(&access(host))), [true, true, true, false]);
    }

    #[test]
    fn a_command_that_goes_round_the_proxy_is_asked_about_if_a_host_is_denied() {
        let clearance = clearance(&["unsandboxed:curl *", "unsandboxed:ls"], &["host:*.example.com"]);
        let allows = |command: &str, confinement| {
            clearance.allows(&Access::Command { command: command.to_owned(), confinement })
        };
        assert!(!allows("curl https://a.example.com/", Confinement::Unsandboxed));
        assert!(!allows("ls", Confinement::Networked));
        assert!(
            allows("ls", Confinement::Unsandboxed) && allows("curl a.example.com", Confinement::Sandboxed)
        );
    }

    #[test]
    fn an_address_with_a_scheme_or_a_path_is_no_rule() {
        for rule in ["host:", "host:https://a.com", "host:a.com/b", "host:a.com:http", "host:::1"] {
            assert!(check_rule(rule).is_err(), "{rule}");
        }
    }
}
