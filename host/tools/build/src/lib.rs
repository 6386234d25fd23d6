//! Builds a plugin's sources into a component.

#[cfg(feature = "languages")]
mod contract;
#[cfg(feature = "languages")]
pub mod go;
#[cfg(feature = "languages")]
pub mod javascript;
#[cfg(feature = "languages")]
pub mod python;
mod remap;
pub mod rust;
mod tool;

pub use rust::embed;
pub use tool::BuildFailed;
