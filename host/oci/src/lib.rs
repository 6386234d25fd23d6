//! The client of OCI registries. It pushes and pulls plugins, finds their signatures, and downloads what the blob store
//! asks for.

mod credential_helper;
mod error;
mod files;
mod login;
mod manifest;
mod reader;
mod registries;
mod repository;
mod signatures;

pub use error::Error;
pub use registries::OciRegistries;
pub use repository::{Pinned, Repository};
