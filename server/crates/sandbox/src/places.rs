//! Where tools keep what the user has installed or fetched already.
//!
//! No tool needs to be listed in order to write, since the layer takes any write under home. These lists only say
//! what a command may *see* of the user's own files, which no rule can tell from a name.

use std::path::{Path, PathBuf};

use super::Variables;

/// Where version managers and installers put toolchains and libraries.
const TOOLCHAINS: &str = ".asdf .bun .cabal .cargo .conda/envs .config/mise .config/nvm .deno .dotnet .elan .fnm \
    .gem/ruby .ghcup .goenv .gradle/jdks .jdks .jenv .julia .local/bin .local/include .local/lib .local/pipx \
    .local/share/fnm .local/share/gem/ruby .local/share/mise .local/share/pipx .local/share/pnpm \
    .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs .local/state/mise .nix-profile .nodenv .nvm \
    .opam .pyenv .rbenv .rustup .rvm .rye .sdkman .stack .virtualenvs .volta .yarn Android/Sdk anaconda3 go/bin \
    micromamba miniconda3 miniforge3 sdk .node-version .nvmrc .python-version .ruby-version .tool-versions \
    .config/git/attributes .config/git/ignore";
/// These variables move a toolchain.
const TOOLCHAIN_VARIABLES: &str = "ANDROID_HOME ASDF_DATA_DIR CONDA_PREFIX GEM_HOME MISE_DATA_DIR NVM_DIR \
    PLAYWRIGHT_BROWSERS_PATH PNPM_HOME PYENV_ROOT VIRTUAL_ENV VOLTA_HOME";
/// These name what a toolchain only reads.
const READ_VARIABLES: &str = "CLASSPATH CPATH CURL_CA_BUNDLE GOROOT JAVA_HOME LD_LIBRARY_PATH LIBRARY_PATH \
    NODE_EXTRA_CA_CERTS NODE_PATH PKG_CONFIG_PATH PYTHONPATH REQUESTS_CA_BUNDLE RUSTC_WRAPPER SSL_CERT_DIR SSL_CERT_FILE";

/// What package managers have fetched.
const CACHES: &str = ".bun/install/cache .cargo/git .cargo/registry .gradle/caches .gradle/wrapper .ivy2/cache \
    .local/share/pnpm/store .m2/repository .m2/wrapper .npm .nuget/packages .pub-cache go/pkg";
/// The package managers' folders in `~/.cache`. The rest of it is other programs', such as a browser's pages.
const XDG_CACHES: &str = "Cypress bazelisk ccache composer coursier deno go-build huggingface/hub ms-playwright node \
    node-gyp pip pipenv pnpm pre-commit puppeteer pypoetry sccache torch uv yarn zig";
/// These variables move a folder that holds caches, as does any with `CACHE` in its name.
const CACHE_VARIABLES: [&str; 6] =
    ["CARGO_HOME", "CARGO_TARGET_DIR", "COREPACK_HOME", "GOPATH", "GRADLE_USER_HOME", "RUSTUP_HOME"];
/// In the home folder, these hold more than tools should see.
const MIXED_VARIABLES: [&str; 3] = ["GOPATH", "GRADLE_USER_HOME", "XDG_CACHE_HOME"];

pub fn toolchains(variables: Variables) -> impl Iterator<Item = PathBuf> {
    let home = variables.expand_home("~");
    let listed = TOOLCHAINS.split(' ').map(move |name| home.join(name));
    listed.chain(TOOLCHAIN_VARIABLES.split(' ').flat_map(move |name| variables.paths(name)))
}

pub fn read_by_toolchains(variables: Variables) -> impl Iterator<Item = PathBuf> {
    READ_VARIABLES.split(' ').flat_map(move |name| variables.paths(name))
}

/// The caches in their usual places, or where a variable has moved those.
pub fn caches(variables: Variables) -> Vec<PathBuf> {
    let (home, shared) = (variables.expand_home("~"), variables.folder("XDG_CACHE_HOME", "~/.cache"));
    let movers = [
        (".cargo", "CARGO_HOME"),
        (".gradle", "GRADLE_USER_HOME"),
        (".local/share", "XDG_DATA_HOME"),
        ("go", "GOPATH"),
    ];
    let place = |name: &str| {
        let moved = |(usual, variable): &(&str, &str)| {
            let rest = Path::new(name).strip_prefix(usual).ok()?;
            Some(variables.paths(variable).first()?.join(rest))
        };
        movers.iter().find_map(moved).unwrap_or_else(|| home.join(name))
    };
    CACHES.split(' ').map(place).chain(XDG_CACHES.split(' ').map(|name| shared.join(name))).collect()
}

/// The folders that the user's variables tell tools to write to.
pub fn named_for_writing(variables: Variables) -> Vec<PathBuf> {
    let home = variables.expand_home("~");
    let names = variables.0.iter().map(|(name, _)| name);
    let names = names.filter(|name| CACHE_VARIABLES.contains(name) || name.to_uppercase().contains("CACHE"));
    let folder = |name: &str| {
        let folder = variables.paths(name).into_iter().next()?;
        (!(MIXED_VARIABLES.contains(&name) && folder.starts_with(&home))).then_some(folder)
    };
    names.filter_map(folder).collect()
}

/// The usual places of toolchains and caches, relative to the home folder.
pub fn usual() -> impl Iterator<Item = &'static Path> {
    TOOLCHAINS.split(' ').chain(CACHES.split(' ')).map(Path::new)
}

/// Makes the folders that variables name outside the home folder, since a tool could not make one from inside.
pub fn make_missing(variables: Variables, root: &Path) {
    let home = variables.expand_home("~");
    let names_a_folder = |name: &&str| {
        let endings = ["CACHE_DIR", "CACHE_HOME", "GOCACHE", "GOMODCACHE", "NPM_CONFIG_CACHE"];
        CACHE_VARIABLES.contains(name) || endings.iter().any(|ending| name.to_uppercase().ends_with(ending))
    };
    let names = variables.0.iter().map(|(name, _)| name).filter(names_a_folder);
    for folder in names.filter_map(|name| variables.paths(name).into_iter().next()) {
        if !folder.starts_with(&home) && !folder.starts_with(root) && !folder.exists() {
            std::fs::create_dir_all(folder).ok();
        }
    }
}
