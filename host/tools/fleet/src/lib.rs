//! The commands that take a fleet in from a spreadsheet, and list it.

mod cluster;
pub mod import;
pub mod servers;
