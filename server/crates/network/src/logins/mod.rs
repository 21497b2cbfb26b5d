//! The user's logins for private registries, each with the one registry that it belongs to.
//!
//! The proxy adds them to requests, so a command never holds one. Where a tool keeps a login under a name, and leaves
//! it to the project to say which host has that name, the question says so.

mod bundler;
mod cargo;
mod gradle;
mod maven;
mod netrc;
mod npm;
mod python;
mod variables;
mod yarn;

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use sidekeep_domain::{Environment, is_a_registry};
use sidekeep_protocol::facts::Host;
use url::Url;

pub use self::variables::{
    address_without_login, variables_named_in, variables_with_logins, without_logins_in_addresses,
};
pub use self::yarn::with_stand_ins_for_yarn;
use crate::address::Target;
use crate::home_files::HomeFiles;
use crate::limits;
use crate::paths::is_within;
use crate::settings::text_of;

/// The value of a variable that a package manager insists on, while the real one stays outside.
pub const STAND_IN: &str = "added-by-sidekeep";
/// The proxy cannot show a registry the user's own certificate, so it leaves a program with these settings alone.
const CLIENT_CERTIFICATES: [&str; 2] = ["keyfile", "client-cert"];
/// The name of a header for a login has one of these. A server might repeat any other header in its answer.
const WORDS_OF_HEADERS: [&str; 3] = ["auth", "key", "token"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Logins {
    all: Vec<Login>,
    /// The variables that get the [`STAND_IN`].
    pub variables: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    registry: Registry,
    /// The path of the index. A server can hold several, each with its own login.
    pub path: String,
    pub header: Header,
    tie: Tie,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub value: String,
}

/// Whose settings say where a login goes. A command can change the project's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Tie {
    User,
    /// The user's name the host, and the project's the path.
    ProjectsPath,
    /// The project's name the host too, for the login that has this name in the user's.
    ProjectsHost(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub name: String,
    pub port: u16,
    pub has_tls: bool,
}

/// What the logins are read from.
pub struct Sources<'a> {
    pub environment: &'a Environment,
    pub home: &'a HomeFiles,
    pub netrc: &'a str,
    /// The project's files that name registries, and the folders that were searched for those.
    pub project: &'a [(PathBuf, String)],
    pub folders: &'a [PathBuf],
    /// The registries that settings name.
    pub named_by_the_user: &'a [Url],
    pub named_by_the_project: &'a [Url],
}

impl Logins {
    /// It may read more of the project's files, and so it blocks.
    pub fn read(sources: &Sources) -> Self {
        let mut logins = Self::default();
        if sources
            .home
            .settings
            .iter()
            .any(|(_, text)| CLIENT_CERTIFICATES.iter().any(|key| text.contains(key)))
        {
            return logins;
        }
        npm::read(sources, &mut logins);
        yarn::read(sources, &mut logins);
        cargo::read(sources, &mut logins);
        sources.named_by_the_user.iter().for_each(|url| logins.add_the_one_in(url));
        python::read(sources, &mut logins);
        maven::read(sources, &mut logins);
        gradle::read(sources, &mut logins);
        bundler::read(sources, &mut logins);
        netrc::read(sources, &mut logins);
        logins
    }

    /// The registry with a login that a connection to `target` would reach.
    pub fn registry_at(&self, target: &Target) -> Option<&Registry> {
        self.registries().find(|registry| {
            let is_this_machine =
                || sidekeep_domain::names_the_loopback(&registry.name) && target.name == "127.0.0.1";
            registry.port == target.port && (registry.name == target.name || is_this_machine())
        })
    }

    /// Whether the user's own settings name this host for a login.
    pub fn has_one_from_the_user_for(&self, target: &Target) -> bool {
        let logins = self.registry_at(target).map(|registry| self.of(registry)).unwrap_or_default();
        logins.iter().any(|login| !matches!(login.tie, Tie::ProjectsHost(_)))
    }

    pub fn registries(&self) -> impl Iterator<Item = &Registry> {
        self.all.iter().map(|login| &login.registry)
    }

    pub fn need_tls(&self) -> bool {
        self.registries().any(|registry| registry.has_tls)
    }

    pub fn of(&self, registry: &Registry) -> Vec<&Login> {
        self.all.iter().filter(|login| login.registry == *registry).collect()
    }

    /// What to ask about, so that the person knows how far the login reaches.
    pub fn question(&self, registry: &Registry, host: &Host) -> Host {
        let logins = self.of(registry);
        let names = logins.iter().map(|login| match &login.tie {
            Tie::ProjectsHost(name) => Some(name),
            Tie::User | Tie::ProjectsPath => None,
        });
        // A host that the user's own settings give any login is not one that only the project names.
        let login_name = names.collect::<Option<Vec<_>>>().and_then(|names| names.first().copied().cloned());
        let packages_only = logins.iter().all(|login| login.tie == Tie::User && login.folder() != "/");
        Host { with_login: true, packages_only, login_name, ..host.clone() }
    }

    /// `variables` are those that it was taken from. A token for a common registry is left out, since it serves only
    /// to publish.
    fn add(&mut self, url: &Url, header: Header, tie: Tie, variables: Vec<String>) {
        let Ok(Target { name, port }) = Target::of(url) else { return };
        let is_sent_safely = tie == Tie::User || is_safe_for_a_project(url);
        if is_a_registry(&Host::new(&name, port)) || !header.is_usable() || !is_sent_safely {
            return;
        }
        let registry = Registry { name, port, has_tls: url.scheme() == "https" };
        let is_covered = tie != Tie::User
            && self.of(&registry).iter().any(|login| login.covers(url.path()) && login.folder() != "/");
        if !is_covered && self.all.len() < limits::LOGINS {
            self.all.push(Login { registry, path: url.path().to_owned(), header, tie });
        }
        self.variables.extend(variables);
    }

    fn add_the_one_in(&mut self, url: &Url) {
        // A name alone may be a token. Any other name stays in the command's settings, and has its password elsewhere.
        if url.password().is_some()
            || (!url.username().is_empty() && sidekeep_secrets::without_logins(url.as_str()) != url.as_str())
        {
            let [user, password] = [url.username(), url.password().unwrap_or_default()]
                .map(|part| percent_decode_str(part).decode_utf8_lossy());
            self.add(url, Header::basic(&user, &password), Tie::User, Vec::new());
        }
    }
}

impl Login {
    pub fn covers(&self, path: &str) -> bool {
        is_within(self.folder(), path)
    }

    /// As for uv, the files of a Python index lie beside its `simple`. At the top, that would be all of the host.
    pub fn folder(&self) -> &str {
        let path = self.path.trim_end_matches('/');
        let above = ["/simple", "/+simple"].iter().find_map(|end| path.strip_suffix(end));
        let folder = above.filter(|above| !above.is_empty()).unwrap_or(path);
        if folder.is_empty() { "/" } else { folder }
    }
}

impl Header {
    fn authorization(value: String) -> Self {
        Self { name: "Authorization".to_owned(), value }
    }

    fn basic(user: &str, password: &str) -> Self {
        Self::authorization(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    }

    fn is_usable(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        WORDS_OF_HEADERS.iter().any(|word| name.contains(word))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !self.value.contains(char::is_control)
    }
}

impl Sources<'_> {
    fn project_texts(&self, name: &str) -> Vec<&str> {
        self.project.iter().filter(|(path, _)| path.ends_with(name)).map(|(_, text)| text.as_str()).collect()
    }

    /// Reads the project's files of this name, which matter only to a user who has a login for them.
    fn read_in_the_project(&self, name: &str) -> Vec<String> {
        self.folders.iter().filter_map(|folder| text_of(&folder.join(name))).collect()
    }

    /// Gives `HOST/PATH` its scheme. Another tool's settings may name the same host with no TLS.
    fn address_of(&self, place: &str) -> Option<Url> {
        let [plain, secure] = ["http", "https"].map(|scheme| Url::parse(&format!("{scheme}://{place}")).ok());
        let (plain, secure) = plain.zip(secure)?;
        let is_named = |one: &Url| {
            let by_the_project = self.named_by_the_project.iter().filter(|url| is_safe_for_a_project(url));
            self.named_by_the_user.iter().chain(by_the_project).any(|url| url.origin() == one.origin())
        };
        Some(if is_named(&plain) && !is_named(&secure) { plain } else { secure })
    }

    /// The value with each `${NAME}` replaced, unless one is not set or nothing is left. It notes those names.
    fn expanded(&self, value: &str, variables: &mut Vec<String>) -> Option<String> {
        let mut parts = value.split("${");
        let mut text = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}')?;
            let name = name.trim_start_matches("env.").split(['?', ':', '-']).next()?;
            text.extend([self.environment.get(name)?, rest]);
            variables.push(name.to_owned());
        }
        Some(text).filter(|text| !text.is_empty())
    }
}

impl Registry {
    /// Gives the name and the port as the header `Host` has them.
    pub fn authority(&self) -> String {
        let is_usual = self.port == if self.has_tls { 443 } else { 80 };
        if is_usual { self.name.clone() } else { format!("{}:{}", self.name, self.port) }
    }

    pub fn url(&self, path: &str) -> Option<Url> {
        let scheme = if self.has_tls { "https" } else { "http" };
        Url::parse(&format!("{scheme}://{}{path}", self.authority())).ok()
    }

    pub fn is_the_host_of(&self, url: &Url) -> bool {
        let is_this_machine = sidekeep_domain::names_the_loopback(&self.name);
        Target::of(url)
            .is_ok_and(|target| target.name == self.name || (is_this_machine && target.is_loopback()))
    }
}

/// A project cannot have a login sent over the network with no TLS.
fn is_safe_for_a_project(url: &Url) -> bool {
    url.scheme() == "https" || Target::of(url).is_ok_and(|target| target.is_loopback())
}

/// Whether a program made this header of settings from which the login was taken.
pub fn is_no_login(header: &str) -> bool {
    let value = header.trim().trim_start_matches("Bearer").trim_start_matches("Basic").trim();
    let decoded = BASE64_STANDARD.decode(value).unwrap_or_default();
    // npm takes a password from its settings for Base64, so no trace of the stand-in is left in it but garbage.
    let is_unusable =
        |pair: &str| pair.ends_with(':') || pair.contains(STAND_IN) || pair.contains('\u{fffd}');
    value.is_empty()
        || value.contains(STAND_IN)
        || (header.starts_with("Basic") && is_unusable(&String::from_utf8_lossy(&decoded)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_npm(npmrc: &str, by_the_user: &[&str], by_the_project: &[&str]) -> Logins {
        let urls = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| Url::parse(text).unwrap()));
        Logins::read(&Sources {
            environment: &[("TWO", "2")].into_iter().collect(),
            home: &HomeFiles { settings: vec![(".npmrc".into(), npmrc.to_owned())], ..HomeFiles::default() },
            netrc: "",
            project: &[],
            folders: &[],
            named_by_the_user: &urls(by_the_user),
            named_by_the_project: &urls(by_the_project),
        })
    }

    #[test]
    fn a_login_belongs_to_its_host_port_and_path() {
        let npmrc = "//a.test/one/:_authToken=1\r\n//a.test/two/:_authToken=${TWO}\n//b.test/:_authToken=${UNSET}\n\
            //c.test:8/:username=u\n//c.test:8/:_password=\"cA==\"\n//registry.npmjs.org/:_authToken=3";
        let logins = of_npm(npmrc, &[], &["http://a.test/one/"]);
        let header = |target, path| {
            let of_the_host = logins.of(logins.registry_at(&Target::parse(target).unwrap())?);
            of_the_host.into_iter().find(|login| login.covers(path)).map(|login| login.header.value.as_str())
        };
        assert_eq!(header("a.test:443", "/one/x"), Some("Bearer 1"));
        assert_eq!(header("a.test:443", "/two/x"), Some("Bearer 2"));
        assert_eq!(header("c.test:8", "/"), Some("Basic dTpw"));
        assert_eq!(header("a.test:443", "/three/x"), None);
        for other in ["a.test:80", "x.a.test:443", "b.test:443", "registry.npmjs.org:443"] {
            assert_eq!(header(other, "/one/x"), None, "{other}");
        }
        assert_eq!(logins.variables, ["TWO"]);
    }

    #[test]
    fn a_token_goes_with_no_tls_only_to_a_host_that_is_never_named_with_it() {
        let urls = ["http://a.test/pypi/", "https://a.test/npm/", "http://b.test/"];
        let logins = of_npm("//a.test/npm/:_authToken=1\n//b.test/:_authToken=2", &urls, &[]);
        let has_one = |target| logins.registry_at(&Target::parse(target).unwrap()).is_some();
        assert_eq!(["a.test:80", "a.test:443", "b.test:80"].map(has_one), [false, true, true]);
    }
}
