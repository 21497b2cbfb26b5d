//! Whom the proxy trusts, and the authority by which a command trusts the proxy for a registry.

use std::collections::BTreeSet;
use std::env;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, ServerConfig};
use rustls_platform_verifier::Verifier;
use serde::{Deserialize, Serialize};
use sidekeep_domain::Environment;
use sidekeep_host::resolved;

use crate::settings::{setting, text_of, text_up_to};
use crate::{java, limits};

/// Each names the file of all the authorities that some programs trust.
pub const BUNDLE_VARIABLES: [&str; 8] = [
    NPM_VARIABLE,
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];
/// This one adds to those that Node trusts anyway.
pub const NODE_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";
/// npm takes it in upper case too.
pub const NPM_VARIABLE: &str = "npm_config_cafile";
const OTHER_VARIABLES: [&str; 3] = [NODE_VARIABLE, "NPM_CONFIG_CAFILE", "GIT_PROXY_SSL_CAINFO"];
/// These keys name a file of authorities in the settings of npm, Cargo, pip and git.
const KEYS: [&str; 5] = ["cafile", "cainfo", "cert", "sslCAInfo", "proxySSLCAInfo"];
const MACHINES_SETTINGS: [&str; 4] =
    ["/etc/gitconfig", "/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf"];
const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

type Failure = Box<dyn Error + Send + Sync>;

/// The files of authorities that the user's variables and settings name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Certificates {
    trusted: BTreeSet<PathBuf>,
    /// A command can change or choose these, so they count only for commands.
    of_the_workspace: BTreeSet<PathBuf>,
    /// The file that comes with the user's Java. Without one, Java is not made to trust the proxy.
    pub of_java: Option<PathBuf>,
}

/// It lasts as long as one command, and its key never leaves the runner's memory.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Certificates {
    /// A command's variables take the place of each program's own setting, so this finds those of every level.
    pub fn named(
        environment: &Environment,
        root: &Path,
        of_the_user: &[(PathBuf, String)],
        of_the_project: &[(PathBuf, String)],
    ) -> Self {
        // npm's global settings lie in the installation of Node.
        let programs = env::split_paths(environment.get("PATH").unwrap_or_default());
        let of_node = programs.filter_map(|folder| {
            Some(folder.join("node").canonicalize().ok()?.parent()?.with_file_name("etc/npmrc"))
        });
        let of_the_machine: Vec<_> = (MACHINES_SETTINGS.map(PathBuf::from).into_iter())
            .chain(of_node)
            .filter_map(|path| text_of(&path).map(|text| (path, text)))
            .collect();
        let expand = |folder: &Path, name: &str| {
            name.strip_prefix("~/").map_or(folder.join(name), |rest| environment.home().join(rest))
        };
        let is_within_reach = |file: &Path| file.starts_with(root) || resolved(file).starts_with(root);
        let settings = of_the_user.iter().chain(of_the_project).map(|(_, text)| text.as_str());
        let of_java = java::store_of_the_user(environment, settings).filter(|file| !is_within_reach(file));
        let mut found = Self { of_java, ..Self::default() };
        let mut add = |file: PathBuf, is_named_by_the_project: bool| {
            let is_trusted = !is_named_by_the_project && !is_within_reach(&file);
            if is_trusted { &mut found.trusted } else { &mut found.of_the_workspace }.insert(file);
        };
        for name in BUNDLE_VARIABLES.iter().chain(&OTHER_VARIABLES).filter_map(|name| environment.get(name)) {
            add(expand(root, name), false);
        }
        for (path, text) in of_the_user.iter().chain(&of_the_machine).chain(of_the_project) {
            for name in KEYS.iter().filter_map(|key| setting(text, &[*key])) {
                add(expand(path.parent().unwrap_or(root), name), path.starts_with(root));
            }
        }
        found
    }

    /// It trusts the system's authorities and the user's. It reads files, and so it blocks.
    pub fn client(&self) -> Result<Arc<ClientConfig>, Failure> {
        let text = certificates_in(&self.trusted);
        let own = CertificateDer::pem_slice_iter(text.as_bytes()).flatten();
        let own = own.chain(self.of_java.iter().flat_map(|store| java::certificates_in(store)));
        // One that cannot be an authority must not spoil the others.
        let own = own.filter(|one| rustls::RootCertStore::empty().add(one.clone()).is_ok());
        let verifier = Verifier::new_with_extra_roots(own, provider())?;
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth()
            .into())
    }

    /// What a command trusts besides the system's authorities, and what it trusts with them.
    pub fn for_a_command(&self, authority: &Authority) -> [String; 2] {
        let more =
            [certificates_in(&self.trusted), certificates_in(&self.of_the_workspace), authority.0.pem()];
        let system = SYSTEM_BUNDLES.iter().find_map(|file| text_up_to(file.as_ref(), limits::CERTIFICATES));
        [more.concat(), format!("{}\n{}", system.unwrap_or_default(), more.concat())]
    }

    /// What Java trusts anyway, and the certificates in `more`.
    pub fn for_java(&self, more: &str) -> Option<Vec<u8>> {
        let mut all = java::certificates_in(self.of_java.as_ref()?);
        // If its own cannot be read, as when they are encrypted, Java must keep them.
        if all.is_empty() {
            return None;
        }
        let more = CertificateDer::pem_slice_iter(more.as_bytes()).flatten();
        all.extend(more.filter(|one| rustls::RootCertStore::empty().add(one.clone()).is_ok()));
        Some(java::store_with(&all))
    }
}

impl Authority {
    pub fn new() -> Result<Self, Failure> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Sidekeep, for one command");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    /// With it, the proxy answers as this host. It offers no protocol, so a client speaks HTTP/1.1.
    pub fn server(&self, name: &str) -> Result<Arc<ServerConfig>, Failure> {
        let mut params = CertificateParams::new([name.trim_matches(['[', ']']).to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "A registry, through Sidekeep");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.0)?.der().clone()];
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        Ok(builder.with_no_client_auth().with_single_cert(chain, key)?.into())
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// Such a file may hold a private key too, which is left out.
fn certificates_in(files: &BTreeSet<PathBuf>) -> String {
    let mut found = String::new();
    for text in files.iter().filter_map(|file| text_up_to(file, limits::CERTIFICATES)) {
        for (body, _) in text.split(BEGIN).skip(1).filter_map(|rest| rest.split_once(END)) {
            found.extend([BEGIN, body, END, "\n"]);
        }
    }
    found
}
