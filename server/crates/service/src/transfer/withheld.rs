//! The versions of files that undo keeps and that an export leaves out, since they hold secrets.

use std::collections::BTreeSet;

use serde_json::Value;
use sidekeep_host::Store;
use sidekeep_journal::Journal;
use sidekeep_protocol::Digest;
use sidekeep_secrets::Redactor;

use crate::secrets::{SecretFiles, holds_secrets};

pub struct Withheld {
    /// These were the content of a likely secret.
    digests: BTreeSet<Digest>,
    redactor: Redactor,
}

impl Withheld {
    pub fn new(journal: &Journal) -> Self {
        let root = journal.path().parent().and_then(|store| Store::at(store.to_owned()).workspace());
        let known = root.map(|root| SecretFiles::default().learn(&root, None, None));
        Self { digests: BTreeSet::new(), redactor: Redactor::new(known) }
    }

    /// Takes note of the secret files that an event's payload, or a list of changes, tells of.
    pub fn notice(&mut self, json: &str) {
        if json.split('"').any(holds_secrets)
            && let Ok(value) = serde_json::from_str::<Value>(json)
        {
            self.collect(&value, false);
        }
    }

    /// A secret can also have been copied into a file of any name.
    pub fn covers(&self, digest: &Digest, bytes: &[u8]) -> bool {
        self.digests.contains(digest)
            || str::from_utf8(bytes).is_ok_and(|text| self.redactor.finds_a_secret_in(text))
    }

    /// Whatever is said beside a secret's path is withheld, so that this holds for every type of event.
    fn collect(&mut self, value: &Value, is_of_a_secret: bool) {
        match value {
            Value::String(text) if is_of_a_secret => _ = self.digests.insert(Digest::from(text.as_str())),
            Value::Array(items) => items.iter().for_each(|item| self.collect(item, is_of_a_secret)),
            Value::Object(fields) => {
                let is_of_a_secret = is_of_a_secret || value["path"].as_str().is_some_and(holds_secrets);
                fields.values().for_each(|field| self.collect(field, is_of_a_secret));
            }
            _ => {}
        }
    }
}
