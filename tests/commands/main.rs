//! The three commands, against real servers on loopback.

mod console;
mod probe;
mod ssh_server;
mod support;
mod transfer;
