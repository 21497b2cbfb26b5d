//! The file of authorities that Java trusts. Java heeds no variable that adds one, so it gets a whole file of its own.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use sidekeep_domain::Environment;

use crate::limits;

/// The property that names such a file.
pub const PROPERTY: &str = "javax.net.ssl.trustStore";
/// The start of the format JKS: its mark, and its version.
const START: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
const TRUSTED_CERTIFICATE: u32 = 2;

/// The file that comes with the user's Java, unless a variable or one of the `settings` names another.
pub fn store_of_the_user<'a>(
    environment: &'a Environment,
    settings: impl Iterator<Item = &'a str>,
) -> Option<PathBuf> {
    // The user's own option would win over ours, and Java would then refuse the proxy.
    if environment.iter().map(|(_, value)| value).chain(settings).any(|text| text.contains(PROPERTY)) {
        return None;
    }
    let on_the_path = env::split_paths(environment.get("PATH").unwrap_or_default())
        .filter_map(|folder| Some(folder.join("java").canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let installations = environment.get("JAVA_HOME").map(PathBuf::from).into_iter().chain(on_the_path);
    let stores = |folder: PathBuf| ["lib", "jre/lib"].map(|lib| folder.join(lib).join("security/cacerts"));
    installations.flat_map(stores).find(|store| store.is_file())
}

/// The certificates in such a file. Both of Java's formats hold them as plain DER, unless the file is encrypted.
pub fn certificates_in(store: &Path) -> Vec<CertificateDer<'static>> {
    let mut bytes = Vec::new();
    File::open(store).and_then(|file| file.take(limits::CERTIFICATES).read_to_end(&mut bytes)).ok();
    let (mut rest, mut found) = (&bytes[..], Vec::new());
    while !rest.is_empty() {
        // A certificate is a long sequence that starts with another.
        let length = match rest {
            [0x30, 0x82, high, low, 0x30, 0x81 | 0x82, ..] => {
                4 + usize::from(u16::from_be_bytes([*high, *low]))
            }
            _ => 0,
        };
        let is_one = |der: &&[u8]| rustls::RootCertStore::empty().add(CertificateDer::from(*der)).is_ok();
        let certificate = rest.get(..length).filter(|_| length > 0).filter(is_one);
        found.extend(certificate.map(|der| CertificateDer::from(der.to_vec())));
        rest = &rest[certificate.map_or(1, <[u8]>::len)..];
    }
    found
}

/// A file in the format JKS, which every Java reads. Its checksum is left out, since Java checks it only with a password.
pub fn store_with(certificates: &[CertificateDer]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat();
    let mut store = [&START[..], &(certificates.len() as u32).to_be_bytes()].concat();
    for (number, certificate) in certificates.iter().enumerate() {
        store.extend(TRUSTED_CERTIFICATE.to_be_bytes());
        store.extend(text(&number.to_string()));
        // This is the time at which it was added.
        store.extend(0_u64.to_be_bytes());
        store.extend(text("X.509"));
        store.extend((certificate.len() as u32).to_be_bytes());
        store.extend_from_slice(certificate);
    }
    store
}
