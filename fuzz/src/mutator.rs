//! Changes lines that end in JSON so that they still parse. Changed bytes alone seldom get past the syntax.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::Target;

pub struct Mutator {
    words: Vec<String>,
}

impl Mutator {
    pub fn new(target: &Target) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let read = |file: &&str| fs::read_to_string(root.join(file)).unwrap_or_else(|_| panic!("no {file}"));
        let text: String = target.vocabulary.iter().map(read).collect();
        let is_word = |word: &&str| word.chars().all(|c| c.is_ascii_alphabetic() || "_.".contains(c));
        let words: BTreeSet<_> = text.split('"').filter(is_word).chain(["é😀\n", "{}", "{"]).collect();
        Self { words: words.into_iter().map(str::to_owned).collect() }
    }

    /// `None` where the input has nothing that it could change.
    pub fn mutate(&self, input: &[u8], seed: u64) -> Option<Vec<u8>> {
        let rng = &mut Rng::with_seed(seed);
        let text = str::from_utf8(input).ok()?;
        // What follows a line, such as the blank that ends an event, moves with it.
        let end = if text.contains("\n\n") { "\n\n" } else { "\n" };
        let mut lines: Vec<_> = text.split_inclusive(end).map(str::to_owned).collect();
        let (one, other) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
        match rng.u8(..8) {
            0 => drop(lines.remove(one)),
            1 => lines.insert(one, lines[other].clone()),
            2 => lines.swap(one, other),
            _ => {
                let (before, mut value) = split(&lines[one])?;
                let mut donor = split(&lines[other]).unwrap_or_default().1;
                let donated = somewhere(&mut donor, rng).take();
                self.change(somewhere(&mut value, rng), donated, rng);
                lines[one] = format!("{before}{value}{end}");
            }
        }
        Some(lines.concat().into_bytes())
    }

    fn change(&self, value: &mut Value, donated: Value, rng: &mut Rng) {
        let mut word = || self.words[rng.usize(..self.words.len())].clone();
        let (name, word) = (word(), word());
        let number = [0, 1, 2, rng.u64(..40), u32::MAX.into(), i64::MAX as u64, u64::MAX][rng.usize(..7)];
        let plain = [json!(null), json!(true), json!(-1), json!([]), json!({})][rng.usize(..5)].take();
        let new = [plain, json!(number), json!(word), donated][rng.usize(..4)].take();
        match (value, rng.u8(..4)) {
            (Value::Object(fields), 0) => fields.retain(|_, _| rng.u8(..4) > 0),
            (Value::Object(fields), 1 | 2) => drop(fields.insert(name, new)),
            (Value::Array(items), 0 | 1) => items.push(new),
            (value @ Value::Number(_), 0..3) => *value = json!(number),
            (value @ Value::String(_), 0 | 1) => *value = json!(word),
            (value, _) => *value = new,
        }
    }
}

fn split(line: &str) -> Option<(&str, Value)> {
    let (before, json) = line.split_at(line.find('{')?);
    Some((before, serde_json::from_str(json).ok()?))
}

/// The value itself or any within it, each as likely as another.
fn somewhere<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let pointer = rng.choice(pointers(value)).unwrap_or_default();
    value.pointer_mut(&pointer).expect("it was found there")
}

fn pointers(value: &Value) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.replace('~', "~0").replace('/', "~1"), value)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    let below = |(step, value)| pointers(value).into_iter().map(move |rest| format!("/{step}{rest}"));
    inner.into_iter().flat_map(below).chain([String::new()]).collect()
}
