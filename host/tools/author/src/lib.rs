//! What a plugin's author needs: a project, a build, test cases and manifests.

pub mod case;
mod describe;
pub mod incident;
pub mod install;
pub mod policy_check;
pub mod project;
pub mod yaml;

pub use describe::describe;
