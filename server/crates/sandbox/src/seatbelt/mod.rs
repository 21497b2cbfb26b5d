//! Confines a command with Seatbelt, the sandbox of macOS. `docs/systems.md` says how that differs.
//!
//! It goes by the same plan as bubblewrap. Seatbelt can refuse a path but not put another in its place, so the
//! command's variables lead it to a home folder and a temporary folder of its own.

mod apples_folders;
mod home;
mod profile;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use sidekeep_domain::Environment;
use sidekeep_host::os::{processes, short_name_for, short_name_of};
use sidekeep_host::resolved;

pub use self::apples_folders::delete_apples_folders;
use self::home::OwnHome;
use self::profile::Profile;
use super::proof::{Failure, Proof, Trial};
use super::{Enclosure, Lookout, Mount, Mounts, Network, Sandbox, Survey, Variables, Writes, broker};

/// A `sandbox-exec` whose sandbox holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seatbelt {
    pub program: PathBuf,
}

impl Seatbelt {
    pub(crate) fn proved(self, proof: &Proof) -> Result<Self, String> {
        let sandbox = |trial: &Trial| {
            let mut profile = Profile::of(&trial.mounts());
            // These two rules are only compiled, so that one which this macOS does not know fails here.
            profile.fix_name(Path::new("/dev/null"));
            profile.allow_apples_folders("sidekeep-proof");
            profile.mark(processes::mark());
            profile.allow_sockets_in(&trial.open_folder());
            match trial.has_the_network {
                true => profile.allow_the_network(),
                false => profile.allow_port(trial.allowed_port),
            }
            let mut sandbox = Command::new(&self.program);
            profile.give_to(&mut sandbox);
            sandbox
        };
        let program = self.program.display();
        match proof.run(sandbox) {
            Ok(()) => Ok(self),
            Err(Failure::NotRun(error)) => Err(format!("cannot run {program}: {error}")),
            Err(Failure::NoSandbox(cause)) => Err(format!(
                "{program} cannot make a sandbox here ({cause}). It cannot within another sandbox, so start Sidekeep \
                 outside any"
            )),
            Err(Failure::Unsound(faults)) => Err(format!(
                "the sandbox of {program} failed its trial: {faults}. Please report that, with your version of macOS"
            )),
        }
    }
}

impl Sandbox {
    /// The name by which the plan knows a path that a command has under Seatbelt, if that is another.
    pub fn planned_name(&self, path: &str, environment: &Environment) -> Option<String> {
        let below = |folder: &Path| Path::new(path).strip_prefix(folder).ok().map(Path::to_owned);
        let temporary = resolved(&self.temporary);
        let in_temporary = below(Path::new("$TMPDIR"))
            .or_else(|| below(&temporary))
            .or_else(|| below(&short_name_of(&temporary)));
        let planned = match in_temporary {
            Some(rest) => Path::new("/tmp").join(rest),
            None => Variables(environment).expand_home("~").join(below(&resolved(&self.layer.home()))?),
        };
        planned.into_os_string().into_string().ok()
    }

    pub(crate) fn prepare_for_seatbelt(
        &self,
        seatbelt: &Seatbelt,
        Survey { root, environment, spare, mut mounts, guard }: Survey,
        script: &str,
        network: Option<&Network>,
    ) -> io::Result<(Command, Enclosure)> {
        let variables = Variables(&environment);
        let mut home = OwnHome::plan(&self.layer, &mounts, variables)?;
        let node_script = home.copy(sidekeep_network::NODE_SCRIPT)?;
        // The loader heeds no variable in a program of Apple's, so `sandbox-exec` can have the command's own.
        let mut command = Command::new(&seatbelt.program);
        command.env_clear().envs(environment.iter()).env_remove("XDG_RUNTIME_DIR");
        home.redirect(&mut command, &mounts, variables);
        if let Some(folder) = &self.broker {
            broker::link(&mut mounts, &mut command, variables, &resolved(folder))?;
        }

        do_without_mounts(&mut mounts);
        let layer = self.layer.lay(&mut mounts, variables)?;
        home.make_links()?;
        let writes = Writes::watch(&self.layer, &mounts, variables, script);
        let temporary = resolved(&self.temporary);
        // Many programs make a socket there, whose path must be short.
        let short_temporary = short_name_for(&temporary)?;
        mounts.set(&temporary, Mount::Writable);
        mounts.set(&home.own, Mount::Writable);
        home.copies.iter().for_each(|copy| mounts.set(copy, Mount::ReadOnly));
        short_temporary.parent().into_iter().for_each(|links| mounts.set(resolved(links), Mount::ReadOnly));
        self.unkept.iter().for_each(|file| mounts.close(file));

        // Java takes neither folder from a variable of the usual name.
        let mut java = environment.get("JAVA_TOOL_OPTIONS").map(|own| format!("{own} ")).unwrap_or_default();
        java += &format!("-Djava.io.tmpdir={}", short_temporary.display());
        java.extend(home.replacement().map(|home| format!(" \"-Duser.home={}\"", home.display())));
        let suffix = apples_folders::name(temporary.parent().unwrap_or(&temporary))?;
        command.env("JAVA_TOOL_OPTIONS", java).env("TMPDIR", &short_temporary);
        command.env("DIRHELPER_USER_DIR_SUFFIX", &suffix);
        let ports = network
            .map(|network| network.offer(&mut command, &mut mounts, &node_script, &spare))
            .transpose()?;

        let mut profile = Profile::of(&mounts);
        guard.watched().for_each(|path| profile.fix_name(path));
        profile.allow_apples_folders(&suffix);
        profile.mark(processes::mark());
        let served = self.broker.as_deref().map(resolved);
        [&temporary, &home.own]
            .into_iter()
            .chain(&served)
            .for_each(|folder| profile.allow_sockets_in(folder));
        ports.into_iter().flatten().for_each(|port| profile.allow_port(port));
        if self.network {
            profile.allow_the_network();
        }
        profile.give_to(&mut command);
        let lookout = Lookout { writes, references: self.watch_references(&root), _layer: layer };
        Ok((command, Enclosure { guard, lookout }))
    }
}

/// A missing folder of hooks is an empty one by now, and git complains of one that it cannot read. There is no
/// overlay either, so a toolchain is simply read-only.
fn do_without_mounts(mounts: &mut Mounts) {
    for mount in mounts.iter_mut() {
        if matches!(mount, Mount::StandIn(blank) if blank.is_dir()) || *mount == Mount::Layered {
            *mount = Mount::ReadOnly;
        }
    }
}
