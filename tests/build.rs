//! Builds the plugins that only tests load.

const SOURCES: &[&str] = &[
    "plugins/contract/src",
    "plugins/sdk",
    "plugins/metal/api",
    "plugins/metal/machine",
    "plugins/examples/inventory-sync",
    "plugins/examples/sample-controller/rust",
    "plugins/examples/server-beacon/rust",
    "plugins/examples/server-hold/src",
    "plugins/examples/volume-usage",
    "tests/fixtures/errands/src",
    "tests/fixtures/errands/Cargo.toml",
    "tests/fixtures/rogue",
    "tests/fixtures/witness",
    "tests/released/0.1.0/plugins",
    "tests/released/0.1.0/source",
];
const PLUGINS: &[&str] = &[
    "rogue",
    "witness",
    "volume-usage",
    "inventory-sync",
    "server-hold",
    "source-0-1-0",
    "errands",
    "sample-controller",
    "server-beacon",
];

fn main() -> anyhow::Result<()> {
    davit_build::embed(&std::env::current_dir()?.join(".."), SOURCES, PLUGINS)
}
