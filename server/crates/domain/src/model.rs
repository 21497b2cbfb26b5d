//! A model that can be called, and all that is known of it.
//!
//! The user's settings win over what the server says, and that wins over the catalogue.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sidekeep_protocol::facts::{Api, Effort, Quirk, RequestShape, Usage, WindowSource};

use crate::{ModelSettings, Provider, Secret};

/// Nearly every hosted model has at least this window, and local servers say what theirs is.
const MODEST_WINDOW: u64 = 128_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The provider's own name for it.
    pub name: String,
    pub settings: ModelSettings,
    pub endpoint: Endpoint,
    pub known: Knowledge,
}

/// A provider, with the key that a client's environment holds for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// Its name under `[providers]`.
    pub name: String,
    pub provider: Provider,
    pub key: Option<Secret>,
}

/// What is known of a model apart from the user's settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Knowledge {
    pub catalogue: ModelFacts,
    pub server: ModelFacts,
    pub quirks: Vec<Quirk>,
    /// The effort that makes it reason, where it would not do so unasked.
    pub default_effort: Option<Effort>,
    pub takes_cache_key: bool,
    /// The provider says what each reply cost.
    pub reports_cost: bool,
    /// The server chooses a window of its own, whatever the model's is, so it is always asked.
    pub is_local: bool,
}

/// What one source says of a model. A field is empty where it says nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelFacts {
    pub context_window: Option<u64>,
    pub output_limit: Option<u64>,
    /// The levels that it takes, from the lowest. The list is empty for a model that takes none.
    pub efforts: Option<Vec<Effort>>,
    pub sees_images: Option<bool>,
    pub thinks_adaptively: Option<bool>,
    /// Each price holds for requests of more input tokens than its number. The lowest number comes first.
    pub prices: Vec<(u64, Price)>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub tokens: u64,
    pub source: WindowSource,
}

impl Window {
    /// Whether a server chose a window so small that a person should hear of it, since they can raise it.
    pub fn is_cramped(self) -> bool {
        self.source == WindowSource::Server && self.tokens < 16_000
    }
}

impl Price {
    /// The cost in US dollars.
    pub fn of(&self, usage: Usage) -> f64 {
        let fresh =
            usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(usage.cache_write_tokens);
        let shares = [
            (fresh, self.input),
            (usage.output_tokens, self.output),
            (usage.cached_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
        ];
        shares.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

impl Model {
    /// The name has the form `provider/model`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.endpoint.name, self.name)
    }

    /// A local server drops whatever exceeds its own window, so no setting can make that one larger.
    pub fn window(&self) -> Window {
        let Knowledge { server, catalogue, is_local, .. } = &self.known;
        let fits = |tokens: &u64| !is_local || server.context_window.is_none_or(|real| *tokens <= real);
        let sources = [
            (self.settings.context_window.filter(fits), WindowSource::Settings),
            (server.context_window, WindowSource::Server),
            (catalogue.context_window, WindowSource::Catalogue),
        ];
        let mut said =
            sources.into_iter().filter_map(|(tokens, source)| Some(Window { tokens: tokens?, source }));
        said.next().unwrap_or(Window { tokens: MODEST_WINDOW, source: WindowSource::Guess })
    }

    /// Whether its server may know something that matters, and that no other source says.
    pub fn is_worth_asking_about(&self) -> bool {
        self.known.is_local || self.settings.context_window.or(self.known.catalogue.context_window).is_none()
    }

    /// The price for a request of this many input tokens.
    pub fn price(&self, input_tokens: u64) -> Option<Price> {
        let in_tier = |facts: &ModelFacts| {
            let tier = facts.prices.iter().rfind(|(above, _)| *above == 0 || input_tokens > *above);
            tier.map(|(_, price)| *price)
        };
        let listed = in_tier(&self.known.server).or_else(|| in_tier(&self.known.catalogue));
        // Anthropic charges twice the price of input to keep it for an hour.
        let keeps_for_an_hour =
            self.settings.parameters.get("cache_control").is_some_and(|cache| cache["ttl"] == "1h");
        let adjusted = |price: Price| match keeps_for_an_hour {
            true => Price { cache_write: 2.0 * price.input, ..price },
            false => price,
        };
        self.settings.price.or(listed.map(adjusted))
    }

    /// Adds the cost, if it can be known. What the provider charged wins over any price but the user's.
    pub fn priced(&self, usage: Usage) -> Usage {
        let charged = usage.cost.filter(|_| self.known.reports_cost && self.settings.price.is_none());
        let cost = charged.or_else(|| self.price(usage.input_tokens).map(|price| price.of(usage)));
        Usage { cost, ..usage }
    }

    /// OpenAI's models have been trained on patches since GPT-4.1, whoever serves them.
    pub fn is_trained_on_patches(&self) -> bool {
        self.gpt_version().is_some_and(|version| version >= 4.1) || self.name.contains("gpt-oss")
    }

    /// Reads the 5.4 in a name such as `openai/gpt-5.4-mini`. Azure writes GPT-3.5 as `gpt-35`.
    fn gpt_version(&self) -> Option<f32> {
        let name = self.name.rsplit('/').next()?.strip_prefix("gpt-")?;
        name.split('-').next().filter(|version| *version != "35")?.parse().ok()
    }

    /// The levels of effort that it takes, if anyone has said.
    pub fn efforts(&self) -> Option<Vec<Effort>> {
        self.fact(|facts| facts.efforts.clone())
    }

    /// The effort that is sent where nobody has chosen one.
    pub fn default_effort(&self) -> Option<Effort> {
        let parameters = &self.settings.parameters;
        let is_only_about_summaries =
            |fields: &Map<String, Value>| fields.keys().all(|name| name == "summary");
        let has_own = parameters.contains_key("reasoning_effort")
            || parameters
                .get("reasoning")
                .is_some_and(|own| !own.as_object().is_some_and(is_only_about_summaries));
        self.known.default_effort.filter(|_| !has_own && !self.has_parameters_against_reasoning())
    }

    /// Providers refuse these in a request that asks for reasoning, so a user who sets one gets none unasked.
    fn has_parameters_against_reasoning(&self) -> bool {
        ["temperature", "top_p", "top_k", "tool_choice"]
            .iter()
            .any(|name| self.settings.parameters.contains_key(*name))
    }

    /// The shape has no cache key yet, since that is the session's.
    pub fn shape(&self) -> RequestShape {
        let mut shape =
            RequestShape { quirks: self.known.quirks.iter().copied().collect(), ..Default::default() };
        if self.fact(|facts| facts.sees_images) == Some(false) {
            shape.quirks.insert(Quirk::NoImages);
        }
        match self.endpoint.provider.api {
            Api::Anthropic => {
                shape.output_limit = self.fact(|facts| facts.output_limit);
                shape.quirks.insert(Quirk::PlainPropertyNames);
                // Only what is said of Claude has this fact. Servers that imitate the API may refuse the fields.
                if let Some(is_adaptive) = self.fact(|facts| facts.thinks_adaptively) {
                    shape.quirks.insert(Quirk::EagerToolInput);
                    let thinks = is_adaptive && !self.has_parameters_against_reasoning();
                    shape.quirks.extend(thinks.then_some(Quirk::AdaptiveThinking));
                }
            }
            Api::OpenAiChat => shape.quirks.extend([Quirk::OwnReasoningOnly]),
            Api::OpenAiResponses => shape
                .quirks
                .extend(self.gpt_version().filter(|version| *version >= 5.0).map(|_| Quirk::TextTools)),
        }
        shape
    }

    fn fact<T>(&self, of: impl Fn(&ModelFacts) -> Option<T>) -> Option<T> {
        of(&self.known.server).or_else(|| of(&self.known.catalogue))
    }
}

/// The level nearest to `wanted` among those that a model takes. Of two as near, the higher is chosen.
pub fn nearest_effort(wanted: Effort, levels: &[Effort]) -> Option<Effort> {
    levels.iter().rev().copied().min_by_key(|level| (*level as u8).abs_diff(wanted as u8))
}
