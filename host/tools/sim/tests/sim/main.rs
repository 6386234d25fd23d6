//! The simulator's promises: the core with plain values, the network part over real sockets.

mod access;
mod bios;
mod boot;
mod captures;
mod machines;
mod manager;
mod network;
mod power;
mod protocol;
mod reads;
mod support;
mod updates;
