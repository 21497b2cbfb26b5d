//! The shape of a conversation, without its words.

use std::fmt::Write;

use sidekeep_domain::{Message, digest};
use sidekeep_protocol::Digest;

use super::Conversation;

impl Conversation {
    /// Hashes which events the messages come from, in what order, with which roles, calls and images, and
    /// which outputs are left out. Unlike a request's hash, it stays the same when a message is reworded.
    pub fn outline(&self) -> Digest {
        let mut text = String::new();
        for (entry, messages) in self.entries() {
            // Writing to a string cannot fail.
            let _ = write!(text, "\n{}", entry.id.0);
            for message in messages {
                let _ = match message {
                    Message::User { images, .. } => write!(text, " user {}", images.len()),
                    Message::Assistant { calls, .. } => write!(text, " assistant {}", calls.len()),
                    Message::Tool { call_id, images, failed, .. } => {
                        write!(text, " tool {} {} {failed}", call_id.0, images.len())
                    }
                };
            }
            for result in entry.results.iter().filter(|result| result.is_trimmed) {
                let _ = write!(text, " trimmed {}", result.sequence.0);
            }
        }
        // It only has to tell two outlines apart, and every reply stores one.
        Digest::from(&digest(text.as_bytes()).0[..8])
    }
}
