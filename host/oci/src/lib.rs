//! Pushes plugins to OCI registries, and pulls them by the digest of the component itself.

mod error;
mod login;
mod repository;

pub use error::Error;
pub use repository::Repository;
