//! A Kubernetes control plane on loopback for development and tests, with CRDs and a stand-in boot controller.

mod boot_controller;
mod control_plane;
pub mod fleet;
pub mod lab;
mod process;
mod remote_api;

pub use boot_controller::BootController;
pub use control_plane::{ControlPlane, SERVICE_ADDRESS, free_port, metal_crds};
pub use openshift_api::crds::all as openshift_crds;
pub use process::{Process, Scratch};
pub use remote_api::RemoteApi;

/// The definitions in `crds/davit`.
pub fn davit_crds() -> Vec<serde_json::Value> {
    davit_api::crds().map(|definition| definition.into_json()).collect()
}
