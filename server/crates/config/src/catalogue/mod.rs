//! What is published of hosted models. `scripts/generate-catalogue.py` writes the table, and says where it is from.
//!
//! The table is text in the binary, and only the row that is asked for is parsed, so it costs nothing at launch.

use sidekeep_domain::{ModelFacts, Price};
use sidekeep_protocol::facts::Effort;

const TABLE: &str = include_str!("models.tsv");

/// Under any provider, a model that has the name of one of these is taken to be that one. No local model does.
const MAKERS: [(&str, &str); 3] = [("anthropic", "claude-"), ("openai", "gpt-"), ("gemini", "gemini-")];

pub(crate) struct Row {
    pub facts: ModelFacts,
    pub needs_reasoning_content: bool,
}

/// `provider` is the name of a built-in one, if the model is asked there.
pub(crate) fn find(provider: Option<&str>, model: &str) -> Option<Row> {
    let maker = MAKERS.iter().find(|(_, family)| model.starts_with(family)).map(|(maker, _)| *maker);
    provider.into_iter().chain(maker).find_map(|provider| {
        let start = format!("\n{provider}/{model}\t");
        parse(TABLE[TABLE.find(&start)? + start.len()..].lines().next()?)
    })
}

fn parse(row: &str) -> Option<Row> {
    let [window, output_limit, efforts, traits, prices] =
        row.split('\t').collect::<Vec<_>>().try_into().ok()?;
    let has = |list: &str, word: &str| list.split(',').any(|listed| listed == word);
    let levels = Effort::NAMED.into_iter().filter(|(name, _)| has(efforts, name)).map(|(_, level)| level);
    let facts = ModelFacts {
        context_window: Some(window.parse().ok()?),
        output_limit: Some(output_limit.parse().ok()?),
        efforts: Some(levels.collect()),
        sees_images: Some(has(traits, "images")),
        thinks_adaptively: has(traits, "claude").then(|| has(traits, "adaptive")),
        prices: prices.split(' ').filter(|tier| *tier != "-").map(tier).collect::<Option<_>>()?,
    };
    Some(Row { facts, needs_reasoning_content: has(traits, "reasoning_content") })
}

fn tier(text: &str) -> Option<(u64, Price)> {
    let (above, prices) = text.split_once(':')?;
    let prices: Vec<f64> = prices.split(',').map(|price| price.parse().ok()).collect::<Option<_>>()?;
    let [input, output, cache_read, cache_write] = prices.try_into().ok()?;
    Some((above.parse().ok()?, Price { input, output, cache_read, cache_write }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin;

    #[test]
    fn every_row_can_be_found_and_read() {
        let names: Vec<_> = TABLE
            .lines()
            .filter(|row| !row.starts_with('#'))
            .filter_map(|row| row.split('\t').next())
            .collect();
        assert!(names.len() > 100);
        for name in names {
            let (provider, model) = name.split_once('/').unwrap();
            assert!(builtin::named(provider).is_some(), "{name}");
            assert!(
                find(Some(provider), model).is_some_and(|row| row.facts.context_window > Some(0)),
                "{name}"
            );
        }
    }

    #[test]
    fn each_default_model_reasons_and_is_cheaper_from_the_cache() {
        for preset in &builtin::ALL {
            let facts = find(Some(preset.name), preset.default_model).expect(preset.default_model).facts;
            assert!(!facts.efforts.unwrap().is_empty(), "{}", preset.name);
            assert!(facts.prices[0].1.cache_read < facts.prices[0].1.input, "{}", preset.name);
        }
    }
}
