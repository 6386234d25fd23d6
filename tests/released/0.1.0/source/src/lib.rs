//! Source that was written against the libraries of release 0.1.0, and must go on building.
//!
//! As a component, this crate is that release's `server-hold` on the current SDK. The tests compile the other modules.
#![deny(deprecated)]
#![allow(dead_code, clippy::all)]

#[path = "../../plugins/server-hold/src/lib.rs"]
mod server_hold;

#[cfg(test)]
#[allow(unused, non_snake_case)]
mod api {
    mod davit_contract;
    mod davit_sdk;
    mod davit_sim;
    mod davit_testkit;
    mod metal_api;
    mod metal_machine;
}
#[cfg(test)]
mod exposed;
#[cfg(test)]
mod implementations;
#[cfg(test)]
#[path = "../../plugins/inventory-sync/src/lib.rs"]
mod inventory_sync;
