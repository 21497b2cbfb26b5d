//! Lists the models that a client could choose.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::{Environment, Model, ModelFacts};
use sidekeep_models::Models;
use sidekeep_protocol::facts::WindowSource;
use sidekeep_protocol::methods::{ListPrice, ModelDetails, ModelList};
use tokio::task::JoinSet;

use super::Workers;
use crate::secrets::Secrets;

impl Workers {
    pub fn list_models(
        &self,
        config: Arc<Config>,
        environment: Arc<Environment>,
        answer: impl FnOnce(ModelList) + Send + 'static,
    ) {
        let client = self.models.clone();
        self.runtime.spawn(async move { answer(list_models(&client, &config, &environment).await) });
    }
}

pub async fn list_models(client: &Models, config: &Config, environment: &Environment) -> ModelList {
    let default = config.model(None, environment).map(|model| model.full_name());
    let chosen = default.iter().chain(&config.settings.small_model);
    // Each name has what its provider's list says of it, if it is in that list.
    let mut models: BTreeMap<_, _> = chosen.map(|name| (name.clone(), None)).collect();
    let mut warnings: BTreeSet<_> =
        default.as_ref().err().map(|refusal| refusal.message.clone()).into_iter().collect();
    let mut lists = JoinSet::new();
    for endpoint in config.providers_in_use(environment) {
        match endpoint {
            Ok(endpoint) => {
                let client = client.clone();
                lists.spawn(async move { (client.list(&endpoint).await, endpoint) });
            }
            Err(refusal) => drop(warnings.insert(refusal.message)),
        }
    }
    for (listed, endpoint) in lists.join_all().await {
        let listed = listed.map_err(|error| warnings.insert(error.message)).unwrap_or_default();
        let named = endpoint.provider.models.keys().map(|name| (name.clone(), None));
        let all = named.chain(listed.into_iter().map(|(name, facts)| (name, Some(facts))));
        models.extend(all.map(|(name, facts)| (format!("{}/{name}", endpoint.name), facts)));
    }
    let mut warnings = Vec::from_iter(warnings);
    let secrets = Secrets::of(config, environment, client.command_keys());
    warnings.iter_mut().for_each(|warning| secrets.redact(warning));
    let names = models.keys().cloned().collect();
    let details = models.into_iter().map(|(name, listed)| {
        let model = config.model(Some(&name), environment).ok();
        details(name, model, listed)
    });
    ModelList { models: names, details: details.collect(), default: default.ok(), warnings }
}

fn details(name: String, model: Option<Model>, listed: Option<ModelFacts>) -> ModelDetails {
    let mut details = ModelDetails { name, is_listed: listed.is_some(), context_window: None, price: None };
    if let Some(mut model) = model {
        model.known.server = listed.unwrap_or_default();
        let window = model.window();
        details.context_window = (window.source != WindowSource::Guess).then_some(window.tokens);
        details.price = model.price(0).map(|price| ListPrice { input: price.input, output: price.output });
    }
    details
}
