//! A client's request, parsed before it reaches the writer.

use serde_json::{Map, Value};
use sidekeep_protocol::link::{Connect, Reattach};
use sidekeep_protocol::methods::{
    self, Approve, Attach, CreateSession, Detach, Events, Hello, Interrupt, Kind, Method, Prompt, Resume,
    Sessions, State, Wait,
};
use sidekeep_protocol::{ErrorCode, Refusal, limits, rpc};

macro_rules! requests {
    ($($name:ident),* $(,)?) => {
        pub enum Request {
            $($name($name)),*
        }

        impl Request {
            fn of(method: &str, params: Map<String, Value>) -> Result<Self, Refusal> {
                match method {
                    $($name::NAME => rpc::parse_params(params).map(Self::$name),)*
                    _ => Err(rpc::method_not_found(method)),
                }
            }
        }
    };
}

requests! {
    Connect, Reattach, Hello, CreateSession, Sessions, State, Events, Attach, Detach, Wait, Prompt, Resume,
    Interrupt, Approve,
}

pub struct Call {
    pub id: Value,
    pub request: Request,
    pub changes: bool,
    /// Names this request among its repeats. Scripts number their requests from 1, so a `requestId` only
    /// counts as a repeat for the same method and session.
    pub receipt: Option<String>,
}

impl Call {
    pub fn parse(id: Value, method: &str, params: Value) -> Result<Self, Refusal> {
        let params = rpc::params_object(params)?;
        let changes = methods::kind(method) == Some(Kind::Changes);
        let receipt = if changes { receipt(method, &params)? } else { None };
        Ok(Self { id, request: Request::of(method, params)?, changes, receipt })
    }
}

fn receipt(method: &str, params: &Map<String, Value>) -> Result<Option<String>, Refusal> {
    let request_id = match params.get("requestId") {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Number(number)) => number.to_string(),
        Some(_) => {
            let message = "invalid params: requestId must be a string or a number";
            return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "requestId"));
        }
    };
    Refusal::check_size("requestId", &request_id, limits::LABEL)?;
    let session = params.get("sessionId").and_then(Value::as_str).unwrap_or_default();
    Ok(Some(format!("{method} {session} {request_id}")))
}
