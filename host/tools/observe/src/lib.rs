//! Shows what the operator does and why: `davit explain`, `davit status` and `davit ui`.
//!
//! All three talk only to the API server, with the caller's own rights.

pub mod explain;
mod fight;
mod inquiry;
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

/// Joins the lines and escapes each, so that its text can neither forge another line nor control the terminal.
fn printable_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| davit_common::text::printable(line.trim_end()) + "\n").collect()
}
