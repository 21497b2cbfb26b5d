//! Tells secrets from other text, and takes them out of it. Internal.
//!
//! It does no I/O. `docs/secrets.md` states the rules.

mod encoded;
mod judge;
mod known;
mod redact;
mod settings;
mod shapes;
mod syntax;
#[cfg(test)]
mod tests;

pub use judge::{has_a_tokens_shape, is_credential};
pub use known::Known;
pub use redact::Redactor;
pub use settings::{without_credentials, without_logins};
