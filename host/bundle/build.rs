const PLUGINS: [&str; 6] = ["endpoint", "bmc", "server", "boot-configuration", "server-claim", "server-maintenance"];

fn main() -> anyhow::Result<()> {
    davit_build::embed(&std::env::current_dir()?.join("../.."), &["plugins", "assets"], &PLUGINS)
}
