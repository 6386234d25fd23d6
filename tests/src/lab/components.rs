//! The builds of the metal plugins that a lab runs.

use std::{borrow::Cow, env, fs, path::Path, sync::LazyLock};

use crate::fixtures;

const NOT_METAL: [&str; 3] = ["cluster-dns", "csi-driver-set", "namespace-security"];

/// The metal plugins that a lab runs only on request, since each running plugin slows every test.
const OPTIONAL: [&str; 12] = [
    "boot",
    "component-version",
    "firmware-images",
    "server-readiness",
    "server-health",
    "bmc-user",
    "bmc-login",
    "bmc-reset",
    "bmc-events",
    "dns-record",
    "metaldata",
    "metal-metrics",
];

type Named = (&'static str, Cow<'static, [u8]>);

/// The bundled builds, or those in the folder that `DAVIT_TEST_PLUGINS` names.
pub static METAL: LazyLock<Vec<Named>> = LazyLock::new(|| {
    let component = |name: &str| match env::var_os("DAVIT_TEST_PLUGINS") {
        Some(folder) => {
            let file = Path::new(&folder).join(format!("{name}.wasm"));
            fs::read(&file).unwrap_or_else(|cause| panic!("cannot read {}: {cause}", file.display())).into()
        }
        None => fixtures::bundled(name).into(),
    };
    davit_bundle::PLUGINS
        .iter()
        .filter(|(name, _)| !NOT_METAL.contains(name) && !OPTIONAL.contains(name))
        .map(|(name, _)| (*name, component(name)))
        .collect()
});
