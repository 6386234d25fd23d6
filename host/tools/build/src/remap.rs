//! Keeps the builder's folders out of a component.
//!
//! rustc embeds the path of each source file that can panic. Cargo passes it relative paths for the workspace's own
//! files and absolute paths for all others, so without remapping a digest would depend on where the cargo home is.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

/// The text that replaces each folder. A folder sorts before those inside it, and rustc applies the last match.
type Replacements = BTreeMap<PathBuf, String>;

/// Returns rustc's `--remap-path-prefix` flags for a build in `folder`. The dependencies for `platform` are fetched.
///
/// Cargo leaves these flags out of the hashes in symbol and file names, so the flags themselves change no digest.
pub fn flags(cargo: &OsStr, folder: &Path, platform: &str, target_dir: Option<&Path>) -> Vec<String> {
    let mut replacements = from_metadata(cargo, folder, platform).unwrap_or_else(|| from_cargo_home(folder));
    replacements.extend(standard_library(folder));
    replacements.extend(target_dir.map(|target_dir| (target_dir.into(), "target".into())));
    // rustc sees its working directory with symbolic links resolved.
    let resolved = replacements.iter().filter_map(|(from, to)| Some((from.canonicalize().ok()?, to.clone())));
    replacements.extend(Vec::from_iter(resolved));
    replacements.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect()
}

/// Names each dependency `NAME-VERSION`, whether it is from a registry, a mirror, a vendor folder or Git.
fn from_metadata(cargo: &OsStr, folder: &Path, platform: &str) -> Option<Replacements> {
    let metadata = output_of(cargo, &["metadata", "--format-version=1", "--filter-platform", platform], folder)?;
    let metadata: Value = serde_json::from_str(&metadata).ok()?;
    let workspace = Path::new(metadata["workspace_root"].as_str()?);
    let mut replacements = Replacements::from([(workspace.into(), String::new())]);
    let outputs = ["target_directory", "build_directory"].into_iter().filter_map(|key| metadata[key].as_str());
    replacements.extend(outputs.map(|output| (output.into(), "target".into())));
    for package in metadata["packages"].as_array()? {
        let root = Path::new(package["manifest_path"].as_str()?).parent()?;
        let name = format!("{}-{}", package["name"].as_str()?, package["version"].as_str()?);
        let is_path_dependency = package["source"].is_null();
        if !is_path_dependency && root.ends_with(&name) {
            // One flag covers a registry's whole folder, so that a new dependency does not rebuild the others.
            replacements.insert(root.parent()?.into(), String::new());
        } else if !is_path_dependency || !root.starts_with(workspace) {
            replacements.insert(root.into(), name);
        }
    }
    Some(replacements)
}

/// The fallback for when `cargo metadata` fails, as it does offline if a dev-dependency has not been fetched. Any
/// other failure of it stops the build too, and is reported then.
fn from_cargo_home(folder: &Path) -> Replacements {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let home = folder.join(home.unwrap_or_default());
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten().map(|entry| entry.path());
    let folders = registries.chain([home.clone()]).chain(folder.canonicalize());
    folders.map(|folder| (folder, String::new())).collect()
}

/// If the component `rust-src` is installed, rustc names the standard library's files by their path in the
/// toolchain. This restores the names that they have without it.
fn standard_library(folder: &Path) -> Option<(PathBuf, String)> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let (sysroot, version) = (output_of(&rustc, &["--print=sysroot"], folder)?, output_of(&rustc, &["-vV"], folder)?);
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "))?;
    Some((Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust"), format!("/rustc/{commit}")))
}

fn output_of(program: &OsStr, arguments: &[&str], folder: &Path) -> Option<String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
}
