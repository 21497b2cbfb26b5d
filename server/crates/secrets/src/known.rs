//! The secrets that have been seen where secrets are kept: in variables, and in files such as `.env`.

use std::collections::HashMap;
use std::ops::Range;

use crate::judge::{Name, changes, is_credential, is_reference, is_strong, looks_random};
use crate::shapes::{self, A_SECRET};
use crate::syntax::{assignments, is_in_name, is_in_word, logins, pairs, runs};

/// The values that one set holds of each kind. Any more are known only by their shapes.
const VALUES: usize = 2000;
/// A part of a value is known again if it has this many bytes in a row that look random.
const PIECE: usize = 8;
const CHANGES_IN_A_PIECE: usize = 3;
const SHORTEST_CREDENTIAL: usize = 8;

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default)]
pub struct Known {
    /// These are hidden wherever they are.
    strong: Vec<Labelled>,
    /// Where each piece comes from: an index into `strong`, and an offset in that value.
    pieces: HashMap<[u8; PIECE], (usize, usize)>,
    /// Each of these is hidden only where it is assigned to its label.
    assigned: Vec<Labelled>,
    /// The value of each is the `user:password@` of a URL.
    logins: Vec<Labelled>,
}

#[derive(Clone, PartialEq)]
struct Labelled {
    label: String,
    value: String,
}

impl Known {
    /// Hides the value everywhere, whatever it looks like.
    pub fn add_key(&mut self, label: &str, value: &str) {
        if value.is_empty() || self.strong.len() >= VALUES || self.strong.iter().any(|it| it.value == value) {
            return;
        }
        for (offset, piece) in pieces(value) {
            self.pieces.entry(piece).or_insert((self.strong.len(), offset));
        }
        self.strong.push(Labelled { label: label.to_owned(), value: value.to_owned() });
    }

    /// Hides the value everywhere, unless it is so short that this would mangle ordinary text.
    pub fn add_credential(&mut self, label: &str, value: &str) {
        if value.len() >= SHORTEST_CREDENTIAL {
            self.add_key(label, value);
        }
    }

    pub fn learn_variable(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if is_credential(name, value) {
            self.add_assigned(name, value);
        } else if Name::new(name).has(&["WEBHOOK", "DSN"]) {
            self.learn_random_words(name, value, is_in_name);
        }
        self.learn_within(name, value);
    }

    pub fn learn_header(&mut self, name: &str, value: &str) {
        match value.split_whitespace().next_back() {
            // The word before it only names the scheme.
            Some(credential) if name.to_ascii_lowercase().ends_with("authorization") => {
                self.add_credential(name, credential);
            }
            _ => self.learn_variable(name, value),
        }
    }

    /// Learns from a file that is meant for secrets, in any format that has lines.
    pub fn learn_file(&mut self, text: &str) {
        let is_a_certificate = text.contains("-----BEGIN") && !text.contains(shapes::PRIVATE_KEY);
        for line in text.lines() {
            let named = line.split_once('=').map(|(name, _)| name.trim().trim_start_matches("export "));
            let named =
                named.filter(|name| !name.is_empty() && name.bytes().all(is_in_name) && !looks_random(name));
            let label = named.unwrap_or(A_SECRET);
            for assignment in assignments(line) {
                let value = &line[assignment.value(line)];
                if assignment.words.makes_a_secret_of(value) {
                    self.add_assigned(assignment.name, value);
                }
            }
            for (name, value) in pairs(line).map(|(name, value)| (name, &line[value])) {
                if Name::new(name).makes_a_secret_of(value) && is_strong(value) {
                    self.add_key(label, value);
                }
            }
            self.learn_within(label, line);
            // This is how `.netrc` and `.pgpass` give a password.
            let after_the_word = line.split_whitespace().skip_while(|word| *word != "password").nth(1);
            let fifth_field = line.splitn(5, ':').nth(4).filter(|_| !line.contains([' ', '=']));
            for password in after_the_word.into_iter().chain(fifth_field).filter(|value| is_strong(value)) {
                self.add_key(label, password);
            }
            let name = Name::new(label);
            if !is_a_certificate && !name.is_public() && !name.has(&["ID", "SHA", "COMMIT", "VERSION"]) {
                let value = line.split_once('=').filter(|_| named.is_some()).map_or(line, |(_, value)| value);
                self.learn_random_words(
                    label,
                    value,
                    if value.contains("://") { is_in_name } else { is_in_word },
                );
            }
        }
    }

    pub(crate) fn strong_values(&self) -> impl Iterator<Item = &str> {
        self.strong.iter().map(|known| known.value.as_str())
    }

    pub(crate) fn has_label(&self, label: &str) -> bool {
        self.strong.iter().chain(&self.assigned).chain(&self.logins).any(|known| known.label == label)
    }

    pub(crate) fn find<'a>(&'a self, text: &str) -> Vec<(Range<usize>, &'a str)> {
        let mut found = Vec::new();
        for Labelled { label, value } in &self.strong {
            found.extend(
                text.match_indices(value.as_str()).map(|(at, _)| (at..at + value.len(), label.as_str())),
            );
        }
        self.find_parts(text, &mut found);
        for assignment in (!self.assigned.is_empty()).then(|| assignments(text)).into_iter().flatten() {
            // The name may follow the dash of a diff.
            let name = assignment.name.trim_start_matches('-');
            for Labelled { label, value } in self.assigned.iter().filter(|known| known.label == name) {
                let rest = text[assignment.start..].strip_prefix(value.as_str());
                if rest.is_some_and(|rest| !rest.bytes().next().is_some_and(is_in_name)) {
                    found.push((assignment.start..assignment.start + value.len(), label.as_str()));
                }
            }
        }
        for login in logins(text) {
            let known = self.logins.iter().find(|known| known.value == text[login.whole.clone()]);
            found.extend(known.map(|known| (login.password, known.label.as_str())));
        }
        found
    }

    /// Finds what is left of a value that was cut, wrapped or escaped on its way.
    fn find_parts<'a>(&'a self, text: &str, found: &mut Vec<(Range<usize>, &'a str)>) {
        if self.pieces.is_empty() {
            return;
        }
        let (bytes, mut covered) = (text.as_bytes(), 0);
        for (at, piece) in pieces(text) {
            let Some(&(index, offset)) = self.pieces.get(&piece).filter(|_| at + PIECE > covered) else {
                continue;
            };
            let Labelled { label, value } = &self.strong[index];
            let (head, tail) = value.as_bytes().split_at(offset);
            let back = bytes[..at].iter().rev().zip(head.iter().rev()).take_while(|(a, b)| a == b).count();
            covered = at + bytes[at..].iter().zip(tail).take_while(|(a, b)| a == b).count();
            found.push((
                text.floor_char_boundary(at - back)..text.ceil_char_boundary(covered),
                label.as_str(),
            ));
        }
    }

    /// Hides the value as a credential of this name, whatever the name says.
    pub fn add_assigned(&mut self, name: &str, value: &str) {
        if is_strong(value) {
            self.add_key(name, value);
        } else {
            add(&mut self.assigned, name, value);
        }
    }

    /// Learns the passwords of URLs and of connection strings, and the tokens, that a longer value holds.
    fn learn_within(&mut self, label: &str, text: &str) {
        for login in logins(text).filter(|login| login.has_user() && !login.password.is_empty()) {
            let password = &text[login.password];
            if is_reference(password) {
                continue;
            }
            add(&mut self.logins, label, &text[login.whole]);
            if is_strong(password) {
                self.add_key(label, password);
                self.add_key(label, &percent_decoded(password));
            }
        }
        for assignment in assignments(text).filter(|assignment| assignment.words.has(&["PASSWORD"])) {
            let value = text[assignment.value(text)].split([';', '&', ' ']).next().unwrap_or_default();
            if assignment.words.makes_a_secret_of(value) {
                self.add_assigned(assignment.name, value);
            }
        }
        shapes::find(text).into_iter().for_each(|(range, _)| self.add_key(label, &text[range]));
    }

    fn learn_random_words(&mut self, label: &str, text: &str, belongs: fn(u8) -> bool) {
        let words = runs(text, belongs).map(|run| &text[run]);
        words
            .filter(|word| word.len() >= 20 && looks_random(word))
            .for_each(|word| self.add_key(label, word));
    }
}

fn add(list: &mut Vec<Labelled>, label: &str, value: &str) {
    let new = Labelled { label: label.to_owned(), value: value.to_owned() };
    if list.len() < VALUES && !list.contains(&new) {
        list.push(new);
    }
}

fn pieces(text: &str) -> impl Iterator<Item = (usize, [u8; PIECE])> {
    let windows = text.as_bytes().windows(PIECE).enumerate();
    let random = windows.filter(|(_, window)| changes(window) >= CHANGES_IN_A_PIECE);
    random.filter_map(|(at, window)| Some((at, window.try_into().ok()?)))
}

/// A program prints a URL's password as it uses it.
fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
