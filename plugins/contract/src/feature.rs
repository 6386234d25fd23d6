//! The features that a manifest can require of a host.
//!
//! A component's imports show which functions it needs, but not which fields it will put into their JSON arguments.
//! Each addition to those documents therefore gets a name here, and a name is never removed.

/// The host understands `applyAs` in `PatchOptions`.
pub const SERVER_SIDE_APPLY: &str = "server-side-apply";
/// The host understands `members` in `ReadOptions`.
pub const REDFISH_MEMBERS: &str = "redfish-members";
/// The host understands `poll` in `ReadOptions`.
pub const REDFISH_POLL: &str = "redfish-poll";
/// The host understands `login` in `SendOptions`.
pub const REDFISH_LOGIN: &str = "redfish-login";
/// The host understands `authorization` in `Fetch`.
pub const HTTP_AUTHORIZATION: &str = "http-authorization";

/// The host understands `secrets` in `SendOptions`.
pub const REDFISH_SECRETS: &str = "redfish-secrets";
/// The host sets the header `davit-peer-address` on a listener's requests. An older one would pass on a client's.
pub const LISTENER_PEER: &str = "listener-peer";
/// The host understands `erases` in `SendOptions`.
pub const REDFISH_ERASES: &str = "redfish-erases";
/// The host understands `upload` and `purpose` in `SendOptions`.
pub const REDFISH_UPLOAD: &str = "redfish-upload";
/// The host understands `legacyTls` in `BmcTarget`.
pub const REDFISH_LEGACY_TLS: &str = "redfish-legacy-tls";
/// The host understands `ifMatch` in `SendOptions`.
pub const REDFISH_IF_MATCH: &str = "redfish-if-match";
/// The host makes up a name for a new object that has only `metadata.generateName`.
pub const GENERATE_NAME: &str = "generate-name";
/// The host understands `unforced` in `PatchOptions`.
pub const UNFORCED_APPLY: &str = "unforced-apply";
/// The host understands `propagationPolicy` in `Preconditions`.
pub const DELETION_PROPAGATION: &str = "deletion-propagation";
/// The host understands `scale` in `PatchOptions` and `evict` in `Preconditions`.
pub const SUBRESOURCES: &str = "subresources";
/// The host understands `*[name=value]` in the pointer of an index.
pub const INDEX_FILTER: &str = "index-filter";
/// The host may ask DNS questions of the type `CHILDREN`. It asks only a plugin that requires this.
pub const DNS_CHILDREN: &str = "dns-children";

/// Every feature of this release.
pub const ALL: &[&str] = &[
    SERVER_SIDE_APPLY,
    REDFISH_MEMBERS,
    REDFISH_POLL,
    REDFISH_LOGIN,
    HTTP_AUTHORIZATION,
    REDFISH_SECRETS,
    LISTENER_PEER,
    REDFISH_ERASES,
    REDFISH_UPLOAD,
    REDFISH_LEGACY_TLS,
    REDFISH_IF_MATCH,
    GENERATE_NAME,
    UNFORCED_APPLY,
    DELETION_PROPAGATION,
    SUBRESOURCES,
    INDEX_FILTER,
    DNS_CHILDREN,
];
