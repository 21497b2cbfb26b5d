//! The settings in force. They are read again for each decision, so a change needs no restart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_config::{Config, Loader};
use sidekeep_domain::{Environment, Model};
use sidekeep_protocol::Refusal;

use super::server_facts::ServerFacts;

pub struct CurrentSettings {
    loader: Loader,
    /// The last settings that loaded, or the defaults if none has.
    config: Arc<Config>,
    has_loaded: bool,
    /// Why the files as they are now do not load.
    fault: Option<Refusal>,
    pub server_facts: ServerFacts,
}

/// What a broken config file does to a decision.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfBroken {
    /// Someone is there to mend it.
    Refuse,
    /// A file that is half edited must not end a turn.
    UseLastGood,
}

impl CurrentSettings {
    pub fn load(user_file: PathBuf, home: Option<PathBuf>, root: &Path) -> Self {
        let tools = sidekeep_tools::catalog();
        let config = Arc::new(Config::defaults(user_file.clone(), tools));
        let mut settings = Self {
            loader: Loader::new(user_file, tools).with_home(home),
            config,
            has_loaded: false,
            fault: None,
            server_facts: ServerFacts::default(),
        };
        settings.refresh(root);
        settings
    }

    pub fn refresh(&mut self, root: &Path) {
        match self.loader.load(root) {
            Ok(config) => {
                self.config = config;
                self.has_loaded = true;
                self.fault = None;
            }
            Err(fault) => self.fault = Some(fault),
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    /// Fails if the files, as they were last read, do not load.
    pub fn check(&self) -> Result<(), Refusal> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    pub fn model(
        &self,
        wanted: Option<&str>,
        environment: &Environment,
        if_broken: IfBroken,
    ) -> Result<Model, Refusal> {
        match &self.fault {
            Some(fault) if if_broken == IfBroken::Refuse || !self.has_loaded => Err(fault.clone()),
            _ => self.config.model(wanted, environment).map(|model| self.server_facts.add_to(model)),
        }
    }
}
