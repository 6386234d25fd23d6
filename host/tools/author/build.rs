//! Embeds the SDK's sources, in the layout that they have here, with a workspace of their own.

use std::{env, fs, io, path::Path};

const CRATES: [&str; 4] = ["plugins/contract", "plugins/sdk", "plugins/metal/api", "plugins/metal/machine"];

fn main() -> io::Result<()> {
    let (root, out) = (Path::new("../../..").canonicalize()?, env::var("OUT_DIR").expect("cargo sets it"));
    let mut files = vec!["LICENSE".to_owned()];
    for folder in CRATES.into_iter().chain(["wit"]) {
        println!("cargo::rerun-if-changed=../../../{folder}");
        collect(&root, folder, &mut files)?;
    }
    println!("cargo::rerun-if-changed=../../../Cargo.toml");
    let entry = |file: &String| format!("({file:?}, include_str!({:?})),", root.join(file));
    let entries: String = files.iter().map(entry).collect();
    fs::write(Path::new(&out).join("sdk.rs"), format!("[(\"Cargo.toml\", {:?}), {entries}]", workspace(&root)?))
}

fn collect(root: &Path, path: &str, files: &mut Vec<String>) -> io::Result<()> {
    if root.join(path).is_file() {
        files.push(path.into());
        return Ok(());
    }
    fs::read_dir(root.join(path))?
        .try_for_each(|entry| collect(root, &format!("{path}/{}", entry?.file_name().display()), files))
}

/// Returns Davit's workspace manifest, cut down to what the SDK's crates inherit from it.
fn workspace(root: &Path) -> io::Result<String> {
    let manifests: io::Result<String> =
        CRATES.iter().map(|it| fs::read_to_string(root.join(it).join("Cargo.toml"))).collect();
    let (manifests, ours) = (manifests?, fs::read_to_string(root.join("Cargo.toml"))?);
    let inherited = &ours
        [ours.find("[workspace.package]").expect("it has one")..ours.find("[workspace.lints").expect("it has them")];
    let is_kept = |line: &&str| {
        line.starts_with('[')
            || line.split_once(" = ").is_some_and(|(key, _)| manifests.contains(&format!("\n{key}.workspace")))
    };
    let kept: Vec<_> = inherited.lines().filter(is_kept).collect();
    Ok(format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n{}\n[workspace.lints]\n", kept.join("\n")))
}
