//! One attempt: a request goes out, and the answer's status decides who reads its body.

use futures_util::TryStreamExt;
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use sidekeep_domain::{Endpoint, ModelFailure, Reply};
use tokio::time::timeout;

use crate::adapter::{OnProgress, adapter};
use crate::complaint::Complaint;
use crate::failure::Failure;
use crate::stream::{self, Body, Deadline};
use crate::transport::{self, Clients};
use crate::{Request, address, limits, measure, retry_after};

pub(crate) async fn attempt(
    clients: &Clients,
    endpoint: &Endpoint,
    request: &Request,
    on_progress: OnProgress<'_>,
) -> Result<Reply, Box<ModelFailure>> {
    let (body, deadline) =
        send(clients, endpoint, request).await.map_err(|failure| failure.report(endpoint))?;
    let mut assembler = adapter(endpoint.provider.api).assembler(&request.prompt);
    let read = stream::read(body, &mut *assembler, deadline, on_progress).await;
    let reply = assembler.into_reply();
    let arguments = reply.calls.iter().map(|call| call.arguments.as_bytes());
    let Err(failure) = read.and_then(|()| measure::check_values(arguments, limits::VALUES)) else {
        return Ok(reply);
    };
    let mut failure = failure.report(endpoint);
    let arguments: usize = reply.calls.iter().map(|call| call.arguments.len()).sum();
    failure.usage = reply.usage;
    failure.bytes_written = (reply.text.len() + arguments) as u64;
    Err(failure)
}

/// Gives the body of a successful answer, and the deadline for its first piece.
async fn send(
    clients: &Clients,
    endpoint: &Endpoint,
    request: &Request,
) -> Result<(Body, Deadline), Failure> {
    let (url, headers) = (address::url(endpoint)?, address::headers(endpoint)?);
    let post = (clients.for_url(&url).await?.post(url))
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "text/event-stream, application/json")
        .headers(headers)
        .body(request.body.clone());
    let deadline = Deadline::start(&endpoint.provider);
    let response = deadline.wait(post.send()).await?.map_err(transport::no_answer)?;
    if !response.status().is_success() {
        return Err(read_error(response).await);
    }
    Ok((Box::pin(response.bytes_stream().map_err(transport::broken)), deadline))
}

pub(crate) async fn read_error(mut response: Response) -> Failure {
    if response.status().is_redirection() {
        let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
        return Failure::Redirected(location.and_then(|to| response.url().join(to).ok()).map(Box::new));
    }
    // The status says enough if the body is endless, slow or cut.
    let mut body = Vec::new();
    let _ = timeout(limits::GRACE, async {
        while body.len() < limits::ERROR_BODY
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk[..chunk.len().min(limits::ERROR_BODY - body.len())]);
        }
    })
    .await;
    error_in(response.status().as_u16(), response.headers(), &body)
}

pub(crate) fn error_in(status: u16, headers: &HeaderMap, body: &[u8]) -> Failure {
    // A gateway's 413 is about the request's size, whatever it looks like.
    if status != 413 && stream::first_mark(body) == Some(b'<') {
        return Failure::NotAModel {
            status,
            what: stream::WEB_PAGE,
            retry_after: retry_after::in_headers(headers),
        };
    }
    Failure::Complaint(Complaint::from_response(status, headers, body))
}
