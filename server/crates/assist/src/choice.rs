//! Which model to ask.

use std::cmp::Reverse;

/// The small families, the most preferred first, each as the words of its models' names.
const FAMILIES: [&[&str]; 6] = [
    &["gpt", "luna"],
    &["gemini", "flash", "lite"],
    &["gemini", "flash"],
    &["claude", "haiku"],
    &["gpt", "nano"],
    &["gpt", "mini"],
];
const UNSTABLE: [&str; 2] = ["preview", "exp"];

/// A full name is `provider/model`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Candidates<'a> {
    /// The full name that this request gives.
    pub requested: Option<&'a str>,
    /// The full name in `small_model`.
    pub small_model: Option<&'a str>,
    /// The provider of the last answer.
    pub provider: &'a str,
    /// That provider's models in the settings, by its own names for them.
    pub configured: &'a [String],
    /// The models that the provider itself lists.
    pub listed: &'a [String],
    /// The full name of the session's own model.
    pub session_model: &'a str,
}

impl Candidates<'_> {
    /// Whether `listed` could change the choice.
    pub fn needs_a_list(&self) -> bool {
        self.named().is_none() && small_among(self.configured).is_none()
    }

    fn named(&self) -> Option<&str> {
        [self.requested, self.small_model].into_iter().flatten().find(|name| !name.is_empty())
    }
}

/// Returns a model's full name. Its provider gave the last answer, unless the person named it.
pub fn choose_model(candidates: &Candidates) -> String {
    if let Some(named) = candidates.named() {
        return named.to_owned();
    }
    small_among(candidates.configured)
        .or_else(|| small_among(candidates.listed))
        .map_or_else(|| candidates.session_model.to_owned(), |name| format!("{}/{name}", candidates.provider))
}

fn small_among(names: &[String]) -> Option<&String> {
    FAMILIES.iter().find_map(|family| best_of(family, names))
}

/// Prefers a stable model to a preview, then the newest version, and then an alias to a dated snapshot.
fn best_of<'a>(family: &[&str], names: &'a [String]) -> Option<&'a String> {
    let ranked = names.iter().filter_map(|name| Some((rank(family, name)?, Reverse(name.len()), name)));
    ranked.max().map(|(.., name)| name)
}

/// Returns `None` for a name outside the family. Any word that is not known to be harmless rules a name out, since
/// variants (audio, image, realtime, search, embedding, free) are added faster than a list of them could be.
fn rank(family: &[&str], name: &str) -> Option<(bool, Vec<u8>)> {
    let name = name.rsplit('/').next()?.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let is_harmless = |word: &str| is_number(word) || word == "latest" || UNSTABLE.contains(&word);
    if !words.iter().filter(|word| !is_harmless(word)).eq(family) {
        return None;
    }
    // A date's parts are longer, or begin with a zero. The 4 of `4o` counts.
    let numbers = words.iter().skip_while(|word| !is_number(word));
    let part = |word: &&str| {
        word.trim_end_matches('o').parse().ok().filter(|_| word.len() == 1 || !word.starts_with('0'))
    };
    let version: Vec<u8> = numbers.map_while(part).collect();
    let version = if version.is_empty() && words.contains(&"latest") { vec![u8::MAX] } else { version };
    Some((!words.iter().any(|word| UNSTABLE.contains(word)), version))
}
