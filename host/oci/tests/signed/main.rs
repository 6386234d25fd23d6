//! Pushes, signs and pulls plugins with the real `cosign` and a real registry, both on loopback.

mod cosign;
mod files;
mod front;
mod images;
mod logins;
mod references;
mod registry;
