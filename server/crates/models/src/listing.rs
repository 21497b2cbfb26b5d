//! Asks a provider which models it has.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use reqwest::Url;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;
use sidekeep_domain::{Endpoint, ModelFacts};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::SystemError;
use tokio::time::timeout;

use crate::adapter::adapter;
use crate::facts::listed_facts;
use crate::failure::Failure;
use crate::{Models, address, exchange, limits, stream, transport};

impl Models {
    /// The provider's own names for its models, and what it says of each. It is asked once, and has ten seconds
    /// to answer.
    pub async fn list(&self, endpoint: &Endpoint) -> Result<BTreeMap<String, ModelFacts>, SystemError> {
        let unlocked = self.keys.unlock(endpoint).await;
        let endpoint = &*unlocked.map_err(|failure| failure.report(endpoint).to_error(""))?;
        let entries = timeout(limits::LISTING, self.entries(endpoint)).await.unwrap_or(Err(Failure::NoList));
        if entries.as_ref().is_err_and(|failure| failure.code() == ErrorCode::ModelAuth) {
            self.keys.forget(endpoint);
        }
        let entries = entries.map_err(|failure| failure.report(endpoint).to_error(""))?;
        Ok(entries
            .iter()
            .filter_map(|entry| Some((entry_name(entry)?.to_owned(), listed_facts(entry))))
            .collect())
    }

    pub(crate) async fn entries(&self, endpoint: &Endpoint) -> Result<Vec<Value>, Failure> {
        let mut url = address::url_of(endpoint, "/models")?;
        if let Some((name, value)) = adapter(endpoint.provider.api).whole_list() {
            url.query_pairs_mut().append_pair(name, value);
        }
        let mut list = self.document(endpoint, url, None).await?;
        // Ollama with no model says `"data": null`, and a few servers send the bare list.
        match list.get_mut("data").map(Value::take).unwrap_or(list) {
            Value::Array(entries) => Ok(entries),
            Value::Null => Ok(Vec::new()),
            _ => Err(stream::not_a_model("JSON that lists no models")),
        }
    }

    /// Gets a JSON document from the provider, or with a `body` posts for one.
    pub(crate) async fn document(
        &self,
        endpoint: &Endpoint,
        url: Url,
        body: Option<&Value>,
    ) -> Result<Value, Failure> {
        let client = self.clients.for_url(&url).await?;
        let request = match body {
            Some(body) => client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string()),
            None => client.get(url),
        };
        let request = request.header(ACCEPT, "application/json").headers(address::headers(endpoint)?);
        let response = request.send().await.map_err(transport::no_answer)?;
        if !response.status().is_success() {
            return Err(exchange::read_error(response).await);
        }
        stream::read_document(
            Box::pin(response.bytes_stream().map_err(transport::broken)),
            limits::LISTED_VALUES,
        )
        .await
    }
}

/// Leaves out a name that could not be chosen, or printed safely.
pub(crate) fn entry_name(entry: &Value) -> Option<&str> {
    let id = entry["id"].as_str()?;
    // Gemini lists the paths of its own API.
    let name = id.strip_prefix("models/").filter(|_| entry["owned_by"] == "google").unwrap_or(id);
    let fits = (1..=sidekeep_protocol::limits::LABEL).contains(&name.len());
    (fits && name == name.trim() && !name.contains(char::is_control)).then_some(name)
}
