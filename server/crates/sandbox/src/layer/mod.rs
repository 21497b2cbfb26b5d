//! A workspace's layer over the home folder. What commands write under home lands here, and never in the real files.
//!
//! | In its folder | What it is |
//! |---|---|
//! | `home/` | The home folder that commands see, on which the toolchains, the caches and the workspace are mounted |
//! | `over/HASH/` | The overlay of one folder that commands see and can write |
//! | `kept` | The places that commands wrote to by name, each ended by a NUL |
//! | `lock` | Each command holds it shared, and clearing holds it alone |
//!
//! Two overlays on one upper folder would share neither locks nor names, and mounting one takes milliseconds. So
//! each is mounted once, in a namespace that all of the workspace's commands enter.

pub(crate) mod contents;
mod mark;
mod writes;

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sidekeep_host::os::namespaces::{Kind, Namespace};
use sidekeep_host::os::overlay::Overlay;
use sidekeep_host::{Stamp, Store, create_private, name_for, random_id, remove_all};

pub use self::contents::Part;
use self::mark::Mark;
pub use self::writes::Writes;
use super::{Mount, Mounts, Variables, places};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    store: PathBuf,
}

/// While a command has this, the layer is not cleared.
pub struct Use {
    _lock: File,
    namespace: Option<Namespace>,
    overlays: Vec<Overlay>,
}

impl Layer {
    pub fn of(store: &Store) -> Self {
        Self { store: store.folder().to_owned() }
    }

    /// The namespace of the overlays, if this machine allows one. While any process has it, they stay mounted.
    pub fn namespace(&self) -> Option<Namespace> {
        self.share_namespace().ok()
    }

    fn share_namespace(&self) -> io::Result<Namespace> {
        let user = self.user_namespace()?;
        Namespace::share(&self.store.join("namespaces/layer"), Kind::Mount, user.as_ref())
    }

    /// Whether toolchains and caches can be overlaid here. The error says why not.
    pub fn try_overlays(&self) -> io::Result<()> {
        let namespace = self.share_namespace()?;
        create_private(&self.home())?;
        let overlay = self.overlay(&self.home());
        let mounted = mount(&overlay, &self.home(), &namespace, false);
        remove_all(&overlay.0).and(mounted)
    }

    pub(crate) fn user_namespace(&self) -> io::Result<Option<Namespace>> {
        Namespace::of_user(&self.store)
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.folder().join("home")
    }

    pub(crate) fn overlay(&self, folder: &Path) -> Overlay {
        Overlay(self.overlays().join(name_for(folder.as_os_str().as_encoded_bytes())))
    }

    /// Turns each layered folder into a mount that bubblewrap can make.
    pub(crate) fn lay(&self, mounts: &mut Mounts, variables: Variables) -> io::Result<Use> {
        let lock = self.lock()?;
        lock.lock_shared()?;
        let layered = mounts.iter().filter(|(_, mount)| **mount == Mount::Layered);
        let folders: Vec<_> = layered.map(|(folder, _)| folder.to_owned()).collect();
        let namespace = (!folders.is_empty()).then(|| self.namespace()).flatten();
        let mut overlays = Vec::new();
        for folder in folders {
            let mut covered = mounts.points();
            covered.retain(|point| point.starts_with(&folder));
            match namespace.as_ref().and_then(|namespace| self.mounted(&folder, &covered, namespace)) {
                Some(overlay) => {
                    mounts.set(folder, Mount::Private(overlay.merged()));
                    overlays.push(overlay);
                }
                None => self.do_without_an_overlay(mounts, &folder, variables)?,
            }
        }
        Ok(Use { _lock: lock, namespace: namespace.filter(|_| !overlays.is_empty()), overlays })
    }

    /// Mounts the overlay of `folder` unless that has been done or tried, and gives it if it works. A sandbox is about
    /// to mount something on each of the `covered` paths in it.
    pub(crate) fn mounted(
        &self,
        folder: &Path,
        covered: &[PathBuf],
        namespace: &Namespace,
    ) -> Option<Overlay> {
        let overlay = self.overlay(folder);
        let is_enough = |mark: &Mark| mark.is_current() && covered.iter().all(|path| mark.has(path));
        let renew = || {
            create_private(&overlay.0).ok()?;
            let turn = File::open(&overlay.0).ok()?;
            turn.lock().ok()?;
            let earlier = Mark::load(&overlay, namespace);
            let may_be_in_use = earlier.is_some();
            let mount_anew =
                || Mark::new(namespace, mount(&overlay, folder, namespace, may_be_in_use).is_ok());
            let mut mark = earlier.filter(Mark::is_current).unwrap_or_else(mount_anew);
            mark.pin(folder);
            covered.iter().for_each(|path| mark.pin(path));
            mark.save(&overlay).ok().map(|()| mark)
        };
        let mark = Mark::load(&overlay, namespace).filter(is_enough).or_else(renew)?;
        mark.works.then_some(overlay)
    }

    /// The folder is then read-only, and its caches start empty, so that builds still work.
    fn do_without_an_overlay(
        &self,
        mounts: &mut Mounts,
        folder: &Path,
        variables: Variables,
    ) -> io::Result<()> {
        mounts.set(folder, Mount::ReadOnly);
        let caches = places::caches(variables).into_iter().map(|cache| sidekeep_host::resolved(&cache));
        let mut caches: Vec<_> = caches.filter(|cache| cache.starts_with(folder)).collect();
        let is_all_cache = folder.file_name().is_some_and(writes::names_a_cache);
        if is_all_cache {
            caches = vec![folder.to_owned()];
        }
        for cache in caches {
            // Bubblewrap cannot make a mount point in a read-only folder.
            if fs::create_dir_all(&cache).is_ok() && !mounts.is_writable(&cache) {
                let overlay = self.overlay(&cache);
                make_parts(&overlay, &cache)?;
                mounts.set(cache, Mount::Private(overlay.upper()));
            }
        }
        Ok(())
    }

    fn folder(&self) -> PathBuf {
        self.store.join("layer")
    }

    fn overlays(&self) -> PathBuf {
        self.folder().join("over")
    }

    fn lock(&self) -> io::Result<File> {
        File::options().write(true).create(true).truncate(false).open(self.folder().join("lock"))
    }
}

impl Use {
    /// Where the overlays are mounted, if the command has any.
    pub fn namespace(&self) -> Option<&Namespace> {
        self.namespace.as_ref()
    }

    /// If this fails, the overlays merely stay as they were.
    pub fn refresh(&self) {
        self.namespace.iter().for_each(|namespace| _ = Overlay::refresh(&self.overlays, namespace));
    }

    /// Each changes when its overlay is mounted anew.
    pub fn stamps(&self) -> Vec<Option<Stamp>> {
        self.overlays.iter().map(|overlay| Stamp::of(&Mark::file(overlay))).collect()
    }
}

fn make_parts(overlay: &Overlay, folder: &Path) -> io::Result<()> {
    create_private(&overlay.upper())?;
    match symlink(folder, overlay.lower()) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// If an earlier mount `may_be_in_use` by a running command, it keeps its own folder for work.
fn mount(overlay: &Overlay, folder: &Path, namespace: &Namespace, may_be_in_use: bool) -> io::Result<()> {
    make_parts(overlay, folder)?;
    let earlier_work = overlay.0.join("earlier-work");
    if may_be_in_use {
        create_private(&earlier_work)?;
        fs::rename(overlay.work(), earlier_work.join(random_id(12))).ok();
    } else {
        remove_all(&earlier_work)?;
    }
    remove_all(&overlay.work())?;
    create_private(&overlay.work())?;
    create_private(&overlay.merged())?;
    overlay.mount(namespace)?;
    // The kernel closes this folder even to its owner, which would stop a backup or an `rm -r` of the store.
    fs::set_permissions(overlay.work().join("work"), Permissions::from_mode(0o700)).ok();
    Ok(())
}
