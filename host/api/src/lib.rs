//! The kinds of `davit.dev/v1alpha1`. Doc comments become the descriptions in their CRDs.

mod policy;

use davit_sdk::crd::{Definition, Scope};
pub use policy::*;

pub const GROUP: &str = "davit.dev";

pub fn crds() -> impl Iterator<Item = Definition> {
    let policy = Definition::of::<Policy>("policies", Scope::Cluster, "Rules that bind every plugin.")
        .text("Mode", ".spec.mode")
        .text("Valid", ".status.conditions[?(@.type==\"Ready\")].status")
        .number("Held", ".status.held")
        .age();
    [policy].into_iter()
}
