//! The variables that hold a registry's login: as their whole value, or in its address.

use sidekeep_domain::{Environment, fits};
use sidekeep_secrets::without_logins;

use super::{maven, npm, yarn};
use crate::home_files::HomeFiles;
use crate::registries::urls_in;

/// The settings of these too can name a variable, as `${NAME}` or `${env.NAME}`.
const FILES_WITH_VARIABLES: [&str; 3] = [".bunfig.toml", maven::FILE, yarn::FILE];
const KEYS_OF_SECRETS: [&str; 4] = ["auth", "passphrase", "password", "token"];
/// An address in a variable with one of these words is one that packages or toolchains come from.
const OF_PACKAGES: &str = "ARTIFACTORY BUN BUNDLE CARGO COMPOSER CONDA COREPACK GEM GOPROXY GOSUMDB GRADLE HEX JSR \
    MAMBA MAVEN MIRROR MVNW NPM NUGET NVM PDM PIP PIPENV PIXI PNPM POETRY PUB PYPI RUBYGEMS RUSTUP UV YARN";
/// So is one in a variable with only these. With another word, as in `SEARCH_INDEX_URL`, it is the project's own server.
const GENERAL: &str =
    "DEFAULT EXTRA FIND INDEX LINKS PACKAGE PACKAGES PRIVATE PYTHON REGISTRY REPOSITORY URL";

/// The variables that the user's own package managers take a token or a password from. They can have any name.
/// It may read files, and so it blocks.
pub fn variables_with_logins(environment: &Environment) -> Vec<String> {
    let files = HomeFiles::of(environment.home());
    files.variables.iter().filter(|name| environment.get(name).is_some()).cloned().collect()
}

pub fn variables_named_in(files: &HomeFiles) -> Vec<String> {
    let lines = npm::FILES.iter().chain(&FILES_WITH_VARIABLES).flat_map(|name| files.text(name).lines());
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

/// Takes the logins out of registries' addresses, but for the variables whose names fit a pattern in `passed`.
pub fn without_logins_in_addresses(environment: &Environment, passed: &[String]) -> Environment {
    let cleaned = |(name, value): (&str, &str)| {
        let clean = address_without_login(name, value);
        let clean = clean.filter(|_| !passed.iter().any(|pattern| fits(pattern, '*', name)));
        (name.to_owned(), clean.unwrap_or_else(|| value.to_owned()))
    };
    environment.iter().map(cleaned).collect()
}

/// The variable's value with no login, if it is the address of a registry and has one.
pub fn address_without_login(name: &str, value: &str) -> Option<String> {
    if !value.contains('@') || urls_in(value).next().is_none() {
        return None;
    }
    let name = name.to_uppercase();
    let words = || name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_a_registrys = words().any(|word| is_among(OF_PACKAGES, word))
        || (name != "URL" && words().all(|word| is_among(GENERAL, word)))
        || urls_in(value).any(|url| url.path().trim_end_matches('/').ends_with("/simple"));
    // A command with the machine's network needs the login of the user's proxy to get out.
    let is_a_proxys = words().any(|word| word == "PROXY");
    (is_a_registrys && !is_a_proxys).then(|| without_logins(value)).filter(|clean| clean != value)
}
