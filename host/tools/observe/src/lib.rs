//! Shows what the operator does and why: `davit explain`, `davit status` and `davit ui`.
//!
//! All three talk only to the API server, with the caller's own rights.

mod events;
pub mod explain;
mod facts;
mod fight;
mod fleet;
mod inquiry;
mod kinds;
mod overview;
mod page;
mod problem;
pub mod pulse;
mod row;
pub mod status;
mod timeline;
pub mod ui;
mod words;

use davit_common::text::{Output, printable_lines};
