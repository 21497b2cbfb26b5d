//! Instructions and roles with their secrets taken out. Learning the secrets reads files, so it is done once in a
//! turn, and again only for a text that has changed.

use std::cell::RefCell;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Settings;

/// The sessions of one tree can each have other instructions.
const TEXTS: usize = 16;

#[derive(Clone, Default)]
pub struct Redacted {
    /// Each text is here as it was written, and as it is sent.
    instructions: RefCell<Vec<(String, String)>>,
    settings: RefCell<Option<RedactedSettings>>,
}

/// The settings as they were read, and a redacted copy if any of their roles holds a secret.
type RedactedSettings = (Arc<Config>, Option<Arc<Settings>>);

impl Redacted {
    pub fn instructions(&self, written: String, redact: &dyn Fn(&mut String)) -> String {
        let mut known = self.instructions.borrow_mut();
        if let Some((_, sent)) = known.iter().find(|(earlier, _)| *earlier == written) {
            return sent.clone();
        }
        let mut sent = written.clone();
        redact(&mut sent);
        known.truncate(TEXTS - 1);
        known.insert(0, (written, sent.clone()));
        sent
    }

    /// Returns `None` if the settings can be used as they are.
    pub fn settings(&self, config: &Arc<Config>, redact: &dyn Fn(&mut String)) -> Option<Arc<Settings>> {
        let mut known = self.settings.borrow_mut();
        known.take_if(|(earlier, _)| !Arc::ptr_eq(earlier, config));
        known.get_or_insert_with(|| (config.clone(), with_roles_redacted(&config.settings, redact))).1.clone()
    }
}

fn with_roles_redacted(settings: &Settings, redact: &dyn Fn(&mut String)) -> Option<Arc<Settings>> {
    let mut subsessions = settings.subsessions.clone();
    let texts = subsessions.roles.values_mut().flat_map(|role| [&mut role.description, &mut role.prompt]);
    texts.filter(|text| !text.is_empty()).for_each(redact);
    (subsessions != settings.subsessions).then(|| Arc::new(Settings { subsessions, ..settings.clone() }))
}
