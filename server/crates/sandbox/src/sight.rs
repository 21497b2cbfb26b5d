//! Shows the file tools the files that commands see. What a command can read needs no question.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use sidekeep_domain::Environment;
use sidekeep_files::location::{Location, resolve_through};
use sidekeep_host::os::namespaces::Namespace;
use sidekeep_host::os::overlay::{Overlay, Window};
use sidekeep_protocol::facts::Place;

use super::layer::contents::is_a_mount_point;
use super::{Layer, Mount, Mounts, Sandbox, Variables, host, open_whole_workspace};

/// These hold the files of many programs, so no single answer opens one.
const SHARED_IN_THE_HOME: [&str; 6] = ["", ".cache", ".config", ".local", ".local/share", ".local/state"];

/// What a service holds of its workspace's layer, so that the overlays stay mounted from one command to the next.
#[derive(Default)]
pub struct LayerHold {
    namespace: OnceLock<Option<Namespace>>,
    window: OnceLock<Option<Window>>,
}

impl LayerHold {
    /// The first call blocks for a moment.
    pub fn take(&self, layer: &Layer) -> Option<&Namespace> {
        self.namespace.get_or_init(|| layer.namespace()).as_ref()
    }
}

pub struct Sight<'a> {
    sandbox: &'a Sandbox,
    root: &'a Path,
    variables: Variables<'a>,
    home: PathBuf,
    mounts: Mounts,
    hold: &'a LayerHold,
    /// The path by which each overlay that has been needed is reached, if it works.
    overlays: RefCell<BTreeMap<PathBuf, Option<PathBuf>>>,
}

enum Source {
    /// A command sees the real file.
    Same,
    /// A command sees this one in its place, or would if it existed.
    At(PathBuf),
    Hidden,
}

impl<'a> Sight<'a> {
    pub fn new(
        sandbox: &'a Sandbox,
        root: &'a Path,
        environment: &'a Environment,
        hold: &'a LayerHold,
    ) -> Self {
        let variables = Variables(environment);
        let mut mounts = sandbox.plan(root, variables, |mounts| open_whole_workspace(mounts, root));
        sandbox.hide_secrets(&mut mounts, root, variables);
        let home = sidekeep_host::resolved(&variables.expand_home("~"));
        Self { sandbox, root, variables, home, mounts, hold, overlays: RefCell::default() }
    }

    /// Where a read of `given` leads. A place that is hidden from commands is `Outside`, and leads to the real file.
    pub fn find(&self, given: &str) -> Result<Location, String> {
        let (seen, name) = self.resolve(given)?;
        if seen.starts_with(self.root) {
            return Location::find(self.root, &name);
        }
        let (path, is_real) = match self.source(&seen) {
            Source::Hidden => return Location::find(self.root, &name),
            Source::Same => (seen.clone(), true),
            Source::At(path) => (path, false),
        };
        let covers = |mount: &Mount| match mount {
            Mount::Link(_) => false,
            Mount::ReadOnly | Mount::Writable => !is_real,
            _ => true,
        };
        let mounts = self.mounts.iter().filter(|(at, mount)| *at != seen && covers(mount));
        let covered = mounts.filter_map(|(at, _)| Some(path.join(at.strip_prefix(&seen).ok()?))).collect();
        Ok(Location { path, name, place: Place::Sandbox, covered })
    }

    /// Where a change to `given` goes, if that is the sandbox's own: its `/tmp`, or a file that a command made under
    /// home. Any other change is meant for the real file. So is an edit of a file that only the machine's `/tmp` has.
    pub fn find_own(&self, given: &str, replaces_all: bool) -> Option<Location> {
        let (seen, name) = self.resolve(given).ok()?;
        let (at, Mount::Private(folder)) = self.mounts.over(&seen)? else { return None };
        let path = folder.join(seen.strip_prefix(at).ok()?);
        let is_own = match *folder == self.sandbox.temporary {
            true => replaces_all || path.exists() || !seen.exists(),
            false => path.is_file() && !seen.exists(),
        };
        is_own.then(|| Location { path, name, place: Place::Sandbox, covered: Vec::new() })
    }

    /// What one answer can open along with the hidden `path`: the project that it belongs to, else its folder, else
    /// only itself.
    pub fn surroundings(&self, path: &Path) -> Option<PathBuf> {
        if host::is_among_credentials(path, self.variables) {
            return None;
        }
        let state = sidekeep_host::resolved(&self.sandbox.state);
        let can_be_opened = |place: &&Path| {
            let is_shared = SHARED_IN_THE_HOME.iter().any(|name| self.home.join(name).starts_with(place));
            let is_hidden_by_its_folder =
                matches!(self.mounts.over(place), Some((at, Mount::Private(_))) if at != *place);
            is_hidden_by_its_folder && !is_shared && !place.starts_with(&state)
        };
        let project = path.ancestors().take_while(can_be_opened).find(|folder| folder.join(".git").exists());
        let folder = path.parent().filter(|_| !path.is_dir()).filter(can_be_opened);
        project.or(folder).or(Some(path).filter(can_be_opened)).map(Path::to_owned)
    }

    /// Follows links as a command would. It gives the path twice, the second time as text.
    fn resolve(&self, given: &str) -> Result<(PathBuf, String), String> {
        let on_disk = |seen: &Path| match self.source(seen) {
            Source::At(path) => path,
            Source::Same | Source::Hidden => seen.to_owned(),
        };
        let seen = resolve_through(self.root, given, &on_disk)?;
        let name = seen.to_string_lossy().into_owned();
        Ok((seen, name))
    }

    fn source(&self, seen: &Path) -> Source {
        let Some((at, mount)) = self.mounts.over(seen) else { return Source::Hidden };
        let rest = seen.strip_prefix(at).unwrap_or(seen);
        // Joining an empty path would add a slash.
        let below = |folder: &Path| folder.iter().chain(rest).collect::<PathBuf>();
        match mount {
            Mount::ReadOnly | Mount::Writable | Mount::Link(_) => Source::Same,
            Mount::Layered => {
                self.overlaid(at, rest).map_or(Source::Same, |merged| Source::At(below(&merged)))
            }
            Mount::Private(folder) => {
                let path = below(folder);
                let is_temporary = *folder == self.sandbox.temporary;
                // The layer's version of a real folder holds little but the places on which others are mounted.
                let stands_for_the_real = match path.symlink_metadata() {
                    Ok(_) if is_temporary => false,
                    Ok(found) => is_a_mount_point(seen, &found) || (found.is_dir() && seen.is_dir()),
                    Err(_) => seen.symlink_metadata().is_ok() && !(is_temporary && at == seen),
                };
                if stands_for_the_real { Source::Hidden } else { Source::At(path) }
            }
            Mount::Text(text) => {
                self.sandbox.copy_of(text).map_or(Source::Hidden, |copy| Source::At(below(&copy)))
            }
            // The machine's figures are the same for a command. Its processes are not.
            Mount::Processes if rest.to_string_lossy().starts_with(char::is_alphabetic) => Source::Same,
            Mount::Processes | Mount::Devices | Mount::Empty | Mount::StandIn(_) => Source::Hidden,
        }
    }

    /// The way into the overlay of `folder`, if commands have written anything that could bear on `rest`.
    fn overlaid(&self, folder: &Path, rest: &Path) -> Option<PathBuf> {
        let (layer, upper) = (&self.sandbox.layer, self.sandbox.layer.overlay(folder).upper());
        let is_untouched = match rest.iter().next() {
            Some(name) => upper.join(name).symlink_metadata().is_err(),
            None => !upper.read_dir().is_ok_and(|mut entries| entries.next().is_some()),
        };
        if is_untouched {
            return None;
        }
        let reach = || {
            let namespace = self.hold.take(layer)?;
            let overlay = layer.mounted(folder, &[], namespace)?;
            Overlay::refresh(std::slice::from_ref(&overlay), namespace).ok()?;
            let window = self.hold.window.get_or_init(|| Window::open(namespace).ok()).as_ref()?;
            Some(window.reach(&sidekeep_host::resolved(&overlay.merged())))
        };
        self.overlays.borrow_mut().entry(folder.to_owned()).or_insert_with(reach).clone()
    }
}
