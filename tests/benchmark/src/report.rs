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
        println!("| {what} | {value:.1} {unit} | |");
    }

    pub fn at_most(&mut self, what: &str, value: f64, unit: &str, target: f64) {
        let verdict = if value <= target { "" } else { ": **missed**" };
        self.misses += usize::from(value > target);
        println!("| {what} | {value:.1} {unit} | at most {target:.1} {unit}{verdict} |");
    }

    pub fn misses(&self) -> usize {
        self.misses
    }
}

pub fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
