//! Builds plugin crates into components.

use std::{
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};
use wit_component::ComponentEncoder;

use crate::{remap, tool};

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "plugin";
/// A text that a component has only if the standard library's `print!` or one of its kin is linked into it.
const STD_PRINTING: &[u8] = b"failed printing to ";
const RUSTFLAGS: [&str; 2] = [
    // The stack is a quarter of the default size, since hundreds of instances can be alive at once.
    "-Clink-arg=-zstack-size=262144",
    // Lets crates that depend on getrandom build. Randomness comes through the contract.
    r#"--cfg=getrandom_backend="unsupported""#,
];

/// Builds `packages` of the workspace from a build script, and writes `$OUT_DIR/components.rs`, an array of each one's
/// name and bytes, and `digests.rs`, with their SHA-256. A change under one of the workspace paths in `sources` runs the script again.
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
    ensure!(cargo.status()?.success(), "the plugins did not build");
    let (mut entries, mut digests) = (String::new(), Vec::<[u8; 32]>::new());
    for package in packages {
        let module = target_dir.join(TARGET).join(PROFILE).join(package.replace('-', "_")).with_extension("wasm");
        let file = out.join(package).with_extension("wasm");
        let component = componentize(&module)?;
        digests.push(Sha256::digest(&component).into());
        fs::write(&file, component)?;
        entries += &format!("({package:?}, include_bytes!({file:?})),");
    }
    fs::write(out.join("digests.rs"), format!("{digests:?}"))?;
    Ok(fs::write(out.join("components.rs"), format!("[{entries}]"))?)
}

/// Builds the crate in `folder` into a component that holds no path of this machine.
pub fn build(folder: &Path) -> Result<Vec<u8>> {
    let cargo = OsStr::new("cargo");
    let mut command = build_command(cargo, folder, remap::flags(cargo, folder, TARGET, None));
    command.args(["--release", "--message-format=json-render-diagnostics"]);
    let output = tool::run(&mut command, "a Rust toolchain is needed")?;
    let messages = serde_json::Deserializer::from_slice(&output).into_iter::<Value>().flatten();
    let module =
        messages.filter(|message| message["target"]["crate_types"].get(0).is_some_and(|it| it == "cdylib")).last();
    let module = module.as_ref().and_then(|message| message["filenames"][0].as_str()).map(Path::new);
    let component = componentize(module.context(r#"the crate is not a plugin: it needs crate-type = ["cdylib"]"#)?)?;
    if component.windows(STD_PRINTING.len()).any(|text| text == STD_PRINTING) {
        eprintln!("warning: the standard println! prints nowhere in a plugin; add `use davit_sdk::runtime::println;`");
    }
    Ok(component)
}

fn build_command(cargo: &OsStr, folder: &Path, remap_flags: Vec<String>) -> Command {
    let flags = [RUSTFLAGS.map(String::from).into(), remap_flags].concat();
    let mut command = Command::new(cargo);
    command.current_dir(folder).args(["build", "--target", TARGET]).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    command
}

/// Wraps the core module that rustc has made into a component.
fn componentize(module: &Path) -> Result<Vec<u8>> {
    let component = ComponentEncoder::default().module(&fs::read(module)?)?.encode();
    component.with_context(|| format!("{} is not a valid plugin", module.display()))
}
