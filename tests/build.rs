fn main() -> anyhow::Result<()> {
    let sources = ["plugins/contract", "plugins/sdk", "plugins/examples", "tests/fixtures"];
    davit_build::embed(
        &std::env::current_dir()?.join(".."),
        &sources,
        &["rogue", "witness", "volume-usage", "inventory-sync", "server-hold", "frozen"],
    )
}
