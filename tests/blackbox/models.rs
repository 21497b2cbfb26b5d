//! What Sidekeep knows of a model, and how it fits requests to it.

mod knowing;
mod published_types;
mod repairing;
mod shaping;
mod waiting;

use serde_json::{Value, json};

use crate::harness::{Project, Reply};

/// A project with no settings but the address of one built-in provider, which leads to the scripted model.
fn at_provider(name: &str, model: &str) -> Project {
    let project = Project::new();
    use_provider(&project, name, model);
    project
}

fn use_provider(project: &Project, name: &str, model: &str) {
    project.set(&format!("providers.{name}.base_url"), project.model.base_url());
    project.set("model", format!("{name}/{model}"));
}

/// A project whose only set-up is a key and the variable that moves a provider.
fn with_variables(prefix: &str) -> Project {
    let project = Project::new();
    project.write_config("");
    project.set_env(&format!("{prefix}_API_KEY"), "made-up-key");
    project.set_env(&format!("{prefix}_BASE_URL"), project.model.base_url());
    project
}

/// A project on OpenAI's default model, over the Responses API.
fn on_openai() -> Project {
    let project = with_variables("OPENAI");
    project.write_config(
        "[providers.openai]\napi = \"openai-responses\"\n[assist]\nrecap = false\nsuggestion = false",
    );
    project
}

fn listing(entries: Value) -> Reply {
    Reply::http(200, json!({ "data": entries }).to_string())
}

/// A flat picture, as a PNG.
fn picture(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(width, height).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}
