//! The logins in `~/.netrc`, for the hosts that settings name as registries.

use super::{Header, Logins, Sources, Tie};

pub fn read(sources: &Sources, logins: &mut Logins) {
    let named = [(sources.named_by_the_user, Tie::User), (sources.named_by_the_project, Tie::ProjectsPath)];
    for (urls, tie) in named {
        for url in urls {
            if let Some(header) = url.host_str().and_then(|name| login_in(sources.netrc, name)) {
                logins.add(url, header, tie.clone(), Vec::new());
            }
        }
    }
}

/// The entry `default` belongs to no host, so it does not count.
fn login_in(netrc: &str, host: &str) -> Option<Header> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
    let (mut is_its_entry, mut user, mut password) = (false, "", None);
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" if is_its_entry => break,
            "machine" => is_its_entry = words.next()?.eq_ignore_ascii_case(host),
            "login" | "password" | "account" => match (word, words.next().filter(|_| is_its_entry)) {
                ("login", Some(value)) => user = value,
                ("password", Some(value)) => password = Some(value),
                _ => {}
            },
            _ => {}
        }
    }
    Some(Header::basic(user, password?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn netrc_gives_only_the_hosts_own_entry() {
        let netrc =
            "machine a login machine password x\nmachine b\n  login u\n  password p\ndefault password d";
        let found = ["b", "c"].map(|host| login_in(netrc, host).map(|header| header.value));
        assert_eq!(found, [Some(Header::basic("u", "p").value), None]);
    }
}
