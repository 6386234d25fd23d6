//! Builds plugin crates into components.

mod remap;

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

pub const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "plugin";
const RUSTFLAGS: [&str; 2] = [
    // The stack is a quarter of the default size, since hundreds of instances can be alive at once.
    "-Clink-arg=-zstack-size=262144",
    // Lets crates that depend on getrandom build. Randomness comes through the contract.
    r#"--cfg=getrandom_backend="unsupported""#,
];

/// Builds `packages` of the workspace from a build script, and writes `$OUT_DIR/components.rs`, an array of each one's
/// name and bytes. A change under one of the workspace paths in `sources` runs the script again.
pub fn embed(workspace: &Path, sources: &[&str], packages: &[&str]) -> Result<()> {
    for source in sources.iter().chain(&["wit", "Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").context("not in a build script")?);
    // The plugins are built beside the host's profiles, so that all of those share one build of them.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("wasm");
    let cargo = env::var_os("CARGO").context("the build script is not run by cargo")?;
    // The outer build has fetched the host's dependencies, which include those of the plugins.
    let mut cargo =
        build_command(&cargo, workspace, remap::flags(&cargo, workspace, &env::var("HOST")?, Some(&target_dir)));
    cargo.args(["--quiet", "--profile", PROFILE, "--target-dir"]).arg(&target_dir);
    // Clippy's wrapper is removed, since with it cargo would build the plugins a second time, to other digests.
    cargo.args(packages.iter().flat_map(|package| ["--package", package])).env_remove("RUSTC_WORKSPACE_WRAPPER");
    ensure!(cargo.status()?.success(), "the plugins did not build; they need Rust's {TARGET} target");
    let mut entries = String::new();
    for package in packages {
        let module = target_dir.join(TARGET).join(PROFILE).join(package.replace('-', "_")).with_extension("wasm");
        let file = out.join(package).with_extension("wasm");
        fs::write(&file, componentize(&module)?)?;
        entries += &format!("({package:?}, include_bytes!({file:?})),");
    }
    Ok(fs::write(out.join("components.rs"), format!("[{entries}]"))?)
}

/// Returns the `cargo build` command for the plugin in `folder`, whose output holds no path of this machine. Finding
/// those paths fetches the plugin's dependencies.
pub fn cargo_build(cargo: impl AsRef<OsStr>, folder: &Path) -> Command {
    build_command(cargo.as_ref(), folder, remap::flags(cargo.as_ref(), folder, TARGET, None))
}

fn build_command(cargo: &OsStr, folder: &Path, remap_flags: Vec<String>) -> Command {
    let flags = [RUSTFLAGS.map(String::from).into(), remap_flags].concat();
    let mut command = Command::new(cargo);
    command.current_dir(folder).args(["build", "--target", TARGET]).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    command
}

/// Wraps the core module that rustc has made into a component.
pub fn componentize(module: &Path) -> Result<Vec<u8>> {
    let component = ComponentEncoder::default().module(&fs::read(module)?)?.encode();
    component.with_context(|| format!("{} is not a valid plugin", module.display()))
}
