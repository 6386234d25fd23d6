//! Tests of the `console`, `probe` and `move` commands, against real servers on loopback.

mod console;
mod probe;
mod support;
mod transfer;
