//! What people expect of an agent in daily work.

mod cost;
mod images;
mod instructions;
mod notify;
mod planning;
