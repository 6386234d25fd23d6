//! The features that a manifest can require of a host.
//!
//! A component's imports show which functions it needs, but not which fields it will put into their JSON arguments.
//! Each addition to those documents therefore gets a name here, and a name is never removed.

/// `PatchOptions.applyAs`.
pub const SERVER_SIDE_APPLY: &str = "server-side-apply";
/// `ReadOptions.members`.
pub const REDFISH_MEMBERS: &str = "redfish-members";
/// `ReadOptions.poll`.
pub const REDFISH_POLL: &str = "redfish-poll";
/// `SendOptions.login`.
pub const REDFISH_LOGIN: &str = "redfish-login";
/// `Fetch.authorization`.
pub const HTTP_AUTHORIZATION: &str = "http-authorization";

/// Every feature of this release.
pub const ALL: &[&str] = &[SERVER_SIDE_APPLY, REDFISH_MEMBERS, REDFISH_POLL, REDFISH_LOGIN, HTTP_AUTHORIZATION];
