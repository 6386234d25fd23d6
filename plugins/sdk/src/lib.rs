//! Write a Davit plugin in Rust: implement [`Plugin`] and pass the type to [`export!`].
//!
//! A call observes through [`cache`] and [`redfish`], decides, and acts through [`Stored`],
//! [`cluster`] and [`redfish`]. It never waits: it returns a [`Next`] instead.

pub mod admission;
#[doc(hidden)]
pub mod bindings;
pub mod cache;
pub mod cluster;
mod condition;
pub mod crd;
pub mod event;
pub mod fetch;
pub mod http;
pub mod informer;
mod meta;
mod open_enum;
mod patch;
mod plugin;
pub mod redfish;
mod resource;
pub mod runtime;
pub mod versions;

pub use condition::{Condition, Conditions, Truth};
pub use davit_contract::{
    AdmissionRule, Controller, Error, ErrorKind, Informer, Keys, Kind, Labels, Listener, Manifest, ObjectRef,
    ObjectRule, Operation, Selector, Setting, SettingType, Trigger, Verb, Verdict, Watch, dns,
};
pub use jiff::Timestamp;
pub use meta::{FullRef, LocalRef, Metadata, OwnerReference};
pub use plugin::{Cause, Exports, Next, NoSettings, Plugin};
pub use resource::{Object, Resource, Spec, Stored, is_default};
#[doc(hidden)]
pub use {davit_contract::MANIFEST_FORMAT, schemars, serde};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// FNV-1a. Stable across builds, so it can name objects and spread work.
pub fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
