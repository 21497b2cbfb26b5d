//! The home folder as a command sees it: the workspace's layer, and in that what building and testing need.

use std::path::{Component, Path, PathBuf};

use sidekeep_host::LINKS;

use super::{Layer, Mount, Mounts, Variables, has_link_within, places};

pub struct Home<'a> {
    /// The canonical path of the real home folder.
    pub folder: PathBuf,
    root: &'a Path,
    pub variables: Variables<'a>,
}

impl<'a> Home<'a> {
    /// Hides it, unless it lies in the workspace or is the system's, as that of a service's account can be.
    pub fn hide(
        mounts: &mut Mounts,
        root: &'a Path,
        variables: Variables<'a>,
        layer: &Layer,
    ) -> Option<Self> {
        let folder =
            Some(variables.expand_home("~")).filter(|home| home.is_absolute())?.canonicalize().ok()?;
        let is_the_systems = folder.parent().is_none()
            || ["/bin", "/dev", "/sbin", "/usr/bin", "/usr/sbin"]
                .iter()
                .any(|system| folder.starts_with(system));
        if is_the_systems || folder.starts_with(root) || !folder.is_dir() || !mounts.is_visible(&folder) {
            return None;
        }
        mounts.set(&folder, Mount::Private(layer.home()));
        Some(Self { folder, root, variables })
    }

    /// Lets a command read `path`, by way of the same links as outside.
    pub fn show(&self, mounts: &mut Mounts, path: &Path) {
        if let Some(path) = self.follow(mounts, path).filter(|path| self.hides(mounts, path)) {
            mounts.set(path, Mount::ReadOnly);
        }
    }

    pub fn show_tools(&self, mounts: &mut Mounts) {
        let variables = self.variables;
        let written = places::toolchains(variables).chain(places::caches(variables));
        let written = written.chain(places::named_for_writing(variables));
        let mut written: Vec<_> = written.filter_map(|path| self.follow(mounts, &path)).collect();
        // A folder comes before those in it, which then need no overlay of their own.
        written.sort();
        for path in written {
            if self.hides(mounts, &path) && !self.root.starts_with(&path) {
                let mount = if path.is_dir() { Mount::Layered } else { Mount::ReadOnly };
                mounts.set(path, mount);
            }
        }
        places::read_by_toolchains(variables).for_each(|path| self.show(mounts, &path));
        variables.paths("PATH").iter().for_each(|folder| self.show_programs(mounts, folder));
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

    /// Gives the canonical path, and puts back the hidden links on the way to it. It gives nothing for a path
    /// that a command could have steered, so that no command can choose what the next one sees.
    pub fn follow(&self, mounts: &mut Mounts, path: &Path) -> Option<PathBuf> {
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

    pub fn is_in_the_workspace(&self, path: &Path) -> bool {
        path.starts_with(self.root)
    }

    fn hides(&self, mounts: &Mounts, path: &Path) -> bool {
        path.starts_with(&self.folder) && path != self.folder && !mounts.is_visible(path)
    }
}
