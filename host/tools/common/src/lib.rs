//! What the commands share: kubectl's flags, signals, and text that is safe to print.

pub mod kubernetes;
pub mod signals;
pub mod text;
