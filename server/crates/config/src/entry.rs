//! A key and its value in a TOML file, read as a type, with errors that say where it stands.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;
use serde_json::{Map, Number, Value};
use sidekeep_protocol::Refusal;
use toml::de::{DeInteger, DeTable, DeValue};

use crate::invalid;
use crate::source::Source;
use crate::wording::{quoted, suggestion};

/// A longer duration could overflow a clock.
const LONGEST_DURATION: Duration = Duration::from_hours(24 * 3650);

pub(crate) struct Document<'a> {
    source: &'a Source,
    value: DeValue<'a>,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(source: &'a Source) -> Result<Self, Refusal> {
        match DeTable::parse(&source.text) {
            Ok(table) => Ok(Self { source, value: DeValue::Table(table.into_inner()) }),
            Err(error) => Err(syntax_error(source, &error)),
        }
    }

    pub(crate) fn root(&self) -> Entry<'_> {
        Entry { source: self.source, key: "", path: String::new(), offset: 0, value: &self.value }
    }
}

/// It names the line's key and never shows its value, which could be an API key.
fn syntax_error(source: &Source, error: &toml::de::Error) -> Refusal {
    let Some(span) = error.span() else {
        return invalid(format!("{}: not valid TOML: {}", source.path.display(), error.message()));
    };
    let start = source.text.get(..span.start).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
    let line = source.text[start..].lines().next().unwrap_or_default().trim_ascii();
    let key = if line.starts_with('[') { Some(line) } else { line.split_once('=').map(|(key, _)| key) };
    let at = key.map(|key| format!(" at {}", quoted(key.trim()))).unwrap_or_default();
    let hint = paste_hint(line);
    invalid(format!("{}: not valid TOML{at}: {}{hint}", source.place(span.start), error.message()))
}

/// Gives a hint if the line holds something that pasting from a web page or a chat leaves behind.
fn paste_hint(line: &str) -> &'static str {
    if line.contains(['“', '”', '‘', '’']) {
        " (use straight quotes)"
    } else if line.contains('\u{a0}') {
        " (replace the no-break space with a plain one)"
    } else if line.starts_with("```") {
        " (remove the Markdown fence)"
    } else {
        ""
    }
}

pub(crate) struct Entry<'a> {
    source: &'a Source,
    pub key: &'a str,
    /// The dotted keys from the top of the file.
    path: String,
    offset: usize,
    value: &'a DeValue<'a>,
}

/// A table that holds only known keys.
pub(crate) struct Table<'a> {
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Table<'a> {
    pub(crate) fn get(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub(crate) fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Entry<'a>) -> Result<T, Refusal>,
    ) -> Result<Option<T>, Refusal> {
        self.get(key).map(read).transpose()
    }

    /// Leaves `setting` as it is if the key is absent.
    pub(crate) fn set<T>(
        &self,
        key: &str,
        setting: &mut T,
        read: impl FnOnce(&Entry<'a>) -> Result<T, Refusal>,
    ) -> Result<(), Refusal> {
        if let Some(entry) = self.get(key) {
            *setting = read(entry)?;
        }
        Ok(())
    }
}

impl<'a> Entry<'a> {
    /// Writes a message in the form `file:line: key remark`.
    pub(crate) fn remark(&self, remark: impl AsRef<str>) -> String {
        format!("{}: {} {}", self.source.place(self.offset), self.path, remark.as_ref())
    }

    pub(crate) fn error(&self, problem: impl AsRef<str>) -> Refusal {
        invalid(self.remark(problem))
    }

    fn wrong_type(&self, expected: &str) -> Refusal {
        let found = self.value.type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.error(format!("must be {expected}, not {article} {found}"))
    }

    /// Gives the entries of a table whose keys the user chooses, in the file's order.
    pub(crate) fn entries(&self) -> Result<Vec<Self>, Refusal> {
        let table = self.value.as_table().ok_or_else(|| self.wrong_type("a table"))?;
        let mut entries: Vec<_> = table
            .iter()
            .map(|(key, value)| Self {
                source: self.source,
                key: key.get_ref(),
                path: self.path_to(key.get_ref()),
                offset: key.span().start,
                value: value.get_ref(),
            })
            .collect();
        entries.sort_by_key(|entry| entry.offset);
        Ok(entries)
    }

    fn path_to(&self, key: &str) -> String {
        let bare = (1..=80).contains(&key.len())
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let key = if bare { key.to_owned() } else { quoted(key) };
        if self.path.is_empty() { key } else { format!("{}.{key}", self.path) }
    }

    pub(crate) fn table(&self, known: &[&str]) -> Result<Table<'a>, Refusal> {
        let entries = self.entries()?;
        match entries.iter().find(|entry| !known.contains(&entry.key)) {
            Some(unknown_entry) => Err(self.unknown_key(unknown_entry, known)),
            None => Ok(Table { entries }),
        }
    }

    fn unknown_key(&self, unknown_entry: &Self, known: &[&str]) -> Refusal {
        let is_table = unknown_entry.value.is_table();
        let hint = if !is_table && matches!(unknown_entry.key, "model" | "small_model") {
            "it belongs at the top of the file, above every [section]".to_owned()
        } else if is_table && unknown_entry.key.starts_with(|first: char| first.is_ascii_digit()) {
            format!(
                "a name with a dot needs quotes, as in {}",
                quoted(&[self.key, unknown_entry.key].join("."))
            )
        } else {
            suggestion(unknown_entry.key, known)
        };
        let within = if self.path.is_empty() { String::new() } else { format!(" in [{}]", self.path) };
        let place = self.source.place(unknown_entry.offset);
        invalid(format!("{place}: unknown key {}{within} ({hint})", quoted(unknown_entry.key)))
    }

    pub(crate) fn strings(&self) -> Result<Vec<String>, Refusal> {
        self.list(|item| item.string().map(str::to_owned))
    }

    pub(crate) fn list<T>(&self, read: impl Fn(&Self) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
        let items = self.value.as_array().ok_or_else(|| self.wrong_type("a list in [brackets]"))?;
        let items = items.iter().enumerate().map(|(index, item)| Self {
            path: format!("{}[{index}]", self.path),
            offset: item.span().start,
            value: item.get_ref(),
            ..*self
        });
        items.map(|item| read(&item)).collect()
    }

    pub(crate) fn string(&self) -> Result<&'a str, Refusal> {
        self.value.as_str().ok_or_else(|| self.wrong_type("a string in quotes"))
    }

    pub(crate) fn boolean(&self) -> Result<bool, Refusal> {
        self.value.as_bool().ok_or_else(|| self.wrong_type("true or false"))
    }

    pub(crate) fn number(&self, range: RangeInclusive<u32>) -> Result<u32, Refusal> {
        let integer = self.value.as_integer().ok_or_else(|| self.wrong_type("a whole number"))?;
        let number = to_i64(integer).and_then(|number| u32::try_from(number).ok());
        let out_of_range = || self.error(format!("must be from {} to {}", range.start(), range.end()));
        number.filter(|number| range.contains(number)).ok_or_else(out_of_range)
    }

    pub(crate) fn count(&self) -> Result<u32, Refusal> {
        self.number(1..=u32::MAX)
    }

    pub(crate) fn duration(&self) -> Result<Duration, Refusal> {
        const EXPECTED: &str = r#"a duration such as "90s", "10m" or "2h""#;
        let text = self.value.as_str().ok_or_else(|| self.wrong_type(EXPECTED))?;
        match humantime::parse_duration(text) {
            Ok(duration) if duration <= LONGEST_DURATION => Ok(duration),
            Ok(_) | Err(humantime::DurationError::NumberOverflow) => {
                Err(self.error("must be under ten years"))
            }
            Err(_) => Err(self.error(format!("must be {EXPECTED}, not {}", quoted(text)))),
        }
    }

    pub(crate) fn dollars(&self) -> Result<f64, Refusal> {
        let dollars = self.json()?.as_f64().filter(|dollars| (0.0..=1e6).contains(dollars));
        dollars.ok_or_else(|| self.error("must be a number of US dollars, such as 2.5"))
    }

    /// Reads a size, and gives it in bytes.
    pub(crate) fn size(&self) -> Result<u64, Refusal> {
        const EXPECTED: &str = r#"a size such as "500 MB" or "1 GiB""#;
        let text = self.value.as_str().ok_or_else(|| self.wrong_type(EXPECTED))?;
        let size = text.parse::<ByteSize>().map(|size| size.as_u64());
        size.map_err(|_| self.error(format!("must be {EXPECTED}, not {}", quoted(text))))
    }

    pub(crate) fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Refusal> {
        let text = self.string()?;
        choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.error(format!("cannot be {} ({})", quoted(text), suggestion(text, &names)))
        })
    }

    pub(crate) fn json_object(&self) -> Result<Map<String, Value>, Refusal> {
        self.entries()?.iter().map(|entry| Ok((entry.key.to_owned(), entry.json()?))).collect()
    }

    fn json(&self) -> Result<Value, Refusal> {
        let number = |number: Option<Number>| {
            number.map(Value::Number).ok_or_else(|| self.error("is not a number that JSON can hold"))
        };
        match self.value {
            DeValue::String(text) => Ok(text.as_ref().into()),
            DeValue::Integer(integer) => number(to_i64(integer).map(Number::from)),
            DeValue::Float(float) => number(float.as_str().parse().ok().and_then(Number::from_f64)),
            DeValue::Boolean(boolean) => Ok((*boolean).into()),
            DeValue::Datetime(datetime) => Ok(datetime.to_string().into()),
            DeValue::Array(_) => self.list(Self::json).map(Value::Array),
            DeValue::Table(_) => self.json_object().map(Value::Object),
        }
    }
}

fn to_i64(integer: &DeInteger) -> Option<i64> {
    i64::from_str_radix(integer.as_str(), integer.radix()).ok()
}
