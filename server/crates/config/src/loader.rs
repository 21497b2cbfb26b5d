//! Keeps a `Config` in step with its files, at the cost of one `stat` for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::Catalog;
use sidekeep_host::Stamp;
use sidekeep_protocol::Refusal;
use sidekeep_protocol::methods::TrustStatus;

use crate::reading::{Granted, Reading};
use crate::source::Source;
use crate::{Config, Consent, Review, agents, commands, instructions, mcp, skills, trust, user, workspace};

pub struct Loader {
    user_file: PathBuf,
    home: Option<PathBuf>,
    tools: Catalog,
    personal_servers: mcp::PersonalFile,
    last: Option<Loaded>,
}

struct Loaded {
    root: PathBuf,
    /// `None` if the files may have changed with no trace in their stamps.
    stamps: Option<BTreeMap<PathBuf, Option<Stamp>>>,
    config: Arc<Config>,
}

impl Loaded {
    fn is_current(&self) -> bool {
        self.stamps
            .as_ref()
            .is_some_and(|stamps| stamps.iter().all(|(path, stamp)| Stamp::of(path) == *stamp))
    }
}

impl Loader {
    /// The settings may name the `tools`.
    pub fn new(user_file: PathBuf, tools: Catalog) -> Self {
        Self { user_file, home: None, tools, personal_servers: mcp::PersonalFile::default(), last: None }
    }

    /// Makes the loader also read what the user keeps in their home folder for other agents.
    pub fn with_home(self, home: Option<PathBuf>) -> Self {
        Self { home: home.filter(|home| home.is_absolute()), ..self }
    }

    /// Returns the same `Arc` for as long as the files say the same.
    pub fn load(&mut self, root: &Path) -> Result<Arc<Config>, Refusal> {
        let last = self.last.as_ref().filter(|last| last.root == root);
        if let Some(last) = last.filter(|last| last.is_current()) {
            return Ok(last.config.clone());
        }
        let consent = Consent::of(&self.user_file, root);
        let mut reading =
            Reading::new(&self.user_file, self.home.as_deref(), root, Granted::Only(Vec::new()));
        for file in
            [&self.user_file, &consent.settings, &consent.trusted, &consent.allowances, &consent.rules]
        {
            reading.watch(file);
        }
        reading.granted = Granted::Only(consent.trusted_allowances());
        let settings = read_workspace_settings(&consent)?;
        // Many commands make a copy, which matters only once the settings differ from it.
        let stamp = Stamp::of(&consent.held);
        let held = consent.held_settings(settings.as_ref().map(|(source, _)| source.text.as_str()))?;
        if !held.is_empty() {
            reading.watched.insert(consent.held.clone(), stamp);
        }
        let config = self.read(&consent, settings.as_ref(), &held, &mut reading)?;
        let config = match last {
            Some(last) if *last.config == config => last.config.clone(),
            _ => Arc::new(config),
        };
        let stamps = Some(reading.watched).filter(|stamps| stamps.values().flatten().all(Stamp::is_settled));
        self.last = Some(Loaded { root: root.to_owned(), stamps, config: config.clone() });
        Ok(config)
    }

    /// Reads the workspace as if it were trusted, and starts nothing. Settings that would not load are refused.
    pub fn review(&self, root: &Path) -> Result<Review, Refusal> {
        let consent = Consent::of(&self.user_file, root);
        let mut reading = Reading::new(&self.user_file, self.home.as_deref(), root, Granted::Everything);
        let mut settings = read_workspace_settings(&consent)?;
        let status = settings.as_mut().map(|(_, status)| std::mem::replace(status, TrustStatus::Given));
        self.read(&consent, settings.as_ref(), &[], &mut reading)?;
        let held = consent.held_settings(settings.as_ref().map(|(source, _)| source.text.as_str()))?;
        let settings = settings.map(|(source, _)| source.text).zip(status);
        Ok(Review { consent, settings, held, allowances: reading.wanted.into_keys().collect() })
    }

    fn read(
        &self,
        consent: &Consent,
        workspaces: Option<&(Source, TrustStatus)>,
        held: &[Source],
        reading: &mut Reading,
    ) -> Result<Config, Refusal> {
        let mut config = Config::defaults(self.user_file.clone(), self.tools);
        let users = Source::read(&self.user_file)?;
        if let Some(source) = &users {
            user::apply(&mut config, source)?;
        }
        // They are one file when `SIDEKEEP_HOME` is the workspace's `.sidekeep`.
        let workspaces =
            workspaces.filter(|(source, _)| users.as_ref().is_none_or(|users| users.text != source.text));
        let before = (!held.is_empty()).then(|| config.clone());
        if let Some((source, status)) = workspaces {
            apply_workspace(&mut config, source, *status)?;
        }
        if let Some(before) = before {
            let with_held = with_held_settings(before, consent, workspaces, held)?;
            if with_held.settings != config.settings || with_held.is_trusted != config.is_trusted {
                config = with_held;
                config.warnings.push(format!(
                    "a command has changed {}, and what it said before still holds; `/trust` or `sidekeep trust` ends that",
                    consent.settings.display()
                ));
            }
        }
        config.settings.permissions.allow.extend(consent.saved_rules()?);
        reading.permissions = config.settings.permissions.clone();
        mcp::apply_project_files(&mut config, reading, &self.personal_servers);
        instructions::apply(&mut config, reading);
        // A skill or an agent is offered even if the instructions have imported its file.
        reading.taken.clear();
        let skills = skills::apply(&mut config, reading);
        commands::ask_for_built_in_names(reading, skills);
        agents::apply(&mut config, reading);

        let refused =
            reading.wanted.iter().filter(|(_, is_granted)| !**is_granted).map(|(allowance, _)| allowance);
        config.warnings.append(&mut reading.warnings);
        config.warnings.extend(trust::offer(&refused.collect::<Vec<_>>()));
        config.survey = std::mem::take(&mut reading.survey);
        config.home.clone_from(&self.home);
        Ok(config)
    }
}

fn read_workspace_settings(consent: &Consent) -> Result<Option<(Source, TrustStatus)>, Refusal> {
    let Some(source) = Source::read(&consent.settings)? else { return Ok(None) };
    let status = consent.trust_in(&source)?;
    Ok(Some((source, status)))
}

/// Trusted settings can restrict anything, so all of them hold. Of untrusted settings, only the permissions hold.
fn with_held_settings(
    mut config: Config,
    consent: &Consent,
    workspaces: Option<&(Source, TrustStatus)>,
    held: &[Source],
) -> Result<Config, Refusal> {
    for source in held {
        if consent.trust_in(source)? == TrustStatus::Given && consent.were_left_by_the_user(source)? {
            apply_workspace(&mut config, source, TrustStatus::Given)?;
        }
    }
    if let Some((source, status)) = workspaces {
        let is_brought_back = *status == TrustStatus::Given && !consent.were_left_by_the_user(source)?;
        apply_workspace(&mut config, source, if is_brought_back { TrustStatus::NotGiven } else { *status })?;
    }
    for source in held {
        // A command can leave a file with mistakes, such as the marks of a conflict, which never was in force.
        let mut tightened = config.clone();
        if workspace::apply(&mut tightened, source).is_ok() {
            let mut permissions = tightened.settings.permissions;
            let added = permissions.deny.split_off(config.settings.permissions.deny.len());
            for rule in added {
                if !permissions.deny.contains(&rule) {
                    permissions.deny.push(rule);
                }
            }
            config.settings.permissions = permissions;
        }
    }
    Ok(config)
}

fn apply_workspace(config: &mut Config, source: &Source, status: TrustStatus) -> Result<(), Refusal> {
    let file = source.path.display();
    if status == TrustStatus::Outdated {
        let warning = format!(
            "{file} has changed since you trusted it; read it with `/trust`, or run `sidekeep trust` again"
        );
        config.warnings.push(warning);
    }
    if status != TrustStatus::Given {
        return workspace::apply(config, source);
    }
    let exposure = config.exposure.clone();
    user::apply(config, source)?;
    if config.exposure != exposure {
        config.exposure = exposure;
        config.warnings.push(format!(
            "{file}: command_variables, mcp_variables and command_reads are ignored: only your own config.toml can set them"
        ));
    }
    config.is_trusted = true;
    for server in &mut config.settings.mcp {
        server.cwd.get_or_insert_default();
    }
    Ok(())
}
