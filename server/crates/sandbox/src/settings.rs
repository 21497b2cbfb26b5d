//! The settings of git and the package managers, which a command gets without the credentials in them.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use sidekeep_host::resolved;
use sidekeep_secrets::without_credentials;

use super::{Home, Mount, Mounts, Variables};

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

const PNPM: &str = "pnpm/rc";

/// Where pnpm cannot make a hard link to its usual store, as from one mount to another, it starts one in the
/// workspace. This setting keeps it from that, and a user who has no such file gets it in the layer.
pub fn keep_pnpms_store_at_home(mounts: &Mounts, variables: Variables) {
    let file = resolved(&variables.folder("XDG_CONFIG_HOME", "~/.config").join(PNPM));
    let Some((at, Mount::Private(folder))) = mounts.over(&file) else { return };
    let Ok(rest) = file.strip_prefix(at) else { return };
    let place = folder.join(rest);
    // A link that a command has left must not lead this write out of the layer.
    let is_direct = || place.ancestors().take_while(|part| part != folder).all(|part| !part.is_symlink());
    if !place.exists() && is_direct() {
        place.parent().map(fs::create_dir_all);
        File::create_new(&place).and_then(|mut file| file.write_all(pnpm_store(variables).as_bytes())).ok();
    }
}

fn pnpm_store(variables: Variables) -> String {
    let usual = || variables.folder("XDG_DATA_HOME", "~/.local/share").join("pnpm");
    format!(
        "store-dir={}\n",
        variables.paths("PNPM_HOME").pop().unwrap_or_else(usual).join("store").display()
    )
}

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
        let mut clean = if number < whole { text.to_string() } else { without_credentials(&text) };
        if named.ends_with(".yarnrc.yml") {
            clean = sidekeep_network::with_stand_ins_for_yarn(&clean);
        }
        if named == config.join(PNPM) && !text.contains("store-dir") {
            clean += &format!("\n{}", pnpm_store(home.variables));
        }
        if clean == text {
            home.show(mounts, &file);
        } else if file.starts_with(&home.folder) || (is_trusted && mounts.is_visible(&file)) {
            mounts.set(file, Mount::Text(clean));
        }
    }
}
