//! The commands beside the operator: `davit probe`, `davit console` and `davit move`.

pub mod console;
pub mod kubernetes;
pub mod probe;
pub mod signals;
pub mod text;
pub mod transfer;
