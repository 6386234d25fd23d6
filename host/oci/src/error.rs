//! Why a push or a pull failed.

use std::error::Error as _;

use oci_client::errors::OciDistributionError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a reference such as registry.example/team/name")]
    Reference(String),
    #[error("the registry login is not a Docker config.json with a usable entry in auths")]
    Login,
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Registry(String),
}

impl From<OciDistributionError> for Error {
    fn from(error: OciDistributionError) -> Self {
        let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        Self::Registry(format!("{:.300}", root.map_or_else(|| error.to_string(), ToString::to_string)))
    }
}
