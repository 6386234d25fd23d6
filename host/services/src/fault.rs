//! The two ways in which a plugin's request can fail: with an error that it handles, or a fault that stops it.

use std::time::Duration;

use davit_contract::Error;

/// The most bytes that a plugin can hand to the host at once.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// Why the host stopped a call. Each message completes "the plugin was stopped: …".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it used more than {0:?} of CPU time in one call")]
    Cpu(Duration),
    #[error("it was still making requests after {0:?}")]
    Deadline(Duration),
    #[error("it asked for more than {} MiB of memory in one call", .0 >> 20)]
    Memory(usize),
    #[error("its calls together asked for more than {} MiB of memory", .0 >> 20)]
    TotalMemory(usize),
    #[error("it made more than {limit} {what} in one call")]
    TooMany { what: &'static str, limit: u32 },
    #[error("it handed the host more than {} MiB at once", MAX_MESSAGE_BYTES >> 20)]
    TooMuchAtOnce,
    #[error("it overstepped its grant: {0}")]
    Overstep(String),
    #[error("it broke the contract: {0}")]
    Contract(String),
    #[error("it crashed: {0}")]
    Crash(String),
    /// A dry run ends a call at an effect whose reply it cannot predict. The plugin has done nothing wrong.
    #[error("this is a dry run")]
    DryRun,
}

/// Why a plugin's request to the host has no result.
#[derive(Debug)]
pub enum Failure {
    /// The plugin receives the error, and its call goes on.
    Error(Error),
    /// The host stops the plugin's call.
    Fault(Fault),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub type ServiceResult<T> = Result<T, Failure>;
