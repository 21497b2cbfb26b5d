//! Keeping a `Config` in step with its files, at the cost of eight `stat` calls.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use sidekeep_domain::Catalog;
use sidekeep_protocol::Refusal;

use crate::source::Source;
use crate::{Config, Consent, Trust, instructions, user, workspace};

/// File times are coarse: a file that changed this recently can change again and keep its stamp.
const SETTLING_SECONDS: u64 = 2;

pub struct Loader {
    user_file: PathBuf,
    tools: Catalog,
    last: Option<Loaded>,
}

struct Loaded {
    files: Files,
    /// `None` if the files may have changed with no trace in their stamps.
    stamps: Option<Stamps>,
    config: Arc<Config>,
}

impl Loader {
    /// The settings may name the `tools`.
    pub fn new(user_file: PathBuf, tools: Catalog) -> Self {
        Self { user_file, tools, last: None }
    }

    /// Returns the same `Arc` for as long as the files say the same.
    pub fn load(&mut self, root: &Path) -> Result<Arc<Config>, Refusal> {
        let files = Files::of(&self.user_file, root);
        let stamps = files.stamps();
        let last = self.last.as_ref().filter(|last| last.files == files);
        if let Some(last) = last.filter(|last| last.stamps == Some(stamps)) {
            return Ok(last.config.clone());
        }
        let settled = stamps.iter().flatten().all(Stamp::is_settled);
        let config = files.read(root, self.tools)?;
        let config = match last {
            Some(last) if *last.config == config => last.config.clone(),
            _ => Arc::new(config),
        };
        self.last = Some(Loaded { files, stamps: settled.then_some(stamps), config: config.clone() });
        Ok(config)
    }
}

#[derive(PartialEq)]
struct Files {
    user_settings: PathBuf,
    user_folder: PathBuf,
    consent: Consent,
    root: PathBuf,
}

impl Files {
    fn of(user_file: &Path, root: &Path) -> Self {
        Self {
            user_settings: user_file.to_owned(),
            user_folder: user_file.with_file_name(""),
            consent: Consent::of(user_file, root),
            root: root.to_owned(),
        }
    }

    fn stamps(&self) -> Stamps {
        let [[a, b], [c, d]] =
            [&self.user_folder, &self.root].map(|folder| instructions::NAMES.map(|name| folder.join(name)));
        let Consent { settings, trusted, rules, .. } = &self.consent;
        [&self.user_settings, settings, trusted, rules, &a, &b, &c, &d].map(|path| Stamp::of(path))
    }

    fn read(&self, root: &Path, tools: Catalog) -> Result<Config, Refusal> {
        let mut config = Config::defaults(self.user_settings.clone(), tools);
        let users = Source::read(&self.user_settings)?;
        if let Some(source) = &users {
            user::apply(&mut config, source)?;
        }
        // They are one file when `SIDEKEEP_HOME` is the workspace's `.sidekeep`.
        if let Some(source) = Source::read(&self.consent.settings)?
            && users.is_none_or(|users| users.text != source.text)
        {
            match self.consent.trust_in(&source)? {
                Trust::Given => {
                    let exposure = config.exposure.clone();
                    user::apply(&mut config, &source)?;
                    if config.exposure != exposure {
                        config.exposure = exposure;
                        config.warnings.push(format!(
                            "{}: command_variables, mcp_variables and command_reads are ignored: only your own \
                             config.toml can set them",
                            source.path.display()
                        ));
                    }
                    config.is_trusted = true;
                    for server in &mut config.settings.mcp {
                        server.cwd.get_or_insert_default();
                    }
                }
                trust => {
                    let changed = || {
                        format!(
                            "{} has changed since you trusted it; read it, and run `sidekeep trust` again",
                            source.path.display()
                        )
                    };
                    config.warnings.extend((trust == Trust::Outdated).then(changed));
                    workspace::apply(&mut config, &source)?;
                }
            }
        }
        config.settings.permissions.allow.extend(self.consent.saved_rules()?);
        instructions::apply(&mut config, &self.user_folder, root)?;
        Ok(config)
    }
}

type Stamps = [Option<Stamp>; 8];

/// It holds the time of the last change of any kind, which unlike the modification time cannot be set back.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    file: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            file: (metadata.dev(), metadata.ino()),
            size: metadata.size(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    fn is_settled(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        now.cast_signed().abs_diff(self.changed.0) > SETTLING_SECONDS
    }
}
