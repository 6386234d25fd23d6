//! Builds the bundled plugins.

const PLUGINS: &[&str] = &[
    "cluster-dns",
    "csi-driver-set",
    "namespace-security",
    "endpoint",
    "bmc",
    "server",
    "boot-configuration",
    "server-claim",
    "server-maintenance",
    "bios-settings",
    "bios-version",
    "bmc-settings",
    "bmc-version",
    "component-version",
    "firmware-sets",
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
    "boot",
];

fn main() -> anyhow::Result<()> {
    davit_build::embed(
        &std::env::current_dir()?.join("../.."),
        &[
            "plugins/cluster-dns",
            "plugins/contract/src",
            "plugins/contract/Cargo.toml",
            "plugins/metal",
            "plugins/openshift",
            "plugins/sdk",
            "assets/csi",
            "assets/discovery-ignition.yaml",
        ],
        PLUGINS,
    )
}
