//! The commands beside the operator: `davit probe`, `davit console` and `davit move`.

pub mod console;
mod kubernetes;
pub mod probe;
pub mod signals;
mod text;
pub mod transfer;
