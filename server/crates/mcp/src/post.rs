//! Posts one message to a server, and reads its answer.
//!
//! rmcp's own client would parse an answer before we could count its values, and parsed, 16 MiB can take gigabytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{future, io};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcRequest, ServerJsonRpcMessage};
use rmcp::transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, SseError, StreamableHttpPostResponse as Answer,
};
use sidekeep_protocol::shape;
use sse_stream::{Sse, SseStream};

use crate::http::HttpError;
use crate::limits;

pub type Events = BoxStream<'static, Result<Sse, SseError>>;

/// `request` has the address, the token and the headers from the settings.
pub async fn post(
    mut request: RequestBuilder,
    message: &ClientJsonRpcMessage,
    session: Option<&str>,
) -> Result<Answer, HttpError> {
    if let Some(session) = session {
        request = request.header(HEADER_SESSION_ID, session);
    }
    let request = request.header(ACCEPT, format!("{EVENT_STREAM_MIME_TYPE}, {JSON_MIME_TYPE}"));
    let response = request.json(message).send().await?;
    let awaiting = if let ClientJsonRpcMessage::Request(sent) = message { Some(sent) } else { None };
    let (challenge, new_session) =
        (header(&response, WWW_AUTHENTICATE.as_str()), header(&response, HEADER_SESSION_ID));
    match (response.status(), challenge) {
        // Some servers leave the challenge out.
        (StatusCode::UNAUTHORIZED, challenge) => {
            Err(HttpError::AuthRequired(AuthRequiredError::new(challenge.unwrap_or_default())))
        }
        (StatusCode::FORBIDDEN, Some(challenge)) => {
            let scope = scope_in(&challenge).map(str::to_owned);
            Err(HttpError::InsufficientScope(InsufficientScopeError::new(challenge, scope)))
        }
        (StatusCode::NOT_FOUND, _) if session.is_some() => Err(HttpError::SessionExpired),
        (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => Ok(Answer::Accepted),
        (status, _) if !status.is_success() => {
            Ok(Answer::Json(refusal(response, awaiting).await?, new_session))
        }
        _ if has_type(&response, EVENT_STREAM_MIME_TYPE) => Ok(Answer::Sse(events(response), new_session)),
        // A notification is due a 202, but many servers say 200.
        _ if awaiting.is_none() => Ok(Answer::Accepted),
        _ if has_type(&response, JSON_MIME_TYPE) => {
            let body = body(response).await?;
            let answer = serde_json::from_slice(&body)
                .map_err(|_| unexpected(format!("it is no JSON-RPC message: {}", quote(&body))))?;
            Ok(Answer::Json(answer, new_session))
        }
        _ => Err(HttpError::UnexpectedContentType(header(&response, CONTENT_TYPE.as_str()))),
    }
}

/// Gives the JSON-RPC error in a response whose status is a failure, or else fails with that status.
async fn refusal(
    response: Response,
    request: Option<&JsonRpcRequest<ClientRequest>>,
) -> Result<ServerJsonRpcMessage, HttpError> {
    let status = response.status();
    // These are about the client, whatever the request was.
    let may_be_an_answer = !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS);
    let body = body(response).await.unwrap_or_default();
    let said = format!("HTTP {status}: {}", quote(&body));
    let error = match serde_json::from_slice(&body) {
        Ok(ServerJsonRpcMessage::Error(error)) if may_be_an_answer => Some(error),
        _ => None,
    };
    let discovery = request.filter(|sent| matches!(sent.request, ClientRequest::DiscoverRequest(_)));
    match (discovery.filter(|_| may_be_an_answer && status.is_client_error()), error) {
        // A server that knows no `server/discover` may turn it away before it has read its id.
        (Some(sent), error) => {
            let error = error.map_or_else(|| ErrorData::invalid_request(said, None), |error| error.error);
            Ok(ServerJsonRpcMessage::error(error, Some(sent.id.clone())))
        }
        (None, Some(error)) => Ok(ServerJsonRpcMessage::Error(error)),
        (None, None) => Err(unexpected(said)),
    }
}

/// What it gives is safe to parse.
async fn body(mut response: Response) -> Result<Vec<u8>, HttpError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limits::MESSAGE {
            return Err(unexpected(too_long()));
        }
        body.extend_from_slice(&chunk);
    }
    if shape::values(&body) > limits::VALUES {
        return Err(unexpected(format!("a message of more than {} JSON values", limits::VALUES)));
    }
    Ok(body)
}

fn events(response: Response) -> Events {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let since_an_event = unparsed.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
        let bytes = since_an_event.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len();
        if bytes > limits::MESSAGE { Err(io::Error::other(too_long())) } else { Ok(chunk) }
    });
    let mut has_failed = false;
    let events = SseStream::from_bytes_stream(chunks)
        .take_while(move |event| future::ready(!std::mem::replace(&mut has_failed, event.is_err())))
        .inspect(move |_| unparsed.store(0, Ordering::Relaxed));
    bounded(events.boxed())
}

/// Ends the stream at an event with more values than may be parsed.
pub fn bounded(events: Events) -> Events {
    let values = |event: &Sse| event.data.as_ref().map_or(0, |data| shape::values(data.as_bytes()));
    events.take_while(move |event| future::ready(event.as_ref().map_or(0, values) <= limits::VALUES)).boxed()
}

/// The scopes that a `WWW-Authenticate` header asks for.
pub fn scope_in(challenge: &str) -> Option<&str> {
    let mut rest = challenge;
    loop {
        let (before, after) = rest.split_once('=')?;
        let (value, after) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once([',', ';', ' ']).unwrap_or((after, "")),
        };
        if before.rsplit([',', ';', ' ']).next()?.eq_ignore_ascii_case("scope") {
            return Some(value).filter(|value| !value.is_empty());
        }
        rest = after;
    }
}

fn header(response: &Response, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned())
}

fn has_type(response: &Response, wanted: &str) -> bool {
    let given = header(response, CONTENT_TYPE.as_str()).unwrap_or_default();
    given.split(';').next().is_some_and(|given| given.trim().eq_ignore_ascii_case(wanted))
}

fn quote(body: &[u8]) -> String {
    String::from_utf8_lossy(&body[..body.len().min(limits::ERROR_TEXT)]).into_owned()
}

fn too_long() -> String {
    format!("a message of more than {} MiB", limits::MESSAGE >> 20)
}

fn unexpected(what: String) -> HttpError {
    HttpError::UnexpectedServerResponse(what.into())
}
