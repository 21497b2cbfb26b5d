//! The page on which a registry would list a file, and the files that such a page lists.
//!
//! With a lock file or a cache, a package manager asks for a file and never for that page. So the proxy reads it itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use sidekeep_domain::fits;
use url::Url;

const PYTHONS_ARCHIVES: [&str; 5] = [".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".egg"];

#[derive(Clone, Copy)]
pub enum Kind {
    Npm,
    Python,
    Cargo,
}

/// Only the addresses of downloads count, since the rest of a page is what a package's author wrote.
#[derive(Deserialize)]
struct NpmsPage {
    versions: BTreeMap<String, NpmsVersion>,
}

#[derive(Deserialize)]
struct NpmsVersion {
    dist: Option<NpmsDownload>,
}

#[derive(Deserialize)]
struct NpmsDownload {
    tarball: String,
}

#[derive(Deserialize)]
struct CargosSettings {
    dl: String,
}

/// The pages that could list the file at this plain path, for the index at `index`.
pub fn pages_for(index: &str, file: &str) -> Vec<(Kind, String)> {
    let (folder, name) = (index.trim_end_matches('/'), file.rsplit('/').next().unwrap_or_default());
    let mut pages = Vec::new();
    if let Some(package) = npms_package(file) {
        pages.push((Kind::Npm, format!("{folder}/{package}")));
    } else if let Some(package) = pythons_package(name) {
        // A page of links, as `--find-links` names it, lists its files itself.
        pages.extend([format!("{folder}/{package}/"), index.to_owned()].map(|page| (Kind::Python, page)));
    } else if name == "download" || name.ends_with(".crate") {
        pages.push((Kind::Cargo, format!("{folder}/config.json")));
    }
    pages
}

/// A wheel's metadata lies beside it, and is not listed.
pub fn as_listed(file: &str) -> &str {
    file.strip_suffix(".metadata").unwrap_or(file)
}

/// `listed` is a path from a page, which has a `*` for each of Cargo's markers.
pub fn names(listed: &str, file: &str) -> bool {
    listed == file || (listed.contains('*') && fits(listed, '*', file))
}

impl Kind {
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Npm => "application/vnd.npm.install-v1+json, application/json;q=0.8, */*;q=0.1",
            Self::Python => "text/html, application/vnd.pypi.simple.v1+html",
            Self::Cargo => "*/*",
        }
    }

    pub fn files_on(self, page: &Url, body: &[u8]) -> Vec<Url> {
        let links: Vec<String> = match self {
            Self::Npm => {
                let versions =
                    serde_json::from_slice::<NpmsPage>(body).into_iter().flat_map(|it| it.versions);
                versions.filter_map(|(_, version)| Some(version.dist?.tarball)).collect()
            }
            Self::Python => {
                let link =
                    |rest: &str| Some(rest.strip_prefix(['"', '\''])?.split(['"', '\'']).next()?.to_owned());
                String::from_utf8_lossy(body).split("href=").skip(1).filter_map(link).collect()
            }
            Self::Cargo => serde_json::from_slice::<CargosSettings>(body)
                .iter()
                .map(|it| cargos_pattern(&it.dl))
                .collect(),
        };
        let files = links.iter().filter_map(|link| page.join(link).ok());
        files.filter(|file| matches!(self, Self::Cargo) || !file.path().contains('*')).collect()
    }
}

fn cargos_pattern(template: &str) -> String {
    let mut parts = template.split('{');
    let start = parts.next().unwrap_or_default().to_owned();
    if !template.contains('{') {
        return format!("{}/*/*/download", start.trim_end_matches('/'));
    }
    parts.fold(start, |pattern, part| pattern + "*" + part.split_once('}').unwrap_or_default().1)
}

/// A tarball's path ends in `NAME/-/FILE.tgz` or `@SCOPE/NAME/-/FILE.tgz`.
fn npms_package(file: &str) -> Option<String> {
    let mut folders = file.strip_suffix(".tgz")?.rsplit_once("/-/")?.0.rsplit('/');
    let (name, scope) = (folders.next()?, folders.next().filter(|scope| scope.starts_with('@')));
    Some(scope.map_or(name.to_owned(), |scope| format!("{scope}%2f{name}")))
}

/// The name comes before the version, and is normalised as an index has it.
fn pythons_package(file: &str) -> Option<String> {
    let name = match file.strip_suffix(".whl") {
        Some(wheel) => wheel.split_once('-')?.0,
        None => {
            let archive = PYTHONS_ARCHIVES.iter().find_map(|end| file.strip_suffix(end))?;
            let starts_a_version = |at: &usize| archive[at + 1..].starts_with(|c: char| c.is_ascii_digit());
            &archive[..archive.rmatch_indices('-').map(|(at, _)| at).find(starts_a_version)?]
        }
    };
    let words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    Some(words.join("-").to_lowercase())
}
