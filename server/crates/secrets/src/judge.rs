//! Whether a value is a secret, going by its name and its look.

use crate::shapes;

/// A word that ends in one of these, as `PGPASSWORD` does, names a secret.
const PLAIN: [&str; 8] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY"];
/// These words have other meanings too.
const DOUBTFUL: [&str; 8] = ["KEY", "AUTH", "AUTHORIZATION", "PASS", "PAT", "COOKIE", "SALT", "SESSION"];
/// Before `KEY`, these remove the doubt.
const KINDS_OF_KEY: [&str; 4] = ["API", "SECRET", "ACCESS", "PRIVATE"];
/// Unlike `SSHPASS` and `smtppass`, these name no password.
const OTHER_PASSES: [&str; 3] = ["ASKPASS", "BYPASS", "COMPASS"];
/// Bundler names a login after its host, with `__` for each dot. Builds need these other settings with a dot.
const BUNDLERS_SECTIONS: [&str; 4] = ["BUILD", "LOCAL", "MIRROR", "PATH"];
const SWITCHES: [&str; 10] = ["true", "false", "yes", "no", "on", "off", "0", "1", "none", "null"];

/// The words of a name such as `DB_PASSWORD` or `_authToken`, in capitals.
pub(crate) struct Name(Vec<String>);

impl Name {
    pub fn new(name: &str) -> Self {
        let (mut spaced, mut follows_small) = (String::new(), false);
        for character in name.chars() {
            if follows_small && character.is_ascii_uppercase() {
                spaced.push(' ');
            }
            spaced.push(if character.is_ascii_alphanumeric() { character.to_ascii_uppercase() } else { ' ' });
            follows_small = character.is_ascii_lowercase();
        }
        let first_label = name.strip_prefix("BUNDLE_").and_then(|rest| rest.split_once("__"));
        if first_label.is_some_and(|(label, _)| !BUNDLERS_SECTIONS.contains(&label)) {
            spaced.push_str(" CREDENTIALS");
        }
        Self(spaced.split_whitespace().map(str::to_owned).collect())
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|word| words.contains(&word.as_str()))
    }

    pub fn is_public(&self) -> bool {
        self.has(&["PUBLIC", "PUBLISHABLE"])
    }

    pub fn mentions_a_secret(&self) -> bool {
        self.plainly_mentions_a_secret() || self.has(&DOUBTFUL)
    }

    pub fn plainly_mentions_a_secret(&self) -> bool {
        (0..self.0.len()).any(|index| self.is_plain(index))
    }

    /// The last word says what a value is: `DB_PASSWORD` holds one, and `PASSWORD_LENGTH` does not. The less a
    /// name says, the more its value must look the part.
    pub fn makes_a_secret_of(&self, value: &str) -> bool {
        let Some(last) = self.0.len().checked_sub(1) else { return false };
        if self.is_public() || !may_be_secret(value) {
            false
        } else if self.is_plain(last) {
            true
        } else if self.has(&["PASSWORD", "SECRET"]) || self.0[last] == "KEY" {
            is_strong(value)
        } else {
            self.mentions_a_secret() && looks_random(value) && !self.has(&["SESSION", "ID"])
        }
    }

    fn is_plain(&self, index: usize) -> bool {
        let before = index.checked_sub(1).map(|before| self.0[before].as_str());
        match self.0[index].as_str() {
            "KEY" => before.is_some_and(|kind| KINDS_OF_KEY.contains(&kind)),
            "PASS" | "PWD" => before.is_some(),
            "IDENT" => before == Some("AUTH"),
            word if word.ends_with("PASS") => !OTHER_PASSES.iter().any(|end| word.ends_with(end)),
            word => PLAIN.iter().any(|end| word.ends_with(end)),
        }
    }
}

/// Whether a variable is a credential as a whole. One that only contains a secret, as a URL may, is not.
pub fn is_credential(name: &str, value: &str) -> bool {
    let value = value.trim();
    Name::new(name).makes_a_secret_of(value) || shapes::is_token(value) || value.contains(shapes::PRIVATE_KEY)
}

/// Whether a word that stands alone is a token, going only by its look. It may have been put in lower case.
pub fn has_a_tokens_shape(word: &str) -> bool {
    shapes::is_token(word)
        || (changes(word.as_bytes()) > 0 && shapes::is_token(&word.to_ascii_uppercase()))
        || word.split('-').any(|part| part.len() >= 20 && looks_random(part))
}

/// Switches, addresses, paths and references to other variables are no secrets, whatever they are called.
fn may_be_secret(value: &str) -> bool {
    // Base64 can begin with a slash too.
    let is_path = ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start))
        && (value.contains(['.', '-', '_']) || !looks_random(value));
    let is_switch = SWITCHES.iter().any(|switch| switch.eq_ignore_ascii_case(value));
    !(value.is_empty() || is_switch || is_path || is_reference(value) || value.contains("://"))
}

pub(crate) fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    ["${", "$(", "{{", "[redacted"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_name)
}

/// Whether a value is unlikely to turn up by chance, so that it can be hidden wherever it does.
pub(crate) fn is_strong(value: &str) -> bool {
    let is_symbol = |character: char| !character.is_ascii_alphanumeric() && !"-_. ".contains(character);
    let has_letters = value.contains(|character: char| character.is_alphabetic());
    let has_more = value.contains(|character: char| character.is_ascii_digit() || is_symbol(character));
    match value.len() {
        ..8 => false,
        8..20 => (has_letters && has_more) || changes(value.as_bytes()) >= 3,
        _ => true,
    }
}

/// Whether a machine seems to have made it up. Names in code change between digits and cases far less often.
pub(crate) fn looks_random(value: &str) -> bool {
    value.len() >= 16 && changes(value.as_bytes()) * 5 >= value.len()
}

/// How often a letter meets a digit, or a capital follows a small letter.
pub(crate) fn changes(bytes: &[u8]) -> usize {
    let is_change = |pair: &&[u8]| {
        matches!(
            pair,
            [b'a'..=b'z', b'A'..=b'Z' | b'0'..=b'9']
                | [b'A'..=b'Z', b'0'..=b'9']
                | [b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z']
        )
    };
    bytes.windows(2).filter(is_change).count()
}
