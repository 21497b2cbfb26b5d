//! The user's logins for private registries, each with the one registry that it belongs to.
//!
//! The proxy adds them to requests, so a command never holds one. Only the user's own files say which login belongs
//! where. A project's could name any host beside a variable that holds a token.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sidekeep_domain::{Environment, is_a_registry};
use sidekeep_protocol::facts::Host;
use toml::Table;
use url::Url;

use crate::address::Target;
use crate::home_files::HomeFiles;
use crate::settings::text_of;

/// The value of a variable that a package manager insists on, while the real one stays outside.
pub const STAND_IN: &str = "added-by-sidekeep";
/// The proxy cannot show a registry the user's own certificate, so it leaves a program with these settings alone.
const CLIENT_CERTIFICATES: [&str; 2] = ["keyfile", "client-cert"];
const NPMS_FILES: [&str; 2] = [".npmrc", ".config/pnpm/rc"];
/// The settings of these too can name a variable, as `${NAME}` or `${env.NAME}`.
const FILES_WITH_VARIABLES: [&str; 3] = [".bunfig.toml", ".m2/settings.xml", ".yarnrc.yml"];
const KEYS_OF_SECRETS: [&str; 4] = ["auth", "passphrase", "password", "token"];

/// The variables that the user's own package managers take a token or a password from. They can have any name.
/// It may read files, and so it blocks.
pub fn variables_with_logins(environment: &Environment) -> Vec<String> {
    let files = HomeFiles::of(&environment.home());
    files.variables.iter().filter(|name| environment.get(name).is_some()).cloned().collect()
}

pub fn variables_named_in(files: &HomeFiles) -> Vec<String> {
    let lines = NPMS_FILES.iter().chain(&FILES_WITH_VARIABLES).flat_map(|name| files.text(name).lines());
    let lines = lines.filter(|line| !line.trim_start().starts_with(['#', ';']));
    lines.flat_map(variables_for_secrets).map(str::to_owned).collect()
}

/// The key is looked for after the last slash, since what comes before that is an address or another element.
fn variables_for_secrets(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices('$').filter_map(|(at, _)| {
        let key = line[..at].rsplit('/').next()?.to_ascii_lowercase();
        let rest = line[at + 1..].trim_start_matches('{').trim_start_matches("env.");
        let name = rest.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()?;
        KEYS_OF_SECRETS.iter().any(|word| key.contains(word)).then_some(name)
    })
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Logins {
    all: Vec<Login>,
    /// The variables that get the [`STAND_IN`].
    pub variables: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Login {
    registry: Registry,
    /// A server can hold several registries, each with its own login.
    path: String,
    authorization: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub name: String,
    pub port: u16,
    pub has_tls: bool,
}

/// The registries that settings name.
pub struct Named<'a> {
    pub by_the_user: &'a [Url],
    pub by_the_project: &'a [Url],
}

impl Logins {
    /// `files` are the user's own settings. It reads more only if those or the project's name a registry.
    pub fn read(environment: &Environment, files: &[(PathBuf, String)], named: &Named) -> Self {
        let mut logins = Self::default();
        if files.iter().any(|(_, text)| CLIENT_CERTIFICATES.iter().any(|key| text.contains(key))) {
            return logins;
        }
        for (path, text) in files {
            if NPMS_FILES.iter().any(|name| path.ends_with(name)) {
                logins.add_npms(text, environment, named);
            } else if path.parent().is_some_and(|folder| folder.ends_with(".cargo"))
                && text.contains("sparse+")
            {
                logins.add_cargos(path, text, environment);
            }
        }
        for url in
            named.by_the_user.iter().filter(|url| !url.username().is_empty() || url.password().is_some())
        {
            let [user, password] = [url.username(), url.password().unwrap_or_default()]
                .map(|part| percent_decode_str(part).decode_utf8_lossy());
            // A name alone may be a token. Any other name stays in the command's settings, and has its password elsewhere.
            if url.password().is_some() || sidekeep_secrets::without_credentials(url.as_str()) != url.as_str()
            {
                logins.add(url, basic(&user, &password));
            }
        }
        if named.trusted().next().is_some() {
            let netrc = text_of(&environment.home().join(".netrc")).unwrap_or_default();
            for url in named.trusted() {
                if let Some(authorization) = url.host_str().and_then(|name| login_in_netrc(&netrc, name)) {
                    logins.add(url, authorization);
                }
            }
        }
        logins
    }

    /// The registry with a login that a connection to `target` would reach.
    pub fn registry_at(&self, target: &Target) -> Option<&Registry> {
        self.all.iter().map(|login| &login.registry).find(|registry| {
            let is_this_machine =
                || sidekeep_domain::names_the_loopback(&registry.name) && target.name == "127.0.0.1";
            registry.port == target.port && (registry.name == target.name || is_this_machine())
        })
    }

    pub fn need_tls(&self) -> bool {
        self.all.iter().any(|login| login.registry.has_tls)
    }

    /// The header for a request, unless that could change the registry or has a login of its own.
    pub fn authorization(
        &self,
        registry: &Registry,
        method: &str,
        path: &str,
        own: Option<&str>,
    ) -> Option<&str> {
        if !matches!(method, "GET" | "HEAD") || own.is_some_and(|own| !is_no_login(own)) {
            return None;
        }
        // A package's file may lie outside its registry's own path.
        let likeness = |login: &&Login| {
            let shared = login.path.bytes().zip(path.bytes()).take_while(|(one, other)| one == other).count();
            (path.starts_with(&login.path), shared)
        };
        let of_the_registry = self.all.iter().rev().filter(|login| login.registry == *registry);
        of_the_registry.max_by_key(likeness).map(|login| login.authorization.as_str())
    }

    /// Says whether the login was added. A token for a common registry is left out, since it serves only to publish.
    fn add(&mut self, url: &Url, authorization: String) -> bool {
        let Ok(Target { name, port }) = Target::of(url) else { return false };
        let is_common = is_a_registry(&Host::new(&name, port));
        if is_common || authorization.contains(char::is_control) {
            return false;
        }
        let registry = Registry { name, port, has_tls: url.scheme() == "https" };
        self.all.push(Login { registry, path: url.path().to_owned(), authorization });
        true
    }

    /// Adds the logins in npm's settings, whose keys have the form `//HOST/PATH/:_authToken`.
    fn add_npms(&mut self, text: &str, environment: &Environment, named: &Named) {
        let mut registries = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (key, value) in text.lines().filter_map(|line| line.trim().strip_prefix("//")?.split_once('=')) {
            if let Some((place, field)) = key.trim().rsplit_once(':') {
                registries.entry(place).or_default().insert(field, value.trim().trim_matches(['"', '\'']));
            }
        }
        for (place, fields) in registries {
            let mut variables = Vec::new();
            let mut field = |name: &str| expanded(fields.get(name)?, environment, &mut variables);
            let authorization = if let Some(token) = field("_authToken") {
                format!("Bearer {token}")
            } else if let Some(pair) = field("_auth") {
                format!("Basic {pair}")
            } else if let Some((user, password)) = field("username").zip(field("_password")) {
                basic(&user, &String::from_utf8_lossy(&BASE64_STANDARD.decode(password).unwrap_or_default()))
            } else {
                continue;
            };
            let Ok(plain) = Url::parse(&format!("http://{place}")) else { continue };
            let Ok(secure) = Url::parse(&format!("https://{place}")) else { continue };
            // Another tool's settings may name the same host with no TLS.
            let is_named = |one: &Url| named.trusted().any(|url| url.origin() == one.origin());
            let url = if is_named(&plain) && !is_named(&secure) { plain } else { secure };
            if self.add(&url, authorization) {
                self.variables.extend(variables);
            }
        }
    }

    fn add_cargos(&mut self, path: &Path, text: &str, environment: &Environment) {
        let registries =
            |text: &str| text.parse::<Table>().ok()?.remove("registries")?.try_into::<Table>().ok();
        let credentials =
            ["credentials.toml", "credentials"].iter().find_map(|name| text_of(&path.with_file_name(name)));
        let credentials = credentials.as_deref().and_then(registries).unwrap_or_default();
        for (name, registry) in registries(text).unwrap_or_default() {
            let variable = format!("CARGO_REGISTRIES_{}_TOKEN", name.to_uppercase().replace('-', "_"));
            let stored =
                credentials.get(&name).unwrap_or(&registry).get("token").and_then(|token| token.as_str());
            let index = registry.get("index").and_then(|index| index.as_str()?.strip_prefix("sparse+"));
            let login =
                index.and_then(|index| Url::parse(index).ok()).zip(environment.get(&variable).or(stored));
            if login.is_some_and(|(url, token)| self.add(&url, token.to_owned())) {
                self.variables.push(variable);
            }
        }
    }
}

impl Named<'_> {
    /// A project cannot have a login sent over the network with no TLS.
    fn trusted(&self) -> impl Iterator<Item = &Url> {
        let is_safe =
            |url: &&Url| url.scheme() == "https" || Target::of(url).is_ok_and(|it| it.is_loopback());
        self.by_the_user.iter().chain(self.by_the_project.iter().filter(is_safe))
    }
}

impl Registry {
    /// Gives the name and the port as the header `Host` has them.
    pub fn authority(&self) -> String {
        let is_usual = self.port == if self.has_tls { 443 } else { 80 };
        if is_usual { self.name.clone() } else { format!("{}:{}", self.name, self.port) }
    }
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// Whether a program made this header of settings from which the login was taken.
fn is_no_login(header: &str) -> bool {
    let value = header.trim().trim_start_matches("Bearer").trim_start_matches("Basic").trim();
    let decoded = BASE64_STANDARD.decode(value).unwrap_or_default();
    // npm takes a password from its settings for Base64, so no trace of the stand-in is left in it but garbage.
    let is_unusable =
        |pair: &str| pair.ends_with(':') || pair.contains(STAND_IN) || pair.contains('\u{fffd}');
    value.is_empty()
        || value.contains(STAND_IN)
        || (header.starts_with("Basic") && is_unusable(&String::from_utf8_lossy(&decoded)))
}

/// The value with each `${NAME}` replaced, unless one is not set or nothing is left. It notes those names.
fn expanded(value: &str, environment: &Environment, variables: &mut Vec<String>) -> Option<String> {
    let mut parts = value.split("${");
    let mut text = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        let name = name.trim_end_matches('?');
        text.extend([environment.get(name)?, rest]);
        variables.push(name.to_owned());
    }
    Some(text).filter(|text| !text.is_empty())
}

/// The entry `default` belongs to no host, so it does not count.
fn login_in_netrc(netrc: &str, host: &str) -> Option<String> {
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
    Some(basic(user, password?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_belongs_to_its_host_port_and_path() {
        let npmrc = "//a.test/one/:_authToken=1\r\n//a.test/two/:_authToken=${TWO}\n//b.test/:_authToken=${UNSET}\n\
            //c.test:8/:username=u\n//c.test:8/:_password=\"cA==\"\n//registry.npmjs.org/:_authToken=3";
        let by_the_project = [Url::parse("http://a.test/one/").unwrap()];
        let logins = Logins::read(
            &[("TWO", "2"), ("HOME", "/no/such/folder")].into_iter().collect(),
            &[(".npmrc".into(), npmrc.to_owned())],
            &Named { by_the_user: &[], by_the_project: &by_the_project },
        );
        let header = |target, method, path| {
            logins.authorization(logins.registry_at(&Target::parse(target).unwrap())?, method, path, None)
        };
        assert_eq!(header("a.test:443", "GET", "/one/x"), Some("Bearer 1"));
        assert_eq!(header("a.test:443", "GET", "/two/x"), Some("Bearer 2"));
        assert_eq!(header("c.test:8", "HEAD", "/"), Some("Basic dTpw"));
        assert_eq!(header("a.test:443", "PUT", "/one/x"), None);
        for other in ["a.test:80", "x.a.test:443", "b.test:443", "registry.npmjs.org:443"] {
            assert_eq!(header(other, "GET", "/one/x"), None, "{other}");
        }
        assert_eq!(logins.variables, ["TWO"]);
    }

    #[test]
    fn a_token_goes_with_no_tls_only_to_a_host_that_is_never_named_with_it() {
        let urls = ["http://a.test/pypi/", "https://a.test/npm/", "http://b.test/"];
        let logins = Logins::read(
            &[("HOME", "/no/such/folder")].into_iter().collect(),
            &[(".npmrc".into(), "//a.test/npm/:_authToken=1\n//b.test/:_authToken=2".to_owned())],
            &Named { by_the_user: &urls.map(|url| Url::parse(url).unwrap()), by_the_project: &[] },
        );
        let has_one = |target| logins.registry_at(&Target::parse(target).unwrap()).is_some();
        assert_eq!(["a.test:80", "a.test:443", "b.test:80"].map(has_one), [false, true, true]);
    }

    #[test]
    fn netrc_gives_only_the_hosts_own_entry() {
        let netrc =
            "machine a login machine password x\nmachine b\n  login u\n  password p\ndefault password d";
        assert_eq!(["b", "c"].map(|host| login_in_netrc(netrc, host)), [Some(basic("u", "p")), None]);
    }
}
