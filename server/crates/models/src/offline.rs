//! Reads an answer that no server sent, for the fuzz targets and the simulation.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sidekeep_domain::{Endpoint, ModelFailure, Provider, Reply};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::Api;

use crate::adapter::adapter;
use crate::failure::Failure;
use crate::stream::{Deadline, read};
use crate::{Progress, Request, exchange};

impl Request {
    /// As if these chunks were the body of a successful answer.
    pub async fn read_answer(
        &self,
        api: Api,
        chunks: impl Iterator<Item = &[u8]>,
        mut on_progress: impl FnMut(Progress) + Send,
    ) -> Result<Reply, ErrorCode> {
        let chunks: Vec<_> = chunks.map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
        let (body, deadline) = (stream::iter(chunks).boxed(), Deadline::start(&Provider::new(api, "")));
        let mut assembler = adapter(api).assembler(&self.prompt);
        read(body, &mut *assembler, deadline, &mut on_progress).await.map_err(|failure| failure.code())?;
        Ok(assembler.into_reply())
    }
}

/// As if a provider had answered with this error. With the status 200, the body is an error inside a stream.
pub fn read_error(
    endpoint: &Endpoint,
    status: u16,
    headers: &[(&'static str, &'static str)],
    body: &str,
) -> ModelFailure {
    let header = |&(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
    let failure = match status {
        200 => Failure::reported(&serde_json::from_str(body).unwrap_or_default()),
        _ => exchange::error_in(status, &headers.iter().map(header).collect::<HeaderMap>(), body.as_bytes()),
    };
    *failure.report(endpoint)
}
