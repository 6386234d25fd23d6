//! Why a component is refused, and how wasmtime's errors become faults.

use davit_contract::ManifestError;
use davit_services::Fault;

use crate::limits::MAX_COMPONENT_BYTES;

/// Why a file cannot be a plugin. Each message completes "the plugin is refused: …".
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("it is larger than {} MiB", MAX_COMPONENT_BYTES >> 20)]
    TooLarge,
    #[error("it is not WebAssembly")]
    NotWasm,
    #[error("it is a core WebAssembly module, not a component")]
    CoreModule,
    #[error("it is truncated or damaged: {0}")]
    Damaged(String),
    #[error("it could not be compiled: {0}")]
    Compiler(String),
    #[error("it was built for contract version {found}, and this host supports {supported}")]
    ContractVersion { found: String, supported: String },
    #[error("it mixes the incompatible contract versions {0} and {1}")]
    MixedVersions(String, String),
    #[error("it needs something that this host does not provide: {0}")]
    Import(String),
    #[error("it does not export davit:operator/{0} as the contract defines it")]
    Export(&'static str),
    #[error("it was stopped while describing itself: {0}")]
    Describe(#[from] Fault),
    #[error("its manifest is invalid: {0}")]
    Manifest(#[from] ManifestError),
}

/// Recovers the fault with which the host trapped a call. Any other trap is a crash.
pub fn fault_of(error: wasmtime::Error) -> Fault {
    error.downcast().unwrap_or_else(|other| match other.root_cause().to_string() {
        // wasmtime has no public error type for a message that exceeds the host call's fuel.
        cause if cause.starts_with("too much data") => Fault::TooMuchAtOnce,
        _ if is_stack_overflow(&other) => Fault::Crash("its stack overflowed, as in a recursion without end".into()),
        cause => Fault::Crash(cause),
    })
}

/// Rust's stack grows down to address zero, so its overflow is a fault just below 4 GiB, which no call's memory reaches.
fn is_stack_overflow(error: &wasmtime::Error) -> bool {
    let is_wrapped = |text: String| {
        let address = text.strip_prefix("memory fault at wasm address 0x").and_then(|rest| rest.split(' ').next());
        address.and_then(|hex| u64::from_str_radix(hex, 16).ok()).is_some_and(|address| address >= 0xff00_0000)
    };
    error.downcast_ref() == Some(&wasmtime::Trap::StackOverflow) || error.chain().any(|it| is_wrapped(it.to_string()))
}
