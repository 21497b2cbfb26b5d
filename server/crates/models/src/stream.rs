//! Reads a successful answer's body into a reply, within the deadlines and the size limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use sidekeep_domain::Provider;
use sse_stream::{Sse, SseByteStream};
use tokio::time::{Instant, timeout};

use crate::adapter::{Assembler, OnProgress, Progress, Step};
use crate::failure::Failure;
use crate::limits;
use crate::measure::check_values;

pub(crate) const WEB_PAGE: &str = "an HTML page";

const PULSE: Duration = Duration::from_secs(1);

pub(crate) type Body = BoxStream<'static, Result<Bytes, Failure>>;

/// Moves only when the reply does. Bytes alone prove nothing: a stuck server sends keep-alives for ever.
pub(crate) struct Deadline {
    since: Instant,
    allowed: Duration,
    idle_timeout: Duration,
    missed: Failure,
}

impl Deadline {
    pub fn start(provider: &Provider) -> Self {
        let (allowed, idle_timeout) = (provider.first_token_timeout, provider.idle_timeout);
        Self { since: Instant::now(), allowed, idle_timeout, missed: Failure::NeverBegan }
    }

    pub async fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, Failure> {
        let left = self.allowed.checked_sub(self.since.elapsed()).ok_or_else(|| self.missed.clone())?;
        timeout(left, future).await.map_err(|_| self.missed.clone())
    }

    fn advance(&mut self, whole: bool) {
        self.since = Instant::now();
        self.allowed = if whole { self.idle_timeout.min(limits::GRACE) } else { self.idle_timeout };
        self.missed = Failure::Stalled;
    }
}

/// The first byte after any white space and byte order mark.
pub(crate) fn first_mark(bytes: &[u8]) -> Option<u8> {
    bytes.iter().copied().find(|byte| !byte.is_ascii_whitespace() && !"\u{feff}".as_bytes().contains(byte))
}

/// The body says what it is: servers get `Content-Type` wrong in both directions.
pub(crate) async fn read(
    mut body: Body,
    assembler: &mut dyn Assembler,
    deadline: Deadline,
    on_progress: OnProgress<'_>,
) -> Result<(), Failure> {
    let (mark, first) = loop {
        let chunk = deadline.wait(body.try_next()).await??.ok_or_else(|| broken("the answer was empty"))?;
        if let Some(mark) = first_mark(&chunk) {
            let start = chunk.iter().position(|&byte| byte == mark).unwrap_or_default();
            break (mark, chunk.slice(start..));
        }
    };
    let body = stream::iter([Ok(first)]).chain(body).boxed();
    match mark {
        b'<' => return Err(not_a_model(WEB_PAGE)),
        b'{' | b'[' => {
            let document = deadline.wait(read_document(body, limits::VALUES)).await??;
            assembler.take_document(document, on_progress)?;
        }
        _ => {
            // It opens with a comment, or one of the fields `data`, `event`, `id` and `retry`. A stream may
            // also open with any other field, and then its first event tells.
            let mut is_stream = b":deir".contains(&mark);
            match read_events(body, &mut *assembler, deadline, &mut is_stream, on_progress).await {
                Ok(()) if !is_stream => {
                    return Err(not_a_model("something that is neither JSON nor an event stream"));
                }
                // Only the usage can be missing.
                Err(Failure::Broken(_) | Failure::Stalled) if assembler.is_whole() => {}
                result => result?,
            }
        }
    }
    if assembler.is_whole() { Ok(()) } else { Err(broken("the stream ended early")) }
}

pub(crate) async fn read_document(mut body: Body, most_values: usize) -> Result<serde_json::Value, Failure> {
    let mut document = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        if document.len() + chunk.len() > limits::EVENT {
            return Err(Failure::too_many_bytes("an answer", limits::EVENT));
        }
        document.extend_from_slice(&chunk);
    }
    check_values([&document[..]], most_values)?;
    serde_json::from_slice(&document).map_err(|error| match error.is_eof() {
        true => broken("the answer ended early"),
        false => not_a_model("text that is not valid JSON"),
    })
}

async fn read_events(
    body: Body,
    assembler: &mut dyn Assembler,
    mut deadline: Deadline,
    is_stream: &mut bool,
    on_progress: OnProgress<'_>,
) -> Result<(), Failure> {
    let (mut events, mut last_pulse) = (events(body), Instant::now());
    while let Some(event) = deadline.wait(events.try_next()).await?? {
        *is_stream |= event.data.is_some();
        check_values(event.data.as_deref().map(str::as_bytes), limits::VALUES)?;
        match assembler.take_event(&event, on_progress)? {
            Step::Idle => {}
            Step::Advanced => {
                deadline.advance(assembler.is_whole());
                if last_pulse.elapsed() >= PULSE {
                    last_pulse = Instant::now();
                    on_progress(Progress::Alive);
                }
            }
            Step::Ended => {
                // A connection is used again only if its body was read to the end. Nobody need wait for that.
                tokio::spawn(timeout(limits::GRACE, async move { events.next().await.is_none() }));
                break;
            }
        }
    }
    Ok(())
}

/// The decoder has no limit of its own, so the bytes that go in are counted until an event comes out.
fn events(body: Body) -> impl Stream<Item = Result<Sse, Failure>> + Unpin {
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let body = body.map(move |chunk| {
        let chunk = chunk.map_err(Interruption)?;
        if counted.fetch_add(chunk.len(), Relaxed) + chunk.len() > limits::EVENT {
            return Err(Interruption(Failure::too_many_bytes("an event", limits::EVENT)));
        }
        Ok(chunk)
    });
    // Some servers end without the blank line that completes their last event.
    let body = body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    SseByteStream::new(body).inspect_ok(move |_| pending.store(0, Relaxed)).map_err(|error| match error {
        sse_stream::Error::Body(cause) => {
            cause.downcast().map_or_else(broken, |cause: Box<Interruption>| cause.0)
        }
        error => broken(error),
    })
}

/// Carries a failure through the decoder. `Failure` itself has no `Display`, since it may hold a key.
#[derive(Debug, thiserror::Error)]
#[error("the body was interrupted")]
struct Interruption(Failure);

fn broken(cause: impl ToString) -> Failure {
    Failure::Broken(cause.to_string())
}

pub(crate) fn not_a_model(what: &'static str) -> Failure {
    Failure::NotAModel { status: 200, what, retry_after: None }
}
