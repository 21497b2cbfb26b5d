//! Lists the models that a client could choose.

use std::collections::BTreeSet;
use std::sync::Arc;

use sidekeep_config::Config;
use sidekeep_domain::Environment;
use sidekeep_models::Models;
use sidekeep_protocol::methods::ModelList;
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
    let mut models: BTreeSet<_> = default.iter().chain(&config.settings.small_model).cloned().collect();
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
        let names = listed.iter().chain(endpoint.provider.models.keys());
        models.extend(names.map(|name| format!("{}/{name}", endpoint.name)));
    }
    let mut warnings = Vec::from_iter(warnings);
    let secrets = Secrets::of(config, environment, client.command_keys());
    warnings.iter_mut().for_each(|warning| secrets.redact(warning));
    ModelList { models: models.into_iter().collect(), default: default.ok(), warnings }
}
