//! Finding secrets in any text.

use std::sync::Arc;

use sidekeep_secrets::{Known, Redactor, without_credentials};

use crate::parts;

const KNOWN: &str = "x7Kq2Zp9Lm4Rt8Vw";
const TOKEN: &str = concat!("ghp_", "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5");

/// The input is a file of secrets and a text. A known value and a token are hidden whatever stands around them, and a
/// text changes only if a secret is found in it.
pub fn redaction(input: &[u8]) -> bool {
    let [file, text] = parts(input);
    let mut known = Known::default();
    known.learn_file(&format!("DB_PASSWORD={KNOWN}\n{file}"));
    known.learn_variable("API_TOKEN", &file);
    let redactor = Redactor::new([Arc::new(known)]);

    let mut planted = format!("{text}{KNOWN}{text} {TOKEN} {text}");
    redactor.redact(&mut planted);
    // A mark has its variable's name, which the input chooses.
    assert!(
        [KNOWN, TOKEN].iter().all(|secret| !planted.contains(secret) || file.contains(secret)),
        "{planted}"
    );

    let mut redacted = text.clone();
    redactor.redact(&mut redacted);
    assert!(redactor.finds_a_secret_in(&text) || redacted == text);
    redactor.marks_in(&redacted).count() > 0
}

/// Cleaning a program's settings only takes text out, and a credential goes whatever lines stand around it.
pub fn cleaning(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let cleaned = without_credentials(&text);
    let mut original = text.chars();
    assert!(cleaned.chars().all(|letter| original.any(|other| other == letter)), "{cleaned}");

    let around = text.replace(KNOWN, "");
    for line in
        [format!("//registry.test/:_authToken={KNOWN}"), format!("index-url = https://me:{KNOWN}@a.test/")]
    {
        let cleaned = without_credentials(&format!("{around}\n{line}\n{around}"));
        assert!(!cleaned.contains(KNOWN), "{cleaned}");
    }
    cleaned != text
}
