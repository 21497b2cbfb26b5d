//! The bounds on paths, files and diffs. Sizes are in bytes.

pub const PATH: usize = 4096;
/// A file that can be changed, before and after. `read` hashes one up to this size.
pub const FILE: usize = 16 << 20;
pub const DIFF: usize = 64 << 10;
/// Lines from the first change to the last, old and new together, that are still compared.
pub const DIFF_LINES: usize = 200_000;
/// The lines of a text that is merged or reviewed. Each takes some hundred bytes meanwhile, however short it is.
pub const MERGED_LINES: usize = 250_000;
