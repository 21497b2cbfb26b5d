//! The home folder as a command sees it: empty, but for what building and testing need.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use sidekeep_secrets::without_credentials;

use super::{Mount, Mounts, expand_home, folder_from, has_link_within};

/// Where version managers and installers put toolchains and libraries.
const TOOLCHAINS: &str = ".asdf .bun .cabal .cargo .conda/envs .config/mise .config/nvm .deno .dotnet .elan .fnm \
    .gem/ruby .ghcup .goenv .gradle/caches .gradle/jdks .gradle/wrapper .jdks .jenv .julia .local/bin .local/include \
    .local/lib .local/pipx .local/share/fnm .local/share/gem/ruby .local/share/mise .local/share/pipx \
    .local/share/pnpm .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs .local/state/mise \
    .m2/wrapper .nix-profile .nodenv .nuget/packages .nvm .opam .pub-cache .pyenv .rbenv .rustup .rvm .rye .sdkman \
    .stack .virtualenvs .volta .yarn Android/Sdk anaconda3 go/bin go/pkg micromamba miniconda3 miniforge3 sdk \
    .node-version .nvmrc .python-version .ruby-version .tool-versions .config/git/attributes .config/git/ignore";
/// These variables move a toolchain, or name the files that one reads.
const TOOLCHAIN_VARIABLES: &str = "ANDROID_HOME ASDF_DATA_DIR CARGO_HOME CLASSPATH CONDA_PREFIX CPATH \
    CURL_CA_BUNDLE GEM_HOME GOMODCACHE GOROOT JAVA_HOME LD_LIBRARY_PATH LIBRARY_PATH MISE_DATA_DIR \
    NODE_EXTRA_CA_CERTS NODE_PATH NVM_DIR PKG_CONFIG_PATH PLAYWRIGHT_BROWSERS_PATH PNPM_HOME PYENV_ROOT PYTHONPATH \
    REQUESTS_CA_BUNDLE RUSTC_WRAPPER RUSTUP_HOME SSL_CERT_DIR SSL_CERT_FILE VIRTUAL_ENV VOLTA_HOME";

/// The settings of git and the package managers, in the home folder and in `$XDG_CONFIG_HOME`.
const SETTINGS: &str = ".bundle/config .bunfig.toml .condarc .gemrc .gitconfig .gradle/gradle.properties \
    .m2/settings.xml .m2/toolchains.xml .npmrc .pip/pip.conf .yarnrc .yarnrc.yml";
const XDG_SETTINGS: &str = "git/config go/env pip/pip.conf pnpm/rc pypoetry/config.toml uv/uv.toml";
const SETTINGS_VARIABLES: &str =
    "GIT_CONFIG_GLOBAL NPM_CONFIG_USERCONFIG PIP_CONFIG_FILE npm_config_userconfig";
/// In those settings, these keys name other files that the program reads. Git's `path` names more settings.
const KEYS_OF_FILES: [&str; 8] =
    ["attributesfile", "cafile", "cert", "excludesfile", "hookspath", "sslcainfo", "template", "templatedir"];
/// The most files of settings that one command gets, since they can include each other.
const SETTINGS_FILES: usize = 64;
/// As many as Linux follows.
const LINKS: usize = 40;

pub struct Home<'a> {
    /// It is canonical.
    folder: PathBuf,
    root: &'a Path,
}

impl<'a> Home<'a> {
    /// Hides it, unless it lies in the workspace or is the system's, as that of a service's account can be.
    pub fn hide(mounts: &mut Mounts, root: &'a Path) -> Option<Self> {
        let folder = Some(expand_home("~")).filter(|home| home.is_absolute())?.canonicalize().ok()?;
        let is_the_systems = folder.parent().is_none()
            || ["/bin", "/dev", "/sbin", "/usr/bin", "/usr/sbin"]
                .iter()
                .any(|system| folder.starts_with(system));
        if is_the_systems || folder.starts_with(root) || !folder.is_dir() || !mounts.is_visible(&folder) {
            return None;
        }
        mounts.set(&folder, Mount::Empty);
        Some(Self { folder, root })
    }

    /// Lets a command read `path`, by way of the same links as outside.
    pub fn show(&self, mounts: &mut Mounts, path: &Path) {
        if let Some(path) = self.follow(mounts, path).filter(|path| self.hides(mounts, path)) {
            mounts.set(path, Mount::ReadOnly);
        }
    }

    /// `copies` is a folder for the settings that have lost their credentials.
    pub fn show_tools(&self, mounts: &mut Mounts, copies: &Path) -> io::Result<()> {
        let listed = TOOLCHAINS.split(' ').map(|name| self.folder.join(name));
        let named = TOOLCHAIN_VARIABLES.split(' ').flat_map(paths_in);
        for path in listed.chain(named).chain([folder_from("XDG_CACHE_HOME", "~/.cache")]) {
            self.show(mounts, &path);
        }
        paths_in("PATH").iter().for_each(|folder| self.show_programs(mounts, folder));
        self.show_settings(mounts, copies)
    }

    fn show_programs(&self, mounts: &mut Mounts, folder: &Path) {
        let Some(folder) = self.follow(mounts, folder).filter(|folder| folder.starts_with(&self.folder))
        else {
            return;
        };
        self.show(mounts, self.installation(&folder));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let Some(program) = self.follow(mounts, &link.path()) else { continue };
            let folder = program.parent().unwrap_or(&program);
            let installation = self.installation(folder);
            // A script that merely lies in some folder does not bring that folder along.
            let is_installed = installation != folder || folder.join("lib").is_dir();
            self.show(mounts, if is_installed { installation } else { &program });
        }
    }

    /// The folder above `bin`, if that is where its programs keep their files, and else `bin` itself.
    fn installation<'b>(&self, bin: &'b Path) -> &'b Path {
        let has_files = |above: &&Path| {
            ["lib", "lib64", "libexec", "share", "versions", "package.json"]
                .iter()
                .any(|it| above.join(it).exists())
        };
        let is_shared = |above: &Path| above == self.folder || above == self.folder.join(".local");
        let above = bin.parent().filter(|_| bin.ends_with("bin") || bin.ends_with("shims"));
        above.filter(|above| !is_shared(above)).filter(has_files).unwrap_or(bin)
    }

    fn show_settings(&self, mounts: &mut Mounts, copies: &Path) -> io::Result<()> {
        let (config, cargo) =
            (folder_from("XDG_CONFIG_HOME", "~/.config"), folder_from("CARGO_HOME", "~/.cargo"));
        let mut due: Vec<_> = SETTINGS.split(' ').map(|name| self.folder.join(name)).collect();
        due.extend(XDG_SETTINGS.split(' ').map(|name| config.join(name)));
        due.extend(["config", "config.toml"].map(|name| cargo.join(name)));
        due.extend(SETTINGS_VARIABLES.split(' ').flat_map(paths_in));
        for number in 0..SETTINGS_FILES {
            let Some(named) = due.get(number).cloned() else { break };
            let Some(file) = self.follow(mounts, &named).filter(|file| file.is_file()) else { continue };
            let Ok(bytes) = fs::read(&file) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            // A command could have written these settings, to be shown what they name.
            let is_trusted = !mounts.is_writable(&file);
            for (key, value) in text.lines().filter(|_| is_trusted).filter_map(|line| line.split_once('=')) {
                let (key, value) = (key.trim().to_lowercase(), expand_home(value.trim().trim_matches('"')));
                if key == "path" {
                    due.push(named.with_file_name("").join(value));
                } else if KEYS_OF_FILES.contains(&key.as_str()) {
                    self.show(mounts, &value);
                }
            }
            let clean = without_credentials(&text);
            if clean == text {
                self.show(mounts, &file);
            } else if file.starts_with(&self.folder) {
                let copy = copies.join(format!("settings-{number}"));
                fs::write(&copy, clean)?;
                mounts.set(file, Mount::StandIn(copy));
            }
        }
        Ok(())
    }

    /// Gives the canonical path, and puts back the hidden links on the way to it. It gives nothing for a path
    /// that a command could have steered, so that no command can choose what the next one sees.
    fn follow(&self, mounts: &mut Mounts, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() || !path.exists() || has_link_within(self.root, path) {
            return None;
        }
        let names = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
        let (mut at, mut ahead, mut links) = (PathBuf::new(), names(path), 0);
        while let Some(name) = ahead.pop() {
            match name.components().next() {
                Some(Component::ParentDir) => _ = at.pop(),
                Some(Component::CurDir) => {}
                _ => at.push(name),
            }
            let Ok(target) = at.read_link() else { continue };
            links += 1;
            if links > LINKS || at.starts_with(self.root) || mounts.is_writable(&at) {
                return None;
            }
            if self.hides(mounts, &at) {
                mounts.set(&at, Mount::Link(target.clone()));
            }
            at.pop();
            ahead.extend(names(&target));
        }
        (!at.starts_with(self.root)).then_some(at)
    }

    fn hides(&self, mounts: &Mounts, path: &Path) -> bool {
        path.starts_with(&self.folder) && path != self.folder && !mounts.is_visible(path)
    }
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}
