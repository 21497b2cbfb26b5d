//! Finding the JSON in a model's reply to Session Assist.

use std::sync::LazyLock;

use serde_json::json;
use sidekeep_assist::{Advice, Exchange, Question, Said, Skip, Wanted, ask};
use sidekeep_domain::{Endpoint, Model, Provider, Reply};
use sidekeep_protocol::facts::{Api, Finish, Opaque};

static QUESTION: LazyLock<Question> = LazyLock::new(|| {
    let said = vec![Said { text: "Fix the parser".to_owned(), attachments: Vec::new() }];
    let exchange = Exchange { said, reports: Vec::new(), answer: "Fixed.".to_owned(), is_finished: true };
    let endpoint =
        Endpoint { name: "local".to_owned(), provider: Provider::new(Api::OpenAiChat, ""), key: None };
    let model =
        Model { name: "small".to_owned(), settings: Default::default(), endpoint, known: Default::default() };
    ask(&[exchange], Wanted::BOTH, &model).unwrap()
});

/// Whatever is found is one short line. An answer is found whatever its strings hold, and whatever prose
/// stands around it.
pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let answer = json!({"why": text, "recap": "Fixed it.", "suggestion": "Run the tests."});
    // With quotes, the prose could be an answer itself.
    let prose = text.replace('"', "'");
    let advice = Advice { recap: "Fixed it.".to_owned(), suggestion: "Run the tests.".to_owned() };
    assert_eq!(read(format!("So {prose}{answer}{prose}")), Ok(advice));

    let Ok(advice) = read(text.into_owned()) else { return false };
    for (field, limit) in [(&advice.recap, 320), (&advice.suggestion, 500)] {
        assert!(field.chars().count() <= limit && field.trim() == field, "{field:?}");
        assert!(!field.contains(|c: char| c.is_control() || c.is_whitespace() && c != ' '), "{field:?}");
    }
    true
}

fn read(text: String) -> Result<Advice, Skip> {
    QUESTION.interpret(&Reply {
        text,
        calls: Vec::new(),
        finish: Finish::Stop,
        usage: None,
        opaque: Opaque::new(),
    })
}
