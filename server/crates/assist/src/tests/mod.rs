mod asking;
mod choosing;
mod log;
mod reading;
mod replies;
mod timing;

use serde_json::Value;
use sidekeep_domain::{Endpoint, Message, Model, ModelSettings, Provider, parse_attachments};
use sidekeep_protocol::facts::Api;

use crate::{Exchange, Question, Said};

fn exchange(request: &str, answer: &str) -> Exchange {
    attached(request, &[], answer)
}

fn attached(request: &str, attachments: &[Value], answer: &str) -> Exchange {
    let said = Said { text: request.to_owned(), attachments: parse_attachments(attachments).unwrap() };
    Exchange { said: vec![said], reports: Vec::new(), answer: answer.to_owned(), is_finished: true }
}

fn model(context_window: Option<u64>) -> Model {
    let provider = Provider::new(Api::OpenAiChat, "http://127.0.0.1/v1");
    Model {
        name: "small".to_owned(),
        settings: ModelSettings { context_window, ..ModelSettings::default() },
        endpoint: Endpoint { name: "local".to_owned(), provider, key: None },
        known: Default::default(),
    }
}

fn text(question: &Question) -> &str {
    let Message::User { text, .. } = &question.message else { panic!("not a user's message") };
    text
}
