//! Reads an answer that no server sent, for the fuzz targets.

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use sidekeep_domain::{Provider, Reply};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::Api;

use crate::adapter::adapter;
use crate::stream::{Deadline, read};
use crate::{Progress, Request};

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
        let reply = read(body, adapter(api).assembler(&self.prompt), deadline, &mut on_progress).await;
        reply.map_err(|failure| failure.code())
    }
}
