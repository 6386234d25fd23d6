//! What a plugin's author needs: a project, a build, test cases and manifests.

pub mod case;
mod describe;
pub mod install;
pub mod project;

pub use describe::describe;
