//! JSON-RPC 2.0 messages.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{ErrorCode, Refusal, limits, shape};

/// A method's result, or why there is none.
pub type Answer = Result<Box<RawValue>, Refusal>;

/// A message from a client.
#[derive(Debug)]
pub enum Incoming {
    /// A notification if it has no `id`. Missing `params` are `Null`.
    Call { id: Option<Value>, method: String, params: Value },
    /// The answer to a request of ours.
    Response,
}

/// A message that cannot be acted on, and the id under which to say so.
#[derive(Debug)]
pub struct Malformed {
    pub id: Value,
    pub refusal: Refusal,
}

impl Malformed {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { id: Value::Null, refusal: Refusal::new(code, message) })
    }

    pub fn too_large() -> Box<Self> {
        let message = format!("the message is larger than the limit of {} bytes", limits::FRAME);
        let refusal = Refusal::new(ErrorCode::FrameTooLarge, message).with("limit", limits::FRAME);
        Box::new(Self { id: Value::Null, refusal })
    }

    pub fn response(self) -> String {
        response(&self.id, &Err(self.refusal))
    }
}

impl Incoming {
    pub fn parse(bytes: &[u8]) -> Result<Self, Box<Malformed>> {
        shape::check(bytes)?;
        Self::parse_relayed(bytes)
    }

    /// For a message whose shape a front has checked, and may have added to.
    pub fn parse_relayed(bytes: &[u8]) -> Result<Self, Box<Malformed>> {
        let mut message = match serde_json::from_slice(bytes) {
            Ok(Value::Object(message)) => message,
            Ok(_) => {
                let message = "a message must be one JSON object; batches are not supported";
                return Err(Malformed::new(ErrorCode::InvalidRequest, message));
            }
            Err(error) => return Err(Malformed::new(ErrorCode::ParseError, format!("not JSON: {error}"))),
        };
        let id = message.remove("id");
        if id.as_ref().is_some_and(|id| !(id.is_string() || id.is_number() || id.is_null())) {
            return Err(Malformed::new(ErrorCode::InvalidRequest, "\"id\" must be a string or a number"));
        }
        match message.remove("method") {
            Some(Value::String(method)) => {
                Ok(Self::Call { id, method, params: message.remove("params").unwrap_or_default() })
            }
            None if message.contains_key("result") || message.contains_key("error") => Ok(Self::Response),
            _ => Err(Box::new(Malformed {
                id: id.unwrap_or_default(),
                refusal: Refusal::new(ErrorCode::InvalidRequest, "\"method\" must be a string"),
            })),
        }
    }
}

/// The optional `requestId` of a change, as text.
pub fn request_id(params: &Map<String, Value>) -> Result<Option<String>, Refusal> {
    match params.get("requestId") {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(Value::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => {
            let message = "invalid params: requestId must be a string or a number";
            Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "requestId"))
        }
    }
}

/// A method's params are an object, which may be left out if it is empty.
pub fn params_object(params: Value) -> Result<Map<String, Value>, Refusal> {
    match params {
        Value::Object(params) => Ok(params),
        Value::Null => Ok(Map::new()),
        _ => Err(Refusal::new(ErrorCode::InvalidParams, "params must be an object")),
    }
}

/// The error names the field.
pub fn parse_params<T: DeserializeOwned>(params: Map<String, Value>) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(Value::Object(params)).map_err(|error| {
        let refusal = Refusal::new(ErrorCode::InvalidParams, format!("invalid params: {error}"));
        match error.path().iter().len() {
            0 => refusal,
            _ => refusal.with("field", error.path().to_string()),
        }
    })
}

pub fn method_not_found(method: &str) -> Refusal {
    let shown = &method[..method.floor_char_boundary(limits::LABEL)];
    let message = format!("unknown method {shown:?}; sidekeep/hello lists the methods");
    Refusal::new(ErrorCode::MethodNotFound, message)
}

/// A message from the service, with its body left unparsed.
#[derive(Debug, Deserialize)]
pub struct FromService {
    pub id: Option<u64>,
    pub method: Option<String>,
    pub params: Option<Box<RawValue>>,
    pub result: Option<Box<RawValue>>,
    pub error: Option<Refusal>,
}

#[derive(Serialize)]
struct Outgoing<'a, T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
struct Call<'a, P: ?Sized> {
    method: &'a str,
    params: &'a P,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Reply<'a> {
    Result(&'a RawValue),
    Error(&'a Refusal),
}

pub fn request(id: u64, method: &str, params: &(impl Serialize + ?Sized)) -> String {
    encode(Some(&id.into()), Call { method, params })
}

pub fn notification(method: &str, params: &(impl Serialize + ?Sized)) -> String {
    encode(None, Call { method, params })
}

pub fn response(id: &Value, answer: &Answer) -> String {
    encode(Some(id), answer.as_deref().map_or_else(Reply::Error, Reply::Result))
}

fn encode(id: Option<&Value>, body: impl Serialize) -> String {
    Box::<str>::from(to_raw(&Outgoing { jsonrpc: "2.0", id, body })).into()
}

pub fn to_raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("protocol types have string keys, and so always encode")
}
