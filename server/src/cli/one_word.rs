//! Asks a model for one word, which is the only sure test of a key.
//!
//! Some providers give their list of models to any key, and some keys may use a model but not list them.

use sidekeep_domain::{Frame, Message, Model};
use sidekeep_models::{Models, RequestWriter};
use sidekeep_protocol::facts::SystemError;

pub async fn ask(model: &Model) -> Result<(), SystemError> {
    let system = "You are being checked for a connection.".to_owned();
    let frame = Frame::outside_a_session(model, model.shape(), system);
    let request = RequestWriter::new(frame).request(&[Message::user("Reply with the one word OK.")]);
    Models::default().complete_soon(&model.endpoint, &request).await.map(drop)
}
