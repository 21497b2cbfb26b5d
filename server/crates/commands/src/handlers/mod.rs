//! One `async` function for each row of the table.

pub mod help;
pub mod history;
pub mod inbox;
pub mod points;
pub mod ports;
pub mod prompts;
pub mod revert;
pub mod revert_report;
pub mod review;
pub mod search;
pub mod sessions;
pub mod settings;
pub mod subsessions;
pub mod trust;
pub mod turns;
pub mod usage;
