//! One recorded call, as it is kept in memory.

use std::sync::Arc;

use davit_contract::{Manifest, ObjectRef, Settings};
use davit_services::{Cause, Digest};
use jiff::Timestamp;

use crate::recorder::{MAX_CALL_BYTES, Recording};

/// Which plugin was called for which key, and why.
pub struct CallInfo {
    pub manifest: Arc<Manifest>,
    pub settings: Arc<Settings>,
    pub digest: Digest,
    pub key: ObjectRef,
    pub cause: Cause,
    pub woken_by: Option<String>,
    pub started: Timestamp,
}

/// A call with all that it read and did.
pub struct RecordedCall {
    /// The number under which the trace is kept.
    pub id: u64,
    pub call: CallInfo,
    pub(crate) recording: Recording,
    pub(crate) outcome: String,
    pub(crate) has_failed: bool,
    /// Why the call failed, unless that was a conflict.
    pub(crate) failure: Option<String>,
}

impl RecordedCall {
    /// Estimates the bytes of memory that the recording takes.
    pub fn size(&self) -> usize {
        self.recording.bytes
    }

    /// Whether every step was recorded. The later steps of a call that handled too much data are missing.
    pub fn is_whole(&self) -> bool {
        self.size() <= MAX_CALL_BYTES
    }
}
