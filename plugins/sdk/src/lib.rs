//! Write a Davit plugin in Rust: implement [`Plugin`] and pass the type to [`export!`].
//!
//! A call observes through [`cache`] and [`redfish`], decides, and acts through [`Stored`],
//! [`cluster`] and [`redfish`]. It never waits: it returns a [`Next`] instead.

pub mod admission;
#[doc(hidden)]
pub mod bindings;
pub mod cache;
pub mod cluster;
pub mod event;
pub mod fetch;
pub mod http;
pub mod informer;
mod open_enum;
mod patch;
mod plugin;
pub mod redfish;
pub mod runtime;
mod stored;
pub mod versions;

pub use davit_contract::{
    AdmissionRule, Condition, Conditions, Controller, Error, ErrorKind, FullRef, Informer, Keys, Kind, Labels,
    Listener, LocalRef, Manifest, Metadata, Object, ObjectRef, ObjectRule, Operation, OwnerReference, Resource,
    Selector, Setting, SettingType, SettingWarning, Spec, Trigger, Truth, Verb, Verdict, Watch, crd, dns, feature,
    is_default,
};
pub use jiff::Timestamp;
pub use plugin::{Cause, Exports, Next, NoSettings, Plugin};
pub use stored::Stored;
#[doc(hidden)]
pub use {davit_contract::MANIFEST_FORMAT, schemars, serde};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// FNV-1a. Stable across builds, so it can name objects and spread work.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
