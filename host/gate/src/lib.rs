//! The one place that every read and effect of a plugin passes: its grant, the Policies, and the audit log.
//!
//! The operator and the testkit both call plugins through [`GatedPlugin`], so a plugin that oversteps in production
//! does so in its tests too.

mod audit;
mod blobs;
mod credentials;
mod enforcer;
mod fetch;
mod gate;
mod judgement;
mod operands;
mod plugin;
mod prediction;
mod write;

pub use audit::AUDIT;
pub use credentials::{
    Credential, add_login, add_secrets, fingerprint, resolve_login, resolve_pull_secret, resolve_secret,
};
pub use operands::OperandVersions;
pub use plugin::{GateContext, GatedPlugin, Reconciled, SetupError};
pub use prediction::predict;
