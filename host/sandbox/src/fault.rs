use std::time::Duration;

use davit_contract::ManifestError;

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
    #[error("it handed the host more than {} MiB at once", crate::limits::MAX_MESSAGE_BYTES >> 20)]
    TooMuchAtOnce,
    #[error("it overstepped its grant: {0}")]
    Overstep(String),
    #[error("it broke the contract: {0}")]
    Contract(String),
    #[error("it crashed: {0}")]
    Crash(String),
    /// Through no fault of the plugin's.
    #[error("this is a dry run")]
    DryRun,
}

impl From<wasmtime::Error> for Fault {
    fn from(error: wasmtime::Error) -> Self {
        error.downcast().unwrap_or_else(|other| match other.root_cause().to_string() {
            // wasmtime's error for this has no public type.
            cause if cause.starts_with("too much data") => Self::TooMuchAtOnce,
            cause => Self::Crash(cause),
        })
    }
}

/// Why a file cannot be a plugin.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("it is larger than {} MiB", crate::MAX_COMPONENT_BYTES >> 20)]
    TooLarge,
    #[error("it is not WebAssembly")]
    NotWasm,
    #[error("it is a core WebAssembly module, not a component")]
    CoreModule,
    #[error("it is truncated or damaged: {0}")]
    Damaged(String),
    #[error("it could not be compiled: {0}")]
    Compiler(String),
    #[error("it was built for contract version {0}, and this host supports {SUPPORTED_VERSIONS}x")]
    ContractVersion(String),
    #[error("it needs something that this host does not provide: {0}")]
    Import(String),
    #[error("it does not export davit:operator/{0} as the contract defines it")]
    Export(&'static str),
    #[error("it was stopped while describing itself: {0}")]
    Describe(#[from] Fault),
    #[error("its manifest is invalid: {0}")]
    Manifest(#[from] ManifestError),
}

/// The prefix that compatible versions of the WIT package share.
pub const SUPPORTED_VERSIONS: &str = "0.1.";
