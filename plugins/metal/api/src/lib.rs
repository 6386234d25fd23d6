//! The `metal.ironcore.dev/v1alpha1` kinds, and the logic that their plugins share.
//!
//! Doc comments on the spec and status types become the descriptions in the CRDs.

pub mod agent;
pub mod approval;
mod bmc;
pub mod bmc_reset;
pub mod boot;
mod claim;
pub mod cleaning;
mod component;
pub mod crds;
mod firmware;
mod flow;
pub mod hardware;
pub mod health;
pub mod hold;
pub mod installation;
mod inventory;
pub mod login;
mod maintenance;
pub mod names;
pub mod operation;
pub mod parking;
mod readiness_rule;
mod ready;
pub mod record;
pub mod reference;
pub mod secret;
mod server;
mod sets;
pub mod tenancy;
mod update;
mod user;
mod variable;
pub mod version;

pub use bmc::*;
pub use claim::*;
pub use component::*;
pub use firmware::*;
pub use flow::*;
pub use inventory::*;
pub use maintenance::*;
pub use readiness_rule::*;
pub use ready::{Blocker, HasConditions, READY, Readiness};
pub use server::*;
pub use sets::*;
pub use update::*;
pub use user::*;
pub use variable::*;

const API_VERSION: &str = "metal.ironcore.dev/v1alpha1";

/// Declares `$name`, an object with this spec and status.
macro_rules! kind {
    ($name:ident = $kind:literal, $spec:ident, $status:ident) => {
        pub type $name = davit_sdk::Object<$spec>;

        impl davit_sdk::Spec for $spec {
            const KIND: davit_sdk::Kind = davit_sdk::Kind::new($crate::API_VERSION, $kind);
            type Status = $status;
        }
    };
}

use kind;
