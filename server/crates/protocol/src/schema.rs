//! Derives `protocol.schema.json` from the types. It is compiled only for tests, so the binary carries
//! none of it. A type that crosses the wire needs `#[cfg_attr(test, derive(schemars::JsonSchema))]`.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::{facts, methods, notifications};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../protocol.schema.json");

pub(crate) struct Catalog {
    /// What the service reads may leave out any `Option`.
    read: SchemaGenerator,
    written: SchemaGenerator,
    methods: Map<String, Value>,
    notifications: Map<String, Value>,
    payloads: Map<String, Value>,
}

impl Catalog {
    pub(crate) fn method<Params: JsonSchema, Result: JsonSchema>(&mut self, name: &str) {
        let mut parts = Map::new();
        parts.insert("params".to_owned(), self.read.subschema_for::<Params>().into());
        parts.insert("result".to_owned(), self.written.subschema_for::<Result>().into());
        self.methods.insert(name.to_owned(), table(parts));
    }

    pub(crate) fn notification<Params: JsonSchema>(&mut self, name: &str) {
        self.notifications.insert(name.to_owned(), self.written.subschema_for::<Params>().into());
    }

    pub(crate) fn payload<Payload: JsonSchema>(&mut self, event_type: &str) {
        self.payloads.insert(event_type.to_owned(), self.written.subschema_for::<Payload>().into());
    }
}

fn table(rows: Map<String, Value>) -> Value {
    json!({ "type": "object", "required": rows.keys().collect::<Vec<_>>(), "properties": rows })
}

fn schema() -> Value {
    let mut catalog = Catalog {
        read: SchemaSettings::draft07().for_deserialize().into_generator(),
        written: SchemaSettings::draft07().for_serialize().into_generator(),
        methods: Map::new(),
        notifications: Map::new(),
        payloads: Map::new(),
    };
    methods::describe(&mut catalog);
    notifications::describe(&mut catalog);
    facts::describe(&mut catalog);

    // Each side numbers its namesakes by itself, so a name must not mean two types.
    let mut definitions = catalog.written.take_definitions(true);
    for (name, read) in catalog.read.take_definitions(true) {
        let written = definitions.entry(&name).or_insert_with(|| read.clone());
        assert_eq!(fields(written), fields(&read), "two types are called {name}: rename one");
    }
    definitions.sort_keys();

    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Protocol",
        "description": "This release's messages, as protocol.md explains them. On the wire, the names of \
            methods and notifications begin with `sidekeep/`. Later releases add fields and values.",
        "type": "object",
        "required": ["methods", "notifications", "payloads"],
        "properties": {
            "methods": table(catalog.methods),
            "notifications": table(catalog.notifications),
            "payloads": table(catalog.payloads),
        },
        "definitions": definitions,
    })
}

fn fields(definition: &Value) -> Vec<&String> {
    definition["properties"].as_object().into_iter().flat_map(Map::keys).collect()
}

#[test]
fn the_published_schema_is_what_the_types_give() {
    let derived = format!("{:#}\n", schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(PATH, &derived).unwrap();
    }
    let published = std::fs::read_to_string(PATH).unwrap();
    assert!(published == derived, "protocol.schema.json is out of date: run scripts/generate-protocol");
}
