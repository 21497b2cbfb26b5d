//! Asks a provider which models it has.

use futures_util::TryStreamExt;
use reqwest::header::ACCEPT;
use serde_json::Value;
use sidekeep_domain::Endpoint;
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::SystemError;
use tokio::time::timeout;

use crate::adapter::adapter;
use crate::failure::Failure;
use crate::retry::give_up;
use crate::{Models, address, exchange, limits, stream, transport};

impl Models {
    /// The provider's own names for its models, sorted. It is asked once, and has ten seconds to answer.
    pub async fn list(&self, endpoint: &Endpoint) -> Result<Vec<String>, SystemError> {
        let endpoint =
            &*self.keys.unlock(endpoint).await.map_err(|failure| give_up(&failure, endpoint, 1))?;
        let names = timeout(limits::LISTING, self.names(endpoint)).await.unwrap_or(Err(Failure::NoList));
        if names.as_ref().is_err_and(|failure| failure.code() == ErrorCode::ModelAuth) {
            self.keys.forget(endpoint);
        }
        names.map_err(|failure| give_up(&failure, endpoint, 1))
    }

    async fn names(&self, endpoint: &Endpoint) -> Result<Vec<String>, Failure> {
        let mut url = address::url_of(endpoint, "/models")?;
        if let Some((name, value)) = adapter(endpoint.provider.api).whole_list() {
            url.query_pairs_mut().append_pair(name, value);
        }
        let get = self.clients.for_url(&url).await?.get(url).header(ACCEPT, "application/json");
        let response = get.headers(address::headers(endpoint)?).send().await.map_err(transport::failure)?;
        if !response.status().is_success() {
            return Err(exchange::read_error(response).await);
        }
        let list =
            stream::read_document(Box::pin(response.bytes_stream().map_err(transport::failure))).await?;
        // Ollama with no model says `"data": null`, and a few servers send the bare list.
        let entries = match list.get("data").unwrap_or(&list) {
            Value::Array(entries) => entries.as_slice(),
            Value::Null => &[],
            _ => return Err(stream::not_a_model("JSON that lists no models")),
        };
        let mut names: Vec<_> = entries.iter().filter_map(name).map(str::to_owned).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

/// Leaves out a name that could not be chosen, or printed safely.
fn name(entry: &Value) -> Option<&str> {
    let id = entry["id"].as_str()?;
    // Gemini lists the paths of its own API.
    let name = id.strip_prefix("models/").filter(|_| entry["owned_by"] == "google").unwrap_or(id);
    let fits = (1..=sidekeep_protocol::limits::LABEL).contains(&name.len());
    (fits && name == name.trim() && !name.contains(char::is_control)).then_some(name)
}
