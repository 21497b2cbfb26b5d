//! `sidekeep rpc`: JSON-RPC on the standard streams, one message a line. It also holds the bridge to the
//! service that `lsp` shares, and knows nothing of LSP itself.

mod bridge;
mod message;
mod relay;

use std::io;
use std::process::ExitCode;

use sidekeep_protocol::limits;
use sidekeep_protocol::lines::{Line, Lines, without_bom};
use sidekeep_protocol::outbox::{self, Framing, Outbox};
use sidekeep_protocol::rpc::Malformed;
use tokio::io::{BufReader, BufWriter, Stdin};
use tokio::task::JoinHandle;

pub use bridge::Bridge;
pub use message::{Call, Id};
pub use relay::Relay;

use crate::client::{Client, Mode, Target};

pub async fn serve(target: Target) -> ExitCode {
    let mut bridge = Bridge::new(Client::new(target, "rpc", Mode::Work), Framing::Lines);
    let mut lines = Lines::new(input(), limits::FRAME);
    while let Some(Ok(Some(line))) = bridge.until(lines.next()).await {
        match line {
            Line::TooLong => bridge.refuse(*Malformed::too_large()),
            Line::Whole(line) if without_bom(&line).trim_ascii().is_empty() => {}
            Line::Whole(line) => {
                if let Some(call) = bridge.parse(without_bom(&line)) {
                    bridge.forward(call).await;
                }
            }
        }
    }
    bridge.finish().await;
    ExitCode::SUCCESS
}

/// Each read of standard input is a trip to another thread, so the buffer is as large as a pipe's.
pub fn input() -> BufReader<Stdin> {
    BufReader::with_capacity(64 << 10, tokio::io::stdin())
}

/// Opens an outbox for standard output. The task ends once that is closed, or the outbox is dropped and empty.
pub fn output(framing: Framing) -> (Outbox, JoinHandle<io::Result<()>>) {
    let (outbox, delivery) = outbox::open();
    let stdout = BufWriter::with_capacity(64 << 10, tokio::io::stdout());
    (outbox, tokio::spawn(delivery.write_to(stdout, framing, || ())))
}
