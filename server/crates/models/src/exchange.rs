//! One attempt: a request goes out, and the answer's status decides who reads its body.

use futures_util::TryStreamExt;
use reqwest::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use sidekeep_domain::{Endpoint, Reply};
use tokio::time::timeout;

use crate::adapter::{OnProgress, adapter};
use crate::complaint::{self, Complaint};
use crate::failure::Failure;
use crate::stream::{self, Deadline};
use crate::transport::{self, Clients};
use crate::{Request, address, limits};

pub(crate) async fn attempt(
    clients: &Clients,
    endpoint: &Endpoint,
    request: &Request,
    on_progress: OnProgress<'_>,
) -> Result<Reply, Failure> {
    let (url, headers) = (address::url(endpoint)?, address::headers(endpoint)?);
    let post = (clients.for_url(&url).await?.post(url))
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "text/event-stream, application/json")
        .headers(headers)
        .body(request.body.clone());
    let deadline = Deadline::start(&endpoint.provider);
    let response = deadline.wait(post.send()).await?.map_err(transport::failure)?;
    if !response.status().is_success() {
        return Err(read_error(response).await);
    }
    let body = response.bytes_stream().map_err(transport::failure);
    let assembler = adapter(endpoint.provider.api).assembler(&request.prompt);
    stream::read(Box::pin(body), assembler, deadline, on_progress).await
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
    let status = response.status().as_u16();
    // A gateway's 413 is about the request's size, whatever it looks like.
    if status != 413 && stream::first_mark(&body) == Some(b'<') {
        let retry_after = complaint::retry_after(response.headers());
        return Failure::NotAModel { status, what: stream::WEB_PAGE, retry_after };
    }
    Failure::Complaint(Complaint::from_response(status, response.headers(), &body))
}
