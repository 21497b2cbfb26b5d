//! Prints each figure as a row of a Markdown table, and counts the targets that were missed.

use std::time::Duration;

pub const MIB: f64 = (1 << 20) as f64;

pub struct Report {
    misses: usize,
}

impl Report {
    pub fn start() -> Self {
        println!("| Measurement | Result | Target |\n|---|---|---|");
        Self { misses: 0 }
    }

    pub fn figure(&self, what: &str, value: f64, unit: &str) {
        println!("| {what} | {} | |", amount(value, unit));
    }

    pub fn at_most(&mut self, what: &str, value: f64, unit: &str, target: f64) {
        self.judge(what, &amount(value, unit), &format!("at most {}", amount(target, unit)), value <= target);
    }

    pub fn at_most_a_share(&mut self, what: &str, value: f64, unit: &str, best_peer: f64, times: u8) {
        let target = best_peer / f64::from(times);
        let wording = format!("at most {}, 1/{times} of the best peer", amount(target, unit));
        self.judge(what, &amount(value, unit), &wording, value <= target);
    }

    pub fn none(&mut self, what: &str, count: u64) {
        self.judge(what, &count.to_string(), "none", count == 0);
    }

    /// Its target depends on a program that was not measured.
    pub fn unjudged(&self, what: &str, value: f64, unit: &str) {
        println!("| {what} | {} | not judged |", amount(value, unit));
    }

    pub fn absent(&self, what: &str) {
        println!("| {what} | not installed | |");
    }

    pub fn misses(&self) -> usize {
        self.misses
    }

    fn judge(&mut self, what: &str, result: &str, target: &str, is_met: bool) {
        self.misses += usize::from(!is_met);
        println!("| {what} | {result} | {target}{} |", if is_met { "" } else { ": **missed**" });
    }
}

fn amount(value: f64, unit: &str) -> String {
    let decimals = if value < 5.0 { 2 } else { 1 };
    format!("{value:.decimals$} {unit}")
}

/// With commas between the thousands.
pub fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

pub fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub fn mean_ms(times: &[Duration]) -> f64 {
    ms(times.iter().sum()) / times.len() as f64
}

pub fn median_ms(times: Vec<Duration>) -> f64 {
    percentile_ms(times, 50)
}

/// By nearest rank.
pub fn percentile_ms(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort();
    ms(times[(times.len() * percent).div_ceil(100) - 1])
}
