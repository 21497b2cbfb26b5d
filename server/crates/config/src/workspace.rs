//! A workspace's `.sidekeep/config.toml`. It came with the code, so until it is trusted it cannot say
//! where requests and keys go, nor allow more than the user does.

use sidekeep_protocol::Refusal;

use crate::Config;
use crate::entry::{Document, Entry};
use crate::permissions::{self, Author};
use crate::source::Source;
use crate::user::{TOP_LEVEL_KEYS, model_name};

/// A mistake is an error here too: going on without a mistyped restriction would loosen it.
pub(crate) fn apply(config: &mut Config, source: &Source) -> Result<(), Refusal> {
    let document = Document::parse(source)?;
    for entry in document.root().table(TOP_LEVEL_KEYS)?.entries {
        match entry.key {
            "model" => pick_model(config, &entry)?,
            "permissions" => permissions::apply(config, &entry, Author::Workspace)?,
            _ => config.warnings.push(entry.remark("is ignored: a workspace may only pick a model and tighten permissions, until `sidekeep trust` or `/trust`")),
        }
    }
    Ok(())
}

fn pick_model(config: &mut Config, entry: &Entry) -> Result<(), Refusal> {
    let name = model_name(entry)?;
    if config.provider_of(name).is_ok_and(|provider| user_allows_provider(config, provider)) {
        config.settings.model = Some(name.to_owned());
    } else {
        let file = config.user_file.display();
        config.warnings.push(entry.remark(format!("is ignored: its provider is not one that {file} names")));
    }
    Ok(())
}

/// Once the user has chosen a model, a key that happens to be in their environment is not on offer.
fn user_allows_provider(config: &Config, provider: &str) -> bool {
    config.declared.contains_key(provider)
        || config.settings.model.as_deref().is_none_or(|chosen| config.provider_of(chosen) == Ok(provider))
}
