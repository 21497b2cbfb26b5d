//! Asks a server what it has.

use rmcp::model::{
    ClientRequest, ListPromptsRequest, ListResourceTemplatesRequest, ListResourcesRequest, ListToolsRequest,
    PaginatedRequestParams,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::timeout;

use crate::limits;
use crate::masking::Masker;
use crate::prompts::Prompt;
use crate::tools::Tools;

#[derive(Default)]
pub struct Listing {
    pub tools: Tools,
    pub prompts: Vec<Prompt>,
    pub has_resources: bool,
    pub instructions: Option<std::sync::Arc<str>>,
    /// These are problems that the user should know of. Each is a phrase to print after the server's name.
    pub complaints: Vec<String>,
}

#[derive(Clone, Copy)]
enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

pub async fn list(peer: &Peer<RoleClient>, server: &str, masker: &Masker) -> Result<Listing, ServiceError> {
    let mut listing = Listing::default();
    let about = peer.peer_info();
    let about = about.as_ref();
    listing.has_resources = about.is_some_and(|about| about.capabilities.resources.is_some());
    let said = about.and_then(|about| about.instructions.clone()).filter(|said| !said.trim().is_empty());
    listing.instructions = said.map(|said| masker.cut_and_redact(said, limits::INSTRUCTIONS).into());

    if about.is_none_or(|about| about.capabilities.tools.is_some()) {
        read_pages(peer, List::Tools, |tool| listing.tools.add(server, tool, masker)).await?;
        listing.tools.sort();
        listing.complaints.extend(listing.tools.complaint());
    }
    if about.is_some_and(|about| about.capabilities.prompts.is_some()) {
        let prompts = &mut listing.prompts;
        let reading = read_pages(peer, List::Prompts, |listed| {
            prompts.extend(Prompt::read(server, listed, masker).filter(|_| prompts.len() < limits::PROMPTS));
        });
        if !matches!(timeout(limits::PROMPT_LIST, reading).await, Ok(Ok(()))) {
            listing.complaints.push("did not list its prompts".to_owned());
        }
    }
    Ok(listing)
}

/// Gives a line for each resource and template that holds `filter`, in any case.
pub async fn resources(peer: &Peer<RoleClient>, filter: &str) -> Result<String, ServiceError> {
    let (mut lines, filter) = (Vec::new(), filter.to_lowercase());
    let mut add = |listed: &Value| {
        let parts = ["uri", "uriTemplate", "name", "description"].map(|field| listed[field].as_str());
        let line: String = parts.into_iter().flatten().collect::<Vec<_>>().join(" | ").replace('\n', " ");
        if lines.len() < limits::RESOURCES && line.to_lowercase().contains(&filter) {
            lines.push(line[..line.floor_char_boundary(limits::DESCRIPTION)].to_owned());
        }
    };
    // Many servers have only one of the two methods.
    let templates = read_pages(peer, List::Templates, &mut add).await;
    read_pages(peer, List::Resources, &mut add).await.or_else(|error| templates.map_err(|_| error))?;
    Ok(if lines.is_empty() { "No resources were found.".to_owned() } else { lines.join("\n") })
}

/// Each item is read by itself, so that one that is malformed does not cost the rest.
async fn read_pages(
    peer: &Peer<RoleClient>,
    list: List,
    mut add: impl FnMut(&Value),
) -> Result<(), ServiceError> {
    let mut cursor = None;
    for _ in 0..limits::PAGES {
        let page = PaginatedRequestParams::default().with_cursor(cursor);
        let (request, field) = match list {
            List::Tools => (ClientRequest::ListToolsRequest(ListToolsRequest::with_param(page)), "tools"),
            List::Prompts => {
                (ClientRequest::ListPromptsRequest(ListPromptsRequest::with_param(page)), "prompts")
            }
            List::Resources => {
                (ClientRequest::ListResourcesRequest(ListResourcesRequest::with_param(page)), "resources")
            }
            List::Templates => (
                ClientRequest::ListResourceTemplatesRequest(ListResourceTemplatesRequest::with_param(page)),
                "resourceTemplates",
            ),
        };
        let page: Value = serde_json::to_value(peer.send_request(request).await?).unwrap_or_default();
        page[field].as_array().ok_or(ServiceError::UnexpectedResponse)?.iter().for_each(&mut add);
        cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
        if cursor.is_none() {
            break;
        }
    }
    Ok(())
}
