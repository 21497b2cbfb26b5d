//! Asks a person at a terminal for a provider, an address, a key and a model.

use std::io::{self, BufRead, IsTerminal, Read};

use sidekeep_domain::Secret;

use super::offers::{Kind, Offer};
use crate::cli::failure::Failure;
use crate::cli::input::silence::Silence;
use crate::cli::output;
use crate::show::Line;

const LONGEST_LINE: u64 = 8 << 10;
const MODELS_SHOWN: usize = 30;

pub fn provider(offers: &[Offer]) -> Result<String, Failure> {
    let row = |offer: &Offer| {
        let needs = match offer.kind {
            _ if offer.has_key => "has a key",
            Kind::Hosted => "needs a key",
            Kind::Other if offer.url.is_empty() => "any server that speaks OpenAI's chat API",
            Kind::Local | Kind::Other => &offer.url,
        };
        (offer.name.clone(), format!("{:12}{needs}", format!("{} ", offer.name)))
    };
    choose("Provider", offers.iter().map(row).collect(), None)
}

pub fn address(offer: &Offer) -> Result<String, Failure> {
    ask("Address", Some(offer.url.as_str()).filter(|url| !url.is_empty()))
}

/// Gives `None` for an empty line, which leaves the provider with the key that it has.
pub fn key(offer: &Offer, is_promised: bool) -> Result<Option<Secret>, Failure> {
    let line = if io::stdin().is_terminal() {
        let _silence = Silence::begin();
        let otherwise = match offer.kind {
            _ if offer.has_key => " [Enter keeps the one that you have]",
            Kind::Hosted => "",
            Kind::Local | Kind::Other => " [Enter for none]",
        };
        output::ask(&format!("API key, which is not shown{otherwise}: "));
        let line = read_line();
        output::end_question();
        line?
    } else {
        read_line()?
    };
    match line.unwrap_or_default() {
        key if key.is_empty() && is_promised => {
            Err(Failure::usage("there is no key on the first line of stdin"))
        }
        key if key.is_empty() => Ok(None),
        key if key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(Secret::new(key))),
        _ => {
            Err(Failure::usage("that holds a space or another character that no key has; copy the key again"))
        }
    }
}

pub fn model(offer: &Offer, models: &[String]) -> Result<String, Failure> {
    if models.len() > MODELS_SHOWN {
        output::remark(
            Line::default(),
            &format!("These are {MODELS_SHOWN} of {} models. You can type any name.", models.len()),
        );
    }
    let rows = models.iter().take(MODELS_SHOWN).map(|name| (name.clone(), name.clone())).collect();
    choose("Model", rows, offer.default_model.as_deref().or(models.first().map(String::as_str)))
}

/// Each row is a name and how it is shown. The answer is a row's number, or any name.
fn choose(what: &str, rows: Vec<(String, String)>, default: Option<&str>) -> Result<String, Failure> {
    for (number, (_, shown)) in (1..).zip(&rows) {
        output::remark(Line::default(), &format!("{number:3}  {shown}"));
    }
    loop {
        let answer = ask(what, default)?;
        let Ok(number) = answer.parse::<usize>() else { return Ok(answer) };
        if let Some((name, _)) = rows.get(number.wrapping_sub(1)) {
            return Ok(name.clone());
        }
    }
}

fn ask(what: &str, default: Option<&str>) -> Result<String, Failure> {
    loop {
        output::ask(&default.map_or_else(|| format!("{what}: "), |default| format!("{what} [{default}]: ")));
        match (read_line()?, default) {
            (None, _) => {
                output::end_question();
                return Err(Failure::interrupted("Nothing was changed."));
            }
            (Some(line), _) if !line.is_empty() => return Ok(line),
            (Some(_), Some(default)) => return Ok(default.to_owned()),
            (Some(_), None) => {}
        }
    }
}

/// Gives `None` at the end of the input.
fn read_line() -> Result<Option<String>, Failure> {
    let mut line = Vec::new();
    match io::stdin().lock().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
        0 => Ok(None),
        LONGEST_LINE => {
            Err(Failure::usage(format!("a line must be shorter than {} KiB", LONGEST_LINE >> 10)))
        }
        _ => Ok(Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim().to_owned())),
    }
}
