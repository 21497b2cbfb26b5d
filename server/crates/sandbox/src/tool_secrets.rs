//! Finds the secrets that tools keep beside their toolchains and caches, by the names of the files.
//!
//! It runs for every command, so it lists only the top of each folder and the folders of settings there.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sidekeep_domain::Environment;
use sidekeep_host::Stamps;
use sidekeep_secrets::without_credentials;

use super::{Home, Mount, Mounts, Variables, places};

/// A file with one of these words in its name holds nothing that a build needs.
const CREDENTIALS: &str = "apikey auth credential credentials creds netrc oauth passwd password passwords secret secrets token tokens";
/// One with these, or with a word such as `npmrc`, may hold a secret among other things.
const SETTINGS: &str = "conf config configuration env etc mise properties servers settings upload vars";
/// Any other file is code, such as `token.py`.
const EXTENSIONS: &str = "bak cfg conf config env ini json local properties toml txt xml yaml yml";
const LEVELS: usize = 3;
const ENTRIES: usize = 1024;
const SETTINGS_BYTES: u64 = 64 << 10;

/// Hides or cleans them in all that `mounts` shows of the home folder so far.
pub(crate) fn cover(home: &Home, mounts: &mut Mounts) {
    let mut found = Vec::new();
    for (folder, mount) in mounts.iter() {
        if matches!(mount, Mount::Layered | Mount::ReadOnly) && folder.starts_with(&home.folder) {
            search(folder, LEVELS, false, &mut found, &mut |_| {});
        }
    }
    for (file, clean) in found {
        let Ok(file) = file.canonicalize() else { continue };
        match clean {
            _ if !mounts.is_visible(&file) || home.is_in_the_workspace(&file) => {}
            Some(text) => mounts.set(file, Mount::Text(text)),
            None => mounts.hide(&file),
        }
    }
}

/// The files with secrets in the user's toolchains and caches, which a command outside the sandbox can print.
/// The list and those files stay the same while the `stamps` are current.
pub fn secret_files_of_tools(environment: &Environment, stamps: &mut Stamps) -> Vec<PathBuf> {
    let (variables, home) = (Variables(environment), environment.home());
    let programs = variables.paths("PATH");
    let installations = programs.iter().filter(|bin| bin.ends_with("bin") || bin.ends_with("shims"));
    let mut folders: Vec<_> = places::toolchains(variables)
        .chain(places::caches(variables))
        .chain(places::named_for_writing(variables))
        .chain(installations.filter_map(|bin| bin.parent().map(Path::to_owned)))
        .filter(|folder| folder.starts_with(home) && folder != home)
        .collect();
    folders.sort();
    folders.dedup();
    let mut found = Vec::new();
    for folder in &folders {
        stamps.watch(folder);
        search(folder, LEVELS, false, &mut found, &mut |path| stamps.watch(path));
    }
    found.into_iter().map(|(file, _)| file).collect()
}

/// Adds each file with what a command may see of it. In a folder of settings, every file counts as settings.
/// `watch` is told of each path below the folder before that is looked at.
fn search(
    folder: &Path,
    levels: usize,
    holds_settings: bool,
    found: &mut Vec<(PathBuf, Option<String>)>,
    watch: &mut dyn FnMut(&Path),
) {
    let is_among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    for entry in folder.read_dir().into_iter().flatten().flatten().take(ENTRIES) {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let words = || name.split(|letter: char| !letter.is_ascii_alphanumeric());
        let names_credentials = words().any(|word| is_among(CREDENTIALS, word));
        let names_settings =
            words().any(|word| is_among(SETTINGS, word)) || name.ends_with("rc") && name != "src";
        if !(names_credentials || names_settings || holds_settings) {
            continue;
        }
        let path = entry.path();
        watch(&path);
        let Ok(metadata) = path.metadata() else { continue };
        if metadata.is_dir() && levels > 1 {
            search(&path, levels - 1, true, found, watch);
        }
        let extension = Path::new(&name).extension().and_then(|extension| extension.to_str());
        let is_data =
            name.starts_with(".env") || extension.is_none_or(|extension| is_among(EXTENSIONS, extension));
        if !metadata.is_file() || !is_data || (extension.is_none() && is_a_program(&path, &metadata)) {
            continue;
        }
        if names_credentials {
            found.push((path, None));
        } else if metadata.len() <= SETTINGS_BYTES {
            let bytes = fs::read(&path).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let clean = without_credentials(&text);
            if clean != text && !bytes.contains(&0) {
                found.push((path, Some(clean)));
            }
        }
    }
}

/// The mode alone does not tell, since on some file systems every file can be run.
fn is_a_program(path: &Path, metadata: &fs::Metadata) -> bool {
    let starts_as_one = |bytes: Vec<u8>| bytes.starts_with(b"#!") || bytes.contains(&0);
    metadata.permissions().mode() & 0o111 != 0
        && (metadata.len() > SETTINGS_BYTES || fs::read(path).is_ok_and(starts_as_one))
}
