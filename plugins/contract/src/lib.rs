//! The JSON documents that cross the contract in `wit/`, shared by the host and the SDK.
//!
//! `wit/schemas` is generated from these types, and their doc comments become the schemas' descriptions.

mod admission;
mod api_object;
pub mod blob;
mod condition;
pub mod crd;
mod credentials;
pub mod dns;
mod error;
pub mod feature;
mod fetch;
#[cfg(feature = "k8s-openapi")]
mod k8s_types;
mod manifest;
mod manifest_check;
mod meta;
mod metric;
mod object;
mod permission;
mod redfish;
mod request;
mod resource;
mod selector;
mod setting;

pub use admission::{AdmissionRule, Mutation, Operation, Verdict, Webhook};
pub use api_object::ApiObject;
pub use condition::{Condition, Conditions, Truth};
pub use credentials::{BodySecret, CredentialsRef, Encoding, SecretField, SecretRef};
pub use error::{Error, ErrorKind};
pub use fetch::{Authorization, Fetch, HttpRule};
pub use manifest::{
    Controller, EACH, FOLD, Flag, Informer, Keys, Listener, MANIFEST_FORMAT, Manifest, PEER_HEADER, SettingWarning,
    Trigger, Watch, fold,
};
pub use manifest_check::{ManifestError, check_name};
pub use meta::{FullRef, LocalRef, Metadata, OwnerReference};
pub use metric::{Each, FromObjects, Metric, MetricSource, Recorded, Sample};
pub use object::{Kind, ObjectRef};
pub use permission::{ObjectRule, RedfishRule, Verb};
pub use redfish::{BmcAccess, BmcTarget, Members, Method, Poll, ReadOptions, SendOptions, SshCommand};
pub use request::{Change, ListOptions, Page, PatchOptions, Preconditions, Projection, Propagation, Query, Row, Write};
pub use resource::{Object, Resource, Spec, is_default};
pub use selector::{Labels, Requirement, Selector, SelectorError};
pub use setting::{Setting, SettingError, SettingType, Settings, parse_bool, parse_duration};
