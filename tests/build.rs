fn main() -> anyhow::Result<()> {
    let sources = ["plugins/contract", "plugins/sdk", "tests/fixtures"];
    davit_build::embed(&std::env::current_dir()?.join(".."), &sources, &["rogue"])
}
