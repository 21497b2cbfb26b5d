//! What every part of the writer may consult: the time, the settings, the workers and the store's folders.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_host::Store;
use sidekeep_protocol::{Sequence, SessionId};
use sidekeep_runner::Scratch;

use super::settings::CurrentSettings;
use crate::Options;
use crate::buffers::{Loss, Scene};
use crate::clock::Clock;
use crate::executor::Executor;
use crate::loopbacks::Loopbacks;
use crate::reader::Reader;
use crate::secrets::Secrets;

/// The parts of the world that a simulation replaces.
pub struct Outside {
    pub clock: Rc<dyn Clock>,
    pub executor: Box<dyn Executor>,
    pub new_session_id: Box<dyn Fn() -> SessionId>,
}

pub struct Context {
    pub clock: Rc<dyn Clock>,
    pub executor: Box<dyn Executor>,
    pub new_session_id: Box<dyn Fn() -> SessionId>,
    pub store: Store,
    pub loopbacks: Loopbacks,
    pub reader: Arc<Reader>,
    pub settings: CurrentSettings,
    /// The workspace's folder, as the last client that may change it knows it.
    pub root: PathBuf,
}

impl Context {
    pub fn new(options: &Options, reader: Arc<Reader>, outside: Outside) -> Self {
        let Outside { clock, executor, new_session_id } = outside;
        let (store, root) = (options.store.clone(), options.workspace.clone());
        let settings =
            CurrentSettings::load(options.folders.config_file.clone(), options.home.clone(), &root);
        reader.writable.lock().clone_from(&settings.config().settings.sandbox.writable);
        let loopbacks = Loopbacks::new(store.clone());
        Self { clock, executor, new_session_id, store, loopbacks, reader, settings, root }
    }

    pub fn config(&self) -> &Arc<Config> {
        self.settings.config()
    }

    pub fn refresh_settings(&mut self) {
        self.settings.refresh(&self.root);
        self.reader.versions.set_quota(self.config().settings.journal.undo_quota);
        self.reader.writable.lock().clone_from(&self.config().settings.sandbox.writable);
    }

    pub fn secrets(&self, environment: &Environment) -> Secrets {
        self.executor.secrets(self.config(), environment)
    }

    /// Takes secrets out of text from a file, as they are taken out of a call's result. They are learnt at its first use.
    pub fn redaction<'a>(&'a self, environments: Vec<&'a Environment>) -> impl Fn(&mut String) + 'a {
        let redactors = LazyCell::new(move || {
            let redactor = |environment| self.executor.redactor(&self.root, self.config(), environment);
            environments.into_iter().map(redactor).collect::<Vec<_>>()
        });
        move |text| redactors.iter().for_each(|redactor| redactor.redact(text))
    }

    pub fn overwritten_changes(&self, session: &SessionId) -> Option<Loss> {
        self.executor.overwritten_changes(Scene { session, root: &self.root })
    }

    /// Where a started call keeps what must survive the service.
    pub fn spool(&self, id: &SessionId, call: Sequence) -> PathBuf {
        self.store.spool().join(format!("{id}-{call}"))
    }

    /// The folder for the recordings of a session's background commands.
    pub fn recordings(&self, id: &SessionId) -> PathBuf {
        self.store.recordings().join(&id.0)
    }

    pub fn scratch(&self, id: &SessionId) -> Scratch {
        Scratch::at(self.store.scratch().join(&id.0))
    }
}
