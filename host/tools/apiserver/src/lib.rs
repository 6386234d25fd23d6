//! A Kubernetes API server in memory, for tests. The test `agreement` of `davit-dev` sends the same writes to it and to
//! a real one, and compares the replies.
//!
//! It models server-side apply, schemas with their pruning and defaults, names and other metadata, generations,
//! preconditions, finalizers, graceful deletion, the status, scale and eviction subresources, and lists. An error has
//! the kind that the operator makes of a real server's reply. So an apply that does not fit the schema fails as
//! `OutcomeUnknown`, because a real server answers it with status 500.
//!
//! # Modes
//!
//! [`Api::strict`] behaves as a fresh real server does, and [`Api::backed_by`] leaves each decision to a real one.
//! [`Api::default`] is lenient, so that a test needs to set up only what it is about:
//!
//! - A kind needs no definition if its group has a dot, is not built in, and has no definitions. Such a kind has no
//!   schema, has a status subresource, and starts a new generation when its `spec` changes.
//! - A namespace need not exist.
//! - A write of [`Client::Test`] gets defaults and pruning, but only its name and kind are checked. Its patch of the
//!   status works on every kind. A plugin's later write is refused only for the violations that it adds.
//! - A deleted Pod or Namespace waits only for its finalizers, and not for a kubelet or the namespace controller.
//!
//! # What is not modelled
//!
//! - CEL rules other than `self == oldSelf`, and string formats other than `date-time`, `date`, `byte`, `ipv4`, `ipv6`.
//! - Conversion. Each version of a kind has its own objects, and so has each of the two groups with Events.
//! - Defaults and validation in code, except the common ones of ConfigMap, Secret, Service, ServiceAccount, Namespace,
//!   Pod, Deployment, DaemonSet, StatefulSet, Job, Event and Lease. Every built-in kind has pruning and types.
//! - Alpha and beta versions of built-in kinds, and the allocation of IPv6 addresses to Services.
//! - Authorization, webhooks, and admission plugins such as those for quotas, ServiceAccounts and PriorityClasses.
//! - Controllers. Nothing collects garbage, writes the status of a CustomResourceDefinition, or removes the objects of
//!   a deleted definition or namespace.
//! - `metadata.managedFields`. Ownership is kept beside the objects, since the operator drops that field. A real
//!   server sometimes makes a new resourceVersion only to reorder it.
//! - Snapshots of lists. A later page shows the writes that were made since the first.

mod api;
mod apply;
mod builtin;
mod definition;
mod json;
mod kinds;
mod list;
mod metadata;
mod names;
mod remote;
mod schema;
mod violation;
mod write;

pub use api::{Api, Client, Written};
pub use definition::check_definition;
pub use kinds::{DEFINITION, NAMESPACE, not_served};
pub use names::NameRule;
pub use remote::Remote;
