//! Carries messages to and from a server, at a bounded cost whatever it sends.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage, ServerNotification};
use rmcp::transport::Transport;
use sidekeep_protocol::shape;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use crate::limits;

/// After this many lines, with a long one counting for several, reading rests for `REST`.
const BURST: usize = 100;
const REST: Duration = Duration::from_millis(10);
const BYTES_IN_A_LINE: usize = 4096;

/// What the transport notices for itself.
#[derive(Default)]
pub struct Signals {
    pub lists_changed: Notify,
    /// This says why the transport gave up on the server.
    pub violation: OnceLock<String>,
}

impl Signals {
    /// Keeps notifications from rmcp, which would start a task for each.
    fn filter_notification(&self, message: ServerJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
        let ServerJsonRpcMessage::Notification(news) = &message else { return Some(message) };
        if let ServerNotification::ToolListChangedNotification(_)
        | ServerNotification::PromptListChangedNotification(_) = news.notification
        {
            self.lists_changed.notify_one();
        }
        None
    }
}

/// rmcp may drop a read at any await, so what must last is here.
#[derive(Default)]
struct Pace {
    burst: usize,
    rest_until: Option<Instant>,
}

impl Pace {
    async fn rest(&mut self) {
        if let Some(moment) = self.rest_until {
            sleep_until(moment).await;
            self.rest_until = None;
        }
    }

    fn count(&mut self, lines: usize) {
        self.burst += lines;
        if self.burst >= BURST {
            self.rest_until = Some(Instant::now() + REST * (self.burst / BURST) as u32);
            self.burst = 0;
        }
    }
}

/// Wraps one of rmcp's transports, to limit its rate and take out its notifications as `Pipes` does.
pub struct Paced<T> {
    inner: T,
    signals: Arc<Signals>,
    pace: Pace,
}

impl<T> Paced<T> {
    pub fn new(inner: T, signals: Arc<Signals>) -> Self {
        Self { inner, signals, pace: Pace::default() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Paced<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            self.pace.rest().await;
            let message = self.inner.receive().await?;
            self.pace.count(1);
            if let Some(message) = self.signals.filter_notification(message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}

pub struct Pipes {
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    outgoing: mpsc::Sender<Vec<u8>>,
    signals: Arc<Signals>,
    pace: Pace,
}

impl Pipes {
    pub fn new(mut input: ChildStdin, output: ChildStdout, signals: Arc<Signals>) -> Self {
        let (outgoing, mut unread) = mpsc::channel::<Vec<u8>>(limits::UNREAD);
        tokio::spawn(async move {
            while let Some(line) = unread.recv().await
                && input.write_all(&line).await.is_ok()
            {}
        });
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), limits::MESSAGE);
        Self { lines: FramedRead::new(output, codec), outgoing, signals, pace: Pace::default() }
    }

    fn queue(&self, message: &ClientJsonRpcMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        if let Err(mpsc::error::TrySendError::Full(_)) = self.outgoing.try_send(line) {
            self.signals.violation.get_or_init(|| "does not read its input".to_owned());
        }
        Ok(())
    }

    async fn next_line(&mut self) -> Option<impl AsRef<[u8]> + use<>> {
        self.pace.rest().await;
        let Ok(line) = self.lines.next().await? else {
            let violation = format!("sent a message of more than {} MiB", limits::MESSAGE >> 20);
            self.signals.violation.get_or_init(|| violation);
            return None;
        };
        if is_an_object(&line) && shape::values(&line) > limits::VALUES {
            let violation = format!("sent a message of more than {} JSON values", limits::VALUES);
            self.signals.violation.get_or_init(|| violation);
            return None;
        }
        self.pace.count(1 + line.len() / BYTES_IN_A_LINE);
        Some(line)
    }
}

fn is_an_object(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + 'static {
        std::future::ready(self.queue(&message))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.signals.violation.get().is_none() {
            // Many servers print a banner or a log here too.
            let line = self.next_line().await?;
            let message =
                is_an_object(line.as_ref()).then(|| serde_json::from_slice(line.as_ref()).ok()).flatten();
            if let Some(message) = message.and_then(|message| self.signals.filter_notification(message)) {
                return Some(message);
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
