//! The settings of git and the package managers, which a command gets without the credentials in them.

use std::fs;
use std::path::PathBuf;

use sidekeep_secrets::without_credentials;

use super::{Home, Mount, Mounts};

/// The package managers' settings, in the home folder and in `$XDG_CONFIG_HOME`.
const SETTINGS: &str = ".bundle/config .bunfig.toml .condarc .gemrc .gradle/gradle.properties .m2/settings.xml \
    .m2/toolchains.xml .npmrc .pip/pip.conf .yarnrc .yarnrc.yml";
const XDG_SETTINGS: &str = "go/env pip/pip.conf pnpm/rc pypoetry/config.toml uv/uv.toml";
const SETTINGS_VARIABLES: &str = "NPM_CONFIG_USERCONFIG PIP_CONFIG_FILE UV_CONFIG_FILE npm_config_userconfig";
/// In those settings, these keys name other files that the program reads. Git's `path` names more settings.
const KEYS_OF_FILES: [&str; 8] =
    ["attributesfile", "cafile", "cert", "excludesfile", "hookspath", "sslcainfo", "template", "templatedir"];
/// The most files of settings that one command gets, since they can include each other.
const SETTINGS_FILES: usize = 64;

/// With `logins`, the package managers get theirs whole. Git never does.
pub fn show(home: &Home, mounts: &mut Mounts, logins: bool) {
    let variables = home.variables;
    let (config, cargo) =
        (variables.folder("XDG_CONFIG_HOME", "~/.config"), variables.folder("CARGO_HOME", "~/.cargo"));
    let mut due: Vec<PathBuf> = SETTINGS.split(' ').map(|name| home.folder.join(name)).collect();
    due.extend(XDG_SETTINGS.split(' ').map(|name| config.join(name)));
    due.extend(["config", "config.toml"].map(|name| cargo.join(name)));
    due.extend(SETTINGS_VARIABLES.split(' ').flat_map(|name| variables.paths(name)));
    if logins {
        due.extend(super::logins::files(variables));
    }
    let whole = if logins { due.len() } else { 0 };
    due.extend([home.folder.join(".gitconfig"), config.join("git/config")]);
    due.extend(variables.paths("GIT_CONFIG_GLOBAL"));
    for number in 0..SETTINGS_FILES {
        let Some(named) = due.get(number).cloned() else { break };
        let Some(file) = home.follow(mounts, &named).filter(|file| file.is_file()) else { continue };
        let Ok(bytes) = fs::read(&file) else { continue };
        let text = String::from_utf8_lossy(&bytes);
        // A command could have written these settings, to be shown what they name.
        let is_trusted = !mounts.is_writable(&file);
        for (key, value) in text.lines().filter(|_| is_trusted).filter_map(|line| line.split_once('=')) {
            let (key, value) =
                (key.trim().to_lowercase(), variables.expand_home(value.trim().trim_matches('"')));
            if key == "path" {
                due.push(named.with_file_name("").join(value));
            } else if KEYS_OF_FILES.contains(&key.as_str()) {
                home.show(mounts, &value);
            }
        }
        let clean = without_credentials(&text);
        if clean == text || number < whole {
            home.show(mounts, &file);
        } else if file.starts_with(&home.folder) {
            mounts.set(file, Mount::Text(clean));
        }
    }
}
