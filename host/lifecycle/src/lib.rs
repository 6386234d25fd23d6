//! The life of plugins: where they come from, which version runs, and what their status says.
//!
//! A plugin passes these files in order:
//!
//! 1. `manager` gathers the bundle, the directory and the Plugin objects into a `DesiredPlugin` for each name.
//! 2. `desired` turns that into the sources to try: the one that is asked for, and then its fallbacks.
//! 3. `supervisor`, one for each name, tries them until one runs.
//! 4. `candidate` takes one source through `fetch`, `signature`, `loader`, its ports, `rbac` and its caches.
//! 5. `running` has the controller runtime and the servers call it, and `shadow` compares it with the active version.
//! 6. `registry` records the result, which `readiness` sums up.
//! 7. `report` makes a status of that, in which `rollout` judges a new version. `status` writes it into the Plugin
//!    object, from where its phase and its last good version reach step 1 on every replica.

mod candidate;
mod context;
mod desired;
mod directory;
mod error;
mod events;
mod fetch;
mod loader;
mod manager;
mod objects;
mod rbac;
mod readiness;
mod registry;
mod report;
mod rollout;
mod running;
mod settings;
mod shadow;
mod signature;
mod status;
mod supervisor;

pub use context::LifecycleConfig;
pub use desired::Embedded;
pub use directory::PluginDir;
pub use error::EssentialPluginFailed;
pub use manager::{Bundled, PluginManager};
pub use readiness::ReadinessCheck;
pub use registry::PluginRegistry;
pub use settings::{SettingValues, read_setting_file};
pub use status::write_statuses;
