//! Tests of the `console`, `probe` and `move` commands, against real servers on loopback.

mod console;
mod probe;
mod ssh_server;
mod support;
mod transfer;
