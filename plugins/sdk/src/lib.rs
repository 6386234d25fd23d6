//! Write a Davit plugin in Rust: implement [`Plugin`] and pass the type to [`export!`].
//!
//! A reconcile reads through [`cache`] and [`redfish`], decides, and writes through [`Stored`], [`cluster`] and
//! [`redfish`]. A plugin never sleeps: it returns a [`Next`] that says when to call it again.

pub mod admission;
#[doc(hidden)]
pub mod bindings;
pub mod blobs;
pub mod cache;
pub mod cluster;
pub mod event;
pub mod fetch;
pub mod http;
pub mod informer;
pub mod metrics;
mod open_enum;
mod patch;
mod plugin;
pub mod redfish;
pub mod runtime;
pub mod secrets;
mod stored;
pub mod versions;

pub use davit_contract::{
    AdmissionRule, ApiObject, Condition, Conditions, Controller, Error, ErrorKind, Flag, FullRef, Informer, Keys, Kind,
    Labels, Listener, LocalRef, Manifest, Metadata, Mutation, Object, ObjectRef, ObjectRule, Operation, OwnerReference,
    Requirement, Resource, Selector, Setting, SettingType, SettingWarning, Spec, Trigger, Truth, Verb, Verdict, Watch,
    crd, dns, feature, is_default, parse_bool, parse_duration,
};
pub use jiff::Timestamp;
pub use plugin::{Cause, Exports, Next, NoSettings, Plugin};
pub use stored::Stored;
#[doc(hidden)]
pub use {davit_contract::MANIFEST_FORMAT, schemars, serde};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Hashes text with FNV-1a. The result is the same in every build, so it can be used to name objects and to spread
/// work.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
