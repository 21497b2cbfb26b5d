//! Works out what a command can read and write. It changes nothing, so the file tools can go by the same plan.

use std::path::Path;

use rustix::fs::{Access, access};

use super::git::Repository;
use super::{
    Home, Mount, Mounts, Sandbox, Variables, has_link_within, host, logins, places, settings, tool_secrets,
};

impl Sandbox {
    /// `open_workspace` adds the mounts of the workspace itself.
    pub(crate) fn plan(
        &self,
        root: &Path,
        variables: Variables,
        open_workspace: impl FnOnce(&mut Mounts),
    ) -> Mounts {
        let mut mounts = Mounts::new();
        host::hide_shared_folders(&mut mounts, root, variables, &self.temporary);
        let home = Home::hide(&mut mounts, root, variables, &self.layer);
        open_workspace(&mut mounts);

        let named = |path: &String| root.join(variables.expand_home(path));
        let writable: Vec<_> =
            self.writable.iter().map(named).filter(|folder| !has_link_within(root, folder)).collect();
        writable.iter().for_each(|folder| mounts.open(folder));
        if let Some(home) = &home {
            home.show_tools(&mut mounts);
            tool_secrets::cover(home, &mut mounts);
            let store = Repository::at(root).as_ref().and_then(Repository::own_store);
            let readable = self.readable.iter().map(named).chain(writable).chain(store);
            readable.for_each(|path| home.show(&mut mounts, &path));
            settings::show(home, &mut mounts, self.logins);
        }
        self.readable
            .iter()
            .map(named)
            .for_each(|path| self.show_in_the_machines_tmp(&mut mounts, root, &path));
        layer_caches_elsewhere(&mut mounts, root, variables);
        mounts
    }

    /// This comes last, since it holds in whatever was shown or opened.
    pub(crate) fn hide_secrets(&self, mounts: &mut Mounts, root: &Path, variables: Variables) {
        mounts.hide(&self.state);
        let spared = if self.logins { logins::files(variables).to_vec() } else { Vec::new() };
        host::hide_credentials(mounts, root, variables, &spared);
    }

    fn show_in_the_machines_tmp(&self, mounts: &mut Mounts, root: &Path, path: &Path) {
        let Some(path) = path.canonicalize().ok().filter(|_| !has_link_within(root, path)) else { return };
        if matches!(mounts.over(&path), Some((at, Mount::Private(source))) if *source == self.temporary && at != path)
        {
            mounts.set(path, Mount::ReadOnly);
        }
    }
}

/// A cache that a variable or a link has moved out of the home folder can be read as it is, but not written.
fn layer_caches_elsewhere(mounts: &mut Mounts, root: &Path, variables: Variables) {
    let home = variables.expand_home("~");
    let home = home.canonicalize().unwrap_or(home);
    let folders = places::named_for_writing(variables).into_iter().chain(places::caches(variables));
    let folders = folders.filter(|folder| folder.is_dir() && !has_link_within(root, folder));
    let mut folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    folders.sort();
    for folder in folders {
        let is_read_only = matches!(mounts.over(&folder), Some((_, Mount::ReadOnly)));
        let is_apart = !root.starts_with(&folder) && !folder.starts_with(root) && !home.starts_with(&folder);
        if is_read_only && is_apart && access(&folder, Access::WRITE_OK).is_ok() {
            mounts.set(folder, Mount::Layered);
        }
    }
}
