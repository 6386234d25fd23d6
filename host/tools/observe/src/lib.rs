//! Shows what the operator does and why: `davit explain`, `davit status` and `davit ui`.
//!
//! All three talk only to the API server, with the caller's own rights.

pub mod explain;
mod fight;
mod inquire;
mod kinds;
mod overview;
mod row;
pub mod status;
pub mod ui;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

/// Each is made unable to forge another, or to steer the terminal.
fn lines_of(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| davit_common::text::printable(line.trim_end()) + "\n").collect()
}
