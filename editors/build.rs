//! Lists the files in each editor's folder, so that a new file is carried with no edit here.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What a build leaves behind, and tests. `include` in Cargo.toml leaves out the same.
const LEFT_OUT: &[&str] = &["node_modules", "dist", "tests"];

fn main() -> io::Result<()> {
    let [root, out] =
        ["CARGO_MANIFEST_DIR", "OUT_DIR"].map(|name| PathBuf::from(env::var_os(name).unwrap_or_default()));
    println!("cargo::rerun-if-env-changed=SIDEKEEP_VSIX");
    for editor in ["helix", "neovim", "vscode"] {
        // A release packages the extension first, and carries that in the place of its source.
        if let Some(package) = env::var("SIDEKEEP_VSIX").ok().filter(|_| editor == "vscode") {
            fs::write(out.join("vscode.rs"), format!("&[(\"sidekeep.vsix\", include_bytes!({package:?}))]"))?;
            continue;
        }
        let (folder, mut files) = (root.join(editor), Vec::new());
        for watched in gather(&folder, &mut files)? {
            println!("cargo::rerun-if-changed={}", watched.display());
        }
        files.sort();
        let row = |file: &PathBuf| {
            format!("({:?}, include_bytes!({file:?})),\n", file.strip_prefix(&folder).unwrap_or(file))
        };
        fs::write(
            out.join(format!("{editor}.rs")),
            format!("&[{}]", files.iter().map(row).collect::<String>()),
        )?;
    }
    Ok(())
}

/// Returns what to watch. Cargo watches all that is under a folder, which must not take in `node_modules`.
fn gather(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        files.push(path.to_owned());
        return Ok(vec![path.to_owned()]);
    }
    let (mut watched, mut is_whole) = (Vec::new(), true);
    for entry in fs::read_dir(path)? {
        let entry = entry?.path();
        if LEFT_OUT.iter().any(|name| entry.ends_with(name)) || entry.extension() == Some("vsix".as_ref()) {
            is_whole = false;
        } else {
            let below = gather(&entry, files)?;
            is_whole &= below == [entry];
            watched.extend(below);
        }
    }
    Ok(if is_whole { vec![path.to_owned()] } else { watched })
}
