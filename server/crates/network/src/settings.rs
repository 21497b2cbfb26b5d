//! What the user's own settings say about proxies and registries.
//!
//! A proxy is taken only from the environment and the home folder. One that the workspace named would be a way out
//! that any command could write for itself.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use sidekeep_domain::{Environment, fits};

use crate::address::Target;
use crate::certificates::Certificates;
use crate::home_files::HomeFiles;
use crate::logins::{Logins, Sources, address_without_login};
use crate::registries::{self, targets_in, urls_in};
use crate::{gradle, limits};

/// A variable with one of these in its name may name a registry.
const REGISTRY_VARIABLES: [&str; 7] =
    ["FIND_LINKS", "GOPROXY", "GOSUMDB", "INDEX", "MIRROR", "REGISTR", "REPOSITORY"];
const PROJECT_FILES: [&str; 13] = [
    ".cargo/config.toml",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "build.gradle",
    "build.gradle.kts",
    "gradle/wrapper/gradle-wrapper.properties",
    "pom.xml",
    "pyproject.toml",
    "requirements.txt",
    "settings.gradle",
    "settings.gradle.kts",
    "uv.toml",
];

/// It may hold a password, so it cannot be printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UserSettings {
    http_proxy: Option<String>,
    https_proxy: Option<String>,
    no_proxy: String,
    /// A tool's own settings name a proxy, which it would prefer to the usual variables.
    pub(crate) has_proxy_in_a_file: bool,
    /// The names in the user's own settings for registries.
    registry_names: BTreeSet<String>,
    /// The ports of the machine's loopback that the user's settings or the project's name as registries.
    pub(crate) loopback_ports: BTreeSet<u16>,
    pub(crate) certificates: Certificates,
    pub(crate) logins: Logins,
}

impl UserSettings {
    /// It reads files, and so it blocks.
    pub fn read(environment: &Environment, root: &Path) -> Self {
        let variable = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_uppercase()));
        let home = environment.home();
        let with_text = |path: PathBuf| text_of(&path).map(|text| (path, text));
        let home_files = HomeFiles::of(home);
        let files = &home_files.settings;
        // Commands can write to a home folder that is in the workspace.
        let own_files = if home.starts_with(root) { &[][..] } else { &files[..] };
        let of_a_tool = ["npm_config_https_proxy", "npm_config_proxy", "pip_proxy", "cargo_http_proxy"]
            .into_iter()
            .find_map(|name| variable(name).map(str::to_owned))
            .or_else(|| own_files.iter().find_map(|(_, text)| proxy_in(text)));
        let proxy = |name| variable(name).or(variable("all_proxy")).map(str::to_owned).or(of_a_tool.clone());
        let no_proxy = variable("no_proxy").map(str::to_owned);
        let no_proxy = no_proxy.or_else(|| {
            own_files.iter().find_map(|(_, text)| setting(text, &["noproxy"]).map(str::to_owned))
        });
        let mut no_proxy = no_proxy.unwrap_or_default();
        let https_proxy = proxy("https_proxy");
        for (_, text) in own_files {
            if https_proxy.is_some() && gradle::proxy_in(text) == https_proxy {
                no_proxy.extend([",", &gradle::exemptions_in(text)]);
            }
        }

        let is_for_a_registry = |(name, value): &(&str, &str)| {
            let name = name.to_uppercase();
            REGISTRY_VARIABLES.iter().any(|part| name.contains(part))
                || address_without_login(&name, value).is_some()
        };
        let variables: Vec<_> =
            environment.iter().filter(is_for_a_registry).map(|(_, value)| value).collect();
        let variables = || variables.iter().copied();
        let of_home: String = files.iter().map(|(path, text)| registries::settings_in(path, text)).collect();
        let of_the_user = if own_files.is_empty() { "" } else { of_home.as_str() };
        let own = || variables().chain([of_the_user]);
        let folders = project_folders(root);
        let of_the_project = folders.iter().flat_map(|folder| PROJECT_FILES.map(|name| folder.join(name)));
        let of_the_project: Vec<_> = of_the_project.filter_map(with_text).collect();
        let project: String =
            of_the_project.iter().map(|(path, text)| registries::settings_in(path, text)).collect();
        let named = variables().chain([of_home.as_str(), project.as_str()]).flat_map(targets_in);
        let by_the_user: Vec<_> = own().flat_map(urls_in).collect();
        let by_the_project: Vec<_> = urls_in(&project).collect();
        let none = HomeFiles::default();
        let logins = Logins::read(&Sources {
            environment,
            home: if home.starts_with(root) { &none } else { &home_files },
            netrc: home_files.text(".netrc"),
            project: &of_the_project,
            folders: &folders,
            named_by_the_user: &by_the_user,
            named_by_the_project: &by_the_project,
        });
        let with_logins = logins.registries().map(|it| Target { name: it.name.clone(), port: it.port });
        let loopback_ports = named.chain(with_logins).filter(Target::is_loopback).map(|it| it.port).collect();
        let http_proxy = proxy("http_proxy");
        let speaks_tls = |proxy: &String| proxy.to_lowercase().starts_with("https://");
        let needs_tls = logins.need_tls() || http_proxy.iter().chain(&https_proxy).any(speaks_tls);
        let certificates =
            needs_tls.then(|| Certificates::named(environment, root, own_files, &of_the_project));
        Self {
            http_proxy,
            https_proxy,
            no_proxy,
            has_proxy_in_a_file: of_a_tool.is_some(),
            registry_names: own().flat_map(targets_in).map(|target| target.name).collect(),
            loopback_ports,
            certificates: certificates.unwrap_or_default(),
            logins,
        }
    }

    /// `fetch` needs no login, and a command that has the logins itself needs none from the proxy.
    pub fn without_logins(self) -> Self {
        Self { logins: Logins::default(), ..self }
    }

    pub(crate) fn proxy_for(&self, target: &Target, is_a_tunnel: bool) -> Option<&str> {
        let is_exempt =
            target.is_loopback() || self.no_proxy.split([',', ' ']).any(|entry| exempts(entry, target));
        if is_a_tunnel { &self.https_proxy } else { &self.http_proxy }.as_deref().filter(|_| !is_exempt)
    }

    pub(crate) fn names_registry(&self, target: &Target) -> bool {
        self.registry_names.contains(&target.name) || self.logins.has_one_from_the_user_for(target)
    }
}

/// Whether an entry of `NO_PROXY` names the target: all, a domain, an address or a range, with a port or without.
fn exempts(entry: &str, target: &Target) -> bool {
    let address = target.name.trim_matches(['[', ']']);
    if let Ok(range) = entry.parse::<IpNet>() {
        return address.parse::<IpAddr>().is_ok_and(|address| range.contains(&address));
    }
    // Java's lists have such patterns as `10.*`.
    if entry.contains('*') && fits(&entry.to_lowercase(), '*', address) {
        return true;
    }
    let domain = entry.strip_suffix(&format!(":{}", target.port)).unwrap_or(entry);
    let domain = domain.trim_start_matches(['*', '.']).trim_matches(['[', ']']).to_lowercase();
    !domain.is_empty() && (address == domain || address.ends_with(&format!(".{domain}")))
}

/// The workspace and the folders at its top, whose files may name a registry.
fn project_folders(root: &Path) -> Vec<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    let is_a_project = |entry: &std::fs::DirEntry| {
        let name = entry.file_name();
        entry.file_type().is_ok_and(|kind| kind.is_dir())
            && !name.as_encoded_bytes().starts_with(b".")
            && name != "node_modules"
    };
    let folders = entries(root).filter(is_a_project).take(limits::FOLDERS).map(|entry| entry.path());
    [root.to_owned()].into_iter().chain(folders).collect()
}

pub(crate) fn text_of(path: &Path) -> Option<String> {
    text_up_to(path, limits::SETTINGS_FILE)
}

pub(crate) fn text_up_to(path: &Path, limit: u64) -> Option<String> {
    // Opening a FIFO would wait for ever.
    let file = path.is_file().then(|| File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// The proxy that a file of npm, Yarn, pip, Cargo, git or Gradle names for all hosts.
fn proxy_in(text: &str) -> Option<String> {
    if let Some(proxy) = gradle::proxy_in(text) {
        return Some(proxy);
    }
    let proxy = setting(text, &["https-proxy", "httpsProxy", "proxy", "http.proxy"]);
    proxy.filter(|proxy| !["false", "null"].contains(proxy)).map(str::to_owned)
}

pub(crate) fn setting<'a>(text: &'a str, keys: &[&str]) -> Option<&'a str> {
    let mut is_general = true;
    text.lines().map(str::trim).find_map(|line| {
        if line.starts_with('[') {
            is_general = line.starts_with("[http]") || line.starts_with("[global]");
        }
        let (key, value) = line.split_once(['=', ':', ' ', '\t']).filter(|_| is_general)?;
        let value =
            value.trim_start_matches(['=', ' ', '\t']).split_whitespace().next()?.trim_matches(['"', '\'']);
        (keys.contains(&key) && !value.is_empty()).then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_proxy_is_found_in_each_tools_settings_unless_it_is_for_one_host() {
        for text in [
            "registry=http://r\r\nhttps-proxy=http://p:1\r\n",
            "[global]\nproxy = http://p:1",
            "[user]\n\tname = a\n[http]\n\tproxy = \"http://p:1\" # at work",
            "httpsProxy: 'http://p:1'",
        ] {
            assert_eq!(proxy_in(text).as_deref(), Some("http://p:1"), "{text}");
        }
        assert_eq!(
            proxy_in("systemProp.https.proxyPort=1\nsystemProp.https.proxyHost=p").as_deref(),
            Some("p:1")
        );
        for text in ["[http \"https://a\"]\nproxy = http://p", "# proxy=http://p", "proxy=false", "proxy="] {
            assert_eq!(proxy_in(text), None, "{text}");
        }
    }

    #[test]
    fn gradles_exemptions_go_with_its_proxy() {
        let (home, root) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::create_dir(home.path().join(".gradle")).unwrap();
        let text = "systemProp.https.proxyHost=p\nsystemProp.http.nonProxyHosts=*.corp|10.*";
        fs::write(home.path().join(".gradle/gradle.properties"), text).unwrap();
        let variables = [("HOME", home.path().to_str().unwrap())];
        let settings = UserSettings::read(&variables.into_iter().collect(), root.path());
        let proxy = |target| settings.proxy_for(&Target::parse(target).unwrap(), true);
        assert_eq!(["a.corp:1", "10.0.0.1:1", "a.test:1"].map(proxy), [None, None, Some("p:80")]);
    }

    #[test]
    fn no_proxy_is_read_as_curl_reads_it() {
        let is_exempt = |entry, target| exempts(entry, &Target::parse(target).unwrap());
        for entry in ["*", "a.corp", ".corp", "*.CORP", "corp:443"] {
            assert!(is_exempt(entry, "a.corp:443"), "{entry}");
        }
        for entry in ["", "orp", "corp:80", "10.0.0.0/8"] {
            assert!(!is_exempt(entry, "a.corp:443"), "{entry}");
        }
        assert!(is_exempt("10.0.0.0/8", "10.1.1.1:1") && is_exempt("fd00::1", "[fd00::1]:2"));
    }

    #[test]
    fn the_workspace_can_name_a_registry_on_the_loopback_but_no_proxy_and_no_name_to_look_up() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("web")).unwrap();
        let text = "proxy=http://p:1\nregistry=http://u:p@localhost:4873/\n@a:registry=https://a.test/";
        ["web/.npmrc", ".npmrc"]
            .into_iter()
            .for_each(|name| fs::write(root.path().join(name), text).unwrap());
        let variables = [
            ("HOME", root.path().to_str().unwrap()),
            ("GOPROXY", "http://127.0.0.1:3000,https://b.test,direct"),
        ];
        let settings = UserSettings::read(&variables.into_iter().collect(), root.path());
        assert_eq!(
            (&settings.https_proxy, Vec::from_iter(settings.loopback_ports)),
            (&None, vec![3000, 4873])
        );
        assert_eq!(Vec::from_iter(settings.registry_names), ["127.0.0.1", "b.test"]);
    }
}
