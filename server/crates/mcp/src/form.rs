//! One field of a server's form: how it is asked for, and what an answer makes of it.

use serde_json::{Number, Value};

pub struct Field<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub is_required: bool,
}

impl<'a> Field<'a> {
    pub fn all_in(form: &'a Value) -> Vec<Self> {
        let is_required =
            |name: &str| form["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let properties = form["properties"].as_object().into_iter().flatten();
        properties.map(|(name, schema)| Self { name, schema, is_required: is_required(name) }).collect()
    }

    pub fn label(&self) -> &str {
        self.schema["title"].as_str().unwrap_or(self.name)
    }

    pub fn default(&self) -> Option<&Value> {
        Some(&self.schema["default"]).filter(|value| !value.is_null())
    }

    pub fn takes_several(&self) -> bool {
        self.schema["type"] == "array"
    }

    /// The values that it is limited to, with their labels.
    pub fn choices(&self) -> Vec<(String, Value)> {
        if self.schema["type"] == "boolean" {
            return vec![("Yes".to_owned(), true.into()), ("No".to_owned(), false.into())];
        }
        let schema = if self.takes_several() { &self.schema["items"] } else { self.schema };
        let labelled = |value: &Value, label: &Value| {
            (shown(if label.is_string() { label } else { value }), value.clone())
        };
        let plain = schema["enum"].as_array().into_iter().flatten().enumerate();
        let titled =
            ["oneOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
        plain
            .map(|(index, value)| labelled(value, &schema["enumNames"][index]))
            .chain(titled.map(|choice| labelled(&choice["const"], &choice["title"])))
            .collect()
    }

    /// Reads what a person typed. The error tells them what is wanted instead.
    pub fn read(&self, text: &str) -> Result<Value, String> {
        let (text, choices) = (text.trim(), self.choices());
        let chosen = |word: &str| {
            let is_meant = |(label, value): &&(String, Value)| {
                [label, &shown(value)].iter().any(|name| name.eq_ignore_ascii_case(word.trim()))
            };
            let choice = choices.iter().find(is_meant).map(|(_, value)| value.clone());
            choice.ok_or_else(|| format!("{:?} is not among the choices.", word.trim()))
        };
        match self.schema["type"].as_str() {
            Some("array") => {
                let values = text.split(',').map(chosen).collect::<Result<Vec<_>, _>>()?;
                self.check_bounds(values.len() as f64, ["minItems", "maxItems"], "The number of choices")?;
                Ok(values.into())
            }
            _ if !choices.is_empty() => chosen(text),
            Some(kind @ ("integer" | "number")) => {
                let number =
                    text.parse::<Number>().ok().filter(|number| kind == "number" || !number.is_f64());
                let wanted = if kind == "number" { "a number, such as 2.5" } else { "a whole number" };
                let number = number.ok_or_else(|| format!("The answer must be {wanted}."))?;
                self.check_bounds(number.as_f64().unwrap_or_default(), ["minimum", "maximum"], "The number")?;
                Ok(number.into())
            }
            _ => {
                self.check_bounds(
                    text.chars().count() as f64,
                    ["minLength", "maxLength"],
                    "The number of characters",
                )?;
                Ok(text.into())
            }
        }
    }

    fn check_bounds(&self, amount: f64, keywords: [&str; 2], what: &str) -> Result<(), String> {
        match keywords.map(|keyword| self.schema[keyword].as_f64()) {
            [Some(least), _] if amount < least => Err(format!("{what} must be at least {least}.")),
            [_, Some(most)] if amount > most => Err(format!("{what} must be at most {most}.")),
            _ => Ok(()),
        }
    }
}

pub fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
