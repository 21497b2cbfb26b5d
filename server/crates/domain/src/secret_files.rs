//! Files that are likely to hold secrets, known by their names.

const NAMES: [&str; 12] = [
    ".env",
    ".envrc",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    "credentials.json",
    "credentials.toml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const EXTENSIONS: [&str; 7] = ["env", "pem", "key", "p12", "pfx", "jks", "keystore"];
const FOLDERS: [&str; 3] = [".ssh", ".gnupg", ".aws"];
/// These are meant to be shared.
const SAMPLES: [&str; 5] = ["example", "sample", "template", "dist", "pub"];

/// Case is ignored, as some file systems ignore it.
pub fn is_likely_secret(path: &str) -> bool {
    let path = crate::fold_case(path);
    let is_among = |names: &[&str], name: &str| names.contains(&name);
    let name = path.rsplit('/').next().unwrap_or(&path);
    let extension = name
        .rsplit_once('.')
        .filter(|(stem, _)| !stem.is_empty() && *stem != "process")
        .map_or("", |(_, end)| end);
    let is_secret = is_among(&NAMES, name)
        || is_among(&EXTENSIONS, extension)
        || name.starts_with(".env.")
        || path.split('/').any(|folder| is_among(&FOLDERS, folder));
    is_secret && !is_among(&SAMPLES, extension)
}
