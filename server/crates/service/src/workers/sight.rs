//! Lets the file tools go by the sandbox's own plan outside the workspace, so that they and commands see the same.

use std::borrow::Cow;
use std::path::Path;

use sidekeep_domain::{ToolOutcome, digest, is_likely_secret};
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::text::add_note;
use sidekeep_host::os::BackEnds;
use sidekeep_permissions::rule_to_read;
use sidekeep_protocol::facts::{Access, Confinement, FileChange, Place};
use sidekeep_sandbox::Sight;
use sidekeep_tools::{Redirected, Revision};

use super::host::CallHost;

impl CallHost {
    pub(super) fn locate_for_reading(&self, path: &str) -> Result<Location, String> {
        let path = &*self.as_planned(path);
        let real = Location::find(&self.assignment.root, path)?;
        if real.is_in_the_workspace() {
            return Ok(real);
        }
        self.with_sight(|sight| sight.find(path)).unwrap_or(Ok(real))
    }

    /// The same revision, if its file is one of the sandbox's own.
    pub(super) fn redirect<'a>(&self, revision: &'a dyn Revision) -> Option<Redirected<'a>> {
        Location::find(&self.assignment.root, &self.as_planned(revision.path()))
            .ok()
            .filter(|real| !real.is_in_the_workspace())?;
        let needs_no_old_text = revision.revise(None).is_ok();
        self.own_file(revision.path(), needs_no_old_text).map(|location| Redirected { revision, location })
    }

    pub(super) fn own_file(&self, path: &str, replaces_all: bool) -> Option<Location> {
        self.with_sight(|sight| sight.find_own(&self.as_planned(path), replaces_all))?
    }

    /// Under Seatbelt, commands know their temporary folder and their home folder by other names than the plan does.
    fn as_planned<'a>(&self, path: &'a str) -> Cow<'a, str> {
        let planned = || {
            let sandbox = self.workers.sandbox(&self.assignment, Confinement::Sandboxed)?;
            sandbox
                .planned_name(path, &self.assignment.environment)
                .filter(|_| self.assignment.has_a_sandbox())
        };
        (BackEnds::current() == BackEnds::Portable).then(planned).flatten().map_or(path.into(), Cow::Owned)
    }

    /// The rule that would open the place of a hidden file, to the file tools and to commands.
    pub(super) fn rule_to_open(&self, access: &Access) -> Option<String> {
        let Access::Read { path, place: Place::Outside } = access else { return None };
        let place = self.with_sight(|sight| sight.surroundings(path.as_ref()))??;
        rule_to_read(place.to_str().filter(|_| !is_likely_secret(path))?, place.is_dir())
    }

    /// Gives `None` where commands have no sandbox.
    fn with_sight<T>(&self, look: impl FnOnce(Sight) -> T) -> Option<T> {
        let (workers, assignment) = (&self.workers, &self.assignment);
        let sandbox =
            workers.sandbox(assignment, Confinement::Sandboxed).filter(|_| assignment.has_a_sandbox())?;
        Some(look(Sight::new(&sandbox, &assignment.root, &assignment.environment, &workers.layer.hold)))
    }
}

pub fn is_as_planned(own: &Redirected, change: &FileChange) -> bool {
    let version = Version::load(&own.location).map(|found| found.map(|found| digest(&found.bytes)));
    version.is_ok_and(|version| version == change.before || version == change.after)
}

pub fn change_own_file(
    root: &Path,
    own: &Redirected,
    change: &FileChange,
    spool: &Path,
    stopping: bool,
) -> ToolOutcome {
    let changed = sidekeep_tools::change_file(root, own, change, None, spool, stopping);
    let mut outcome = changed.unwrap_or_else(ToolOutcome::error);
    // A model that was asked for a file in `/tmp` must not take it that the person has one there now.
    if change.before.is_none() && outcome.seen.is_some() {
        let note = match BackEnds::current() {
            BackEnds::Linux => {
                "Only this session's tools and sandboxed commands find it under that name, and it is not kept for long. \
                 On the machine it is"
            }
            BackEnds::Portable => {
                "Sandboxed commands find it in $TMPDIR, not in /tmp, and it is not kept for long. On the machine it is"
            }
        };
        add_note(&mut outcome.output, &format!("{note} {}", own.location.path.display()));
    }
    outcome
}
