//! Slash commands that choose how the next prompts are answered. They need no session yet.

use std::path::{Path, PathBuf};

use sidekeep_protocol::facts::{Delivery, Mode};
use sidekeep_protocol::methods::{Models, SetMode, SetModel};

use super::chat::Chat;
use crate::cli::arguments::efforts;
use crate::cli::failure::Failure;
use crate::cli::input::image;
use crate::cli::models;
use crate::show::{Line, gist, style, words};

/// A router lists hundreds.
const MODELS_SHOWN: usize = 40;

pub const NAMES: &[&str] = &["/model", "/models", "/effort", "/plan", "/image"];

impl Chat<'_> {
    /// `name` is one of `NAMES`.
    pub(super) async fn choose(&mut self, name: &str, rest: &str, delivery: Delivery) {
        let done = match name {
            "/model" => self.choose_model(rest).await,
            "/models" => self.list_models(rest).await,
            "/effort" => self.choose_effort(rest).await,
            "/plan" => self.plan(rest, delivery).await,
            _ => self.add_image(rest),
        };
        if let Err(failure) = done {
            self.fail(failure);
        }
        self.transcript.screen.touch();
    }

    /// Before there is a session, the first prompt finds out whether the model exists.
    async fn choose_model(&mut self, model: &str) -> Result<(), Failure> {
        let said = match self.session.clone() {
            _ if model.is_empty() => match self.model.as_ref().or(self
                .transcript
                .state
                .as_ref()
                .and_then(|state| state.model.as_ref()))
            {
                Some(model) => format!("The model is {model}. /model PROVIDER/MODEL changes it."),
                None => "The model is that of your settings. /model PROVIDER/MODEL changes it.".to_owned(),
            },
            None => format!("Your first prompt will go to {}", self.model.insert(model.to_owned())),
            Some(session_id) => {
                self.change(&SetModel { session_id, model: Some(model.to_owned()), effort: None }).await?;
                self.model = None;
                return Ok(());
            }
        };
        self.transcript.note(style::DIM, "✎", &said);
        Ok(())
    }

    async fn list_models(&mut self, part: &str) -> Result<(), Failure> {
        self.client.connect().await?;
        let list = self.client.call(&Models {}).await?;
        let current = self
            .model
            .clone()
            .or(self.transcript.state.as_ref().and_then(|state| state.model.clone()))
            .or(list.default);
        let part = part.to_lowercase();
        let found: Vec<_> = list.models.iter().filter(|model| model.to_lowercase().contains(&part)).collect();
        let heading = format!("{}. /model PROVIDER/MODEL chooses one.", words::count(found.len(), "model"));
        self.transcript.note(style::DIM, "✎", &heading);
        for model in found.iter().take(MODELS_SHOWN) {
            let row = models::row(model, current.as_deref(), "in use");
            self.transcript.screen.print(&Line::of(style::PLAIN, "  ").then(row));
        }
        if found.len() > MODELS_SHOWN {
            self.transcript
                .hint(&format!("… {} more; /models TEXT narrows them.", found.len() - MODELS_SHOWN));
        }
        list.warnings.iter().for_each(|warning| self.transcript.note(style::WARNING, "!", warning));
        Ok(())
    }

    async fn choose_effort(&mut self, effort: &str) -> Result<(), Failure> {
        let usage = format!("/effort takes one of {}.", efforts().join(", "));
        if effort.is_empty() {
            let current = self
                .transcript
                .state
                .as_ref()
                .and_then(|state| state.effort)
                .map_or("that of your settings".to_owned(), gist::name);
            self.transcript.note(style::DIM, "✎", &format!("The effort is {current}. {usage}"));
            return Ok(());
        }
        if !efforts().contains(&effort) {
            return Err(Failure::usage(usage));
        }
        let session_id = self.session_for_prompt().await?;
        self.change(&SetModel { session_id, model: None, effort: Some(effort.to_owned()) }).await
    }

    /// A task is sent only once plan mode is certain.
    async fn plan(&mut self, rest: &str, delivery: Delivery) -> Result<(), Failure> {
        let (mode, task) =
            match (rest, self.transcript.state.as_ref().map_or(Mode::Normal, |state| state.mode)) {
                ("off", _) | ("", Mode::Plan) => (Mode::Normal, None),
                ("on" | "", _) => (Mode::Plan, None),
                (task, _) => (Mode::Plan, Some(task)),
            };
        let chosen = async {
            let session_id = self.session_for_prompt().await?;
            self.change(&SetMode { session_id, mode }).await
        };
        match (chosen.await, task) {
            (Ok(()), Some(task)) => self.prompt(task.to_owned(), delivery).await,
            (Ok(()), None) => {}
            (Err(failure), task) => {
                self.returned = task.map(|task| format!("/plan {task}"));
                return Err(failure);
            }
        }
        Ok(())
    }

    fn add_image(&mut self, typed: &str) -> Result<(), Failure> {
        let said = if !typed.is_empty() {
            self.images.push(image::attachment(self.workspace, &path_in(typed))?);
            format!(
                "Your next prompt takes {}. /image alone drops them.",
                words::count(self.images.len(), "image")
            )
        } else if self.images.is_empty() {
            return Err(Failure::usage("/image takes the path of a picture."));
        } else {
            format!("Dropped {}.", words::count(std::mem::take(&mut self.images).len(), "image"))
        };
        self.transcript.note(style::DIM, "+", &said);
        Ok(())
    }
}

/// A terminal quotes or escapes the path of a file that is dropped on it.
fn path_in(typed: &str) -> PathBuf {
    if Path::new(typed).exists() {
        return typed.into();
    }
    let quoted = ['\'', '"'].iter().find_map(|quote| typed.strip_prefix(*quote)?.strip_suffix(*quote));
    let path = quoted.map_or_else(|| typed.replace("\\ ", " "), str::to_owned);
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}
