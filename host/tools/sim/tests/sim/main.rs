//! Tests of the simulator: `Service` with simulated time, and `Simulator` over real sockets.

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
