//! The kinds of `davit.dev/v1alpha1`. Doc comments become the descriptions in their CRDs.

mod decode;
mod inquiry;
mod plugin;
mod policy;
mod rollout;

use davit_contract::crd::{Definition, Scope};
pub use decode::{Decoded, decode};
pub use inquiry::*;
pub use plugin::*;
pub use policy::*;
pub use rollout::*;

pub const GROUP: &str = "davit.dev";

pub fn crds() -> impl Iterator<Item = Definition> {
    let ready = |field| format!(".status.conditions[?(@.type==\"Ready\")].{field}");
    let policy =
        Definition::of::<Policy>("policies", Scope::Cluster, "Rules that restrict the writes of every plugin.")
            .text("Mode", ".spec.mode")
            .text("Valid", &ready("status"))
            .number("Held", ".status.held")
            .age();
    let plugin = Definition::of::<Plugin>("plugins", Scope::Cluster, "A reconciler that the operator runs.")
        .text("Version", ".status.version")
        .text("Ready", &ready("status"))
        .text("Reason", &ready("reason"))
        .text("Source", ".status.source")
        .text("Digest", ".status.digest")
        .text("Last error", ".status.lastError");
    let about = "A question from davit explain, which the leader answers and removes within a minute.";
    let inquiry = Definition::of::<Inquiry>("inquiries", Scope::Cluster, about).age();
    [policy, plugin, inquiry].into_iter()
}
