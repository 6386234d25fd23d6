//! Builds plugin crates into components.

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
    // A quarter of the default, since hundreds of instances can be alive at once.
    "-Clink-arg=-zstack-size=262144",
    // Lets crates that depend on getrandom build. Randomness comes through the contract.
    r#"--cfg=getrandom_backend="unsupported""#,
];

/// For a build script. Builds these packages of the workspace and writes `$OUT_DIR/components.rs`, an array of each
/// one's name and bytes. `sources` are the paths in the workspace that they are built from.
pub fn embed(workspace: &Path, sources: &[&str], packages: &[&str]) -> Result<()> {
    for source in sources.iter().chain(&["wit", "Cargo.toml", "Cargo.lock"]) {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").context("not in a build script")?);
    // Beside the host's profiles, so that all of them share one build of the plugins.
    let target_dir = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("wasm");
    let mut cargo = cargo_build(env::var_os("CARGO").context("not run by cargo")?, workspace);
    cargo.args(["--quiet", "--profile", PROFILE, "--target-dir"]).arg(&target_dir);
    // Under clippy, the wrapper would make it a second and different build.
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

/// `cargo build` as every plugin needs it.
pub fn cargo_build(cargo: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(cargo);
    command
        .current_dir(folder)
        .args(["build", "--target", TARGET])
        .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS.join("\x1f"));
    command
}

/// Wraps the core module that rustc has made.
pub fn componentize(module: &Path) -> Result<Vec<u8>> {
    let component = ComponentEncoder::default().module(&fs::read(module)?)?.encode();
    component.with_context(|| format!("{} is not a valid plugin", module.display()))
}
