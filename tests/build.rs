//! Builds the plugins that only tests load.

const SOURCES: &[&str] = &[
    "plugins/contract",
    "plugins/sdk",
    "plugins/metal/api",
    "plugins/examples",
    "tests/fixtures",
    "tests/released/0.1.0/plugins",
    "tests/released/0.1.0/source",
];
const PLUGINS: &[&str] = &["rogue", "witness", "volume-usage", "inventory-sync", "server-hold", "source-0-1-0"];

fn main() -> anyhow::Result<()> {
    davit_build::embed(&std::env::current_dir()?.join(".."), SOURCES, PLUGINS)
}
