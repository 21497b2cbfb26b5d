//! The package caches that builds write to. None holds a tool's settings, or programs on the `PATH`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{expand_home, folder_from};

/// A cache is made if the workspace has its tool's manifest, since the tool could not make it from inside.
pub fn folders(root: &Path) -> Vec<PathBuf> {
    let (cargo, cache) = (folder_from("CARGO_HOME", "~/.cargo"), folder_from("XDG_CACHE_HOME", "~/.cache"));
    let go = folder_from("GOPATH", "~/go");
    let go = env::split_paths(&go).next().unwrap_or_default();
    let caches = [
        ("Cargo.toml", cargo.join("registry")),
        ("Cargo.toml", cargo.join("git")),
        ("package.json", folder_from("npm_config_cache", "~/.npm")),
        ("yarn.lock", cache.join("yarn")),
        ("pnpm-lock.yaml", cache.join("pnpm")),
        ("pnpm-lock.yaml", folder_from("XDG_DATA_HOME", "~/.local/share").join("pnpm/store")),
        ("bun.lock", expand_home("~/.bun/install/cache")),
        ("requirements.txt", cache.join("pip")),
        ("pyproject.toml", cache.join("uv")),
        ("go.mod", cache.join("go-build")),
        ("go.mod", go.join("pkg")),
        ("pom.xml", expand_home("~/.m2/repository")),
    ];
    let caches = caches.into_iter().filter(|(_, folder)| folder.is_absolute());
    let provide = |(manifest, folder): (&str, PathBuf)| {
        if root.join(manifest).exists() {
            fs::create_dir_all(&folder).ok();
        }
        folder
    };
    caches.map(provide).collect()
}
