//! Sends one scripted reply.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::Duration;

use crate::http::Response;
use crate::reply::Part;
use crate::{Reply, chat};

/// How often a held reply looks for a hang-up.
const GLANCE: Duration = Duration::from_millis(5);
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(20);

/// An error means that the client hung up first.
pub(crate) fn play(reply: &Reply, request: usize, socket: &TcpStream) -> io::Result<()> {
    let mut response = Response::new(socket, reply);
    let mut stream = chat::Stream::new(request);
    for part in &reply.parts {
        match part {
            Part::Text(text) => response.chunk(stream.text(text))?,
            Part::Reasoning(text) => response.chunk(stream.reasoning(text))?,
            Part::Call { id, name, arguments } => {
                response.chunk(stream.call(id.as_deref(), name, arguments))?
            }
            Part::Raw(bytes) => response.chunk(bytes)?,
            Part::Gate(gate) => {
                response.flush()?;
                gate.arrive();
                while !gate.opens_within(GLANCE) {
                    response.check_client()?;
                }
            }
            Part::Pause(time) => {
                response.flush()?;
                thread::sleep(*time);
            }
            Part::Cut => {
                response.flush()?;
                return socket.shutdown(Shutdown::Both);
            }
            Part::KeepAlives => loop {
                response.chunk(": keep-alive\n\n")?;
                response.flush()?;
                thread::sleep(KEEP_ALIVE_INTERVAL);
            },
        }
    }
    if let Some(ending) = &reply.ending {
        response.chunk(stream.end(ending))?;
    }
    response.finish()
}
