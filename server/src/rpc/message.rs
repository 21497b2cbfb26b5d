//! A client's call, and the id under which it is answered.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use sidekeep_protocol::rpc::{self, Answer, Incoming, Malformed};

/// A call is a notification if it has no `id`.
pub struct Call {
    pub id: Option<Id>,
    pub method: String,
    pub params: Value,
}

/// An id is kept as JSON text, because a number that is parsed and printed may not be the same number.
#[derive(Clone, PartialEq, Eq)]
pub struct Id(String);

impl Call {
    /// Gives `None` for a response.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, Box<Malformed>> {
        let Incoming::Call { id, method, params } = Incoming::parse(bytes)? else { return Ok(None) };
        let id =
            id.map(|id| id.is_f64().then(|| Id::as_written(bytes)).flatten().unwrap_or_else(|| Id::of(&id)));
        Ok(Some(Self { id, method, params }))
    }
}

impl Id {
    pub fn of(id: &Value) -> Self {
        Self(id.to_string())
    }

    fn as_written(message: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Message {
            id: Box<RawValue>,
        }
        serde_json::from_slice(message).ok().map(|Message { id }| Self(id.get().to_owned()))
    }

    pub fn response(&self, answer: &Answer) -> String {
        match answer {
            Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, self.0),
            Err(error) => format!(r#"{{"jsonrpc":"2.0","id":{},"error":{}}}"#, self.0, rpc::to_raw(error)),
        }
    }
}
