//! What a person meets who comes back: the inbox, live output, the review, search and drafts.

mod drafts;
mod glance;
mod inbox;
mod output;
mod points;
mod review;
mod search;
