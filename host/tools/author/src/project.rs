//! Makes a plugin's project, and builds it.

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::install::plural;

const SDK: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
const SDK_FOLDER: &str = "sdk";
/// The folder of a project's build. It has nothing but components, so it can be the operator's plugin directory.
const OUTPUT_FOLDER: &str = "dist";

/// A new project is the example `server-hold` under another name.
const TEMPLATE: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("project.toml")),
    ("src/lib.rs", include_str!("../../../../plugins/examples/server-hold/src/lib.rs")),
    ("tests/hold.yaml", include_str!("../../../../plugins/examples/server-hold/tests/hold.yaml")),
    (".gitignore", "/dist\n/target\n"),
];
/// A project starts with Davit's lock file, and so with tested versions. Cargo drops the entries that it does not use.
const LOCK: &str = include_str!("../../../../Cargo.lock");
/// A project's kind may not have these names, since the template uses them for something else.
const TAKEN: [&str; 18] = [
    "Cause",
    "Conditions",
    "Controller",
    "Definition",
    "Duration",
    "Hold",
    "Kind",
    "Level",
    "Manifest",
    "Next",
    "Object",
    "Plugin",
    "Readiness",
    "Resource",
    "Result",
    "Scope",
    "Spec",
    "Step",
];

/// Makes a new project in the folder `name` of `parent`.
pub fn create(parent: &Path, name: &str, group: &str) -> Result<PathBuf> {
    davit_contract::check_name(name)?;
    let is_word = |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase());
    ensure!(is_word(name) && !name.ends_with('-'), "{name:?} must start with a letter, and not end with a dash");
    let is_domain = group.contains('.') && group.split('.').all(|label| davit_contract::check_name(label).is_ok());
    ensure!(is_domain, "the group {group:?} is not a domain such as example.com");
    let capitalise =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    let kind: String = name.split('-').map(capitalise).collect();
    let is_free = !TAKEN.contains(&kind.as_str()) && davit_bundle::component(name).is_none();
    ensure!(is_free, "{name:?} is taken by the SDK or a bundled plugin; try my-{name}");

    let folder = parent.join(name);
    fs::create_dir(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    for (file, text) in TEMPLATE {
        let text = text.replace("serverholds", &plural(&kind)).replace("ServerHold", &kind);
        write(&folder.join(file), &text.replace("server-hold", name).replace("example.com", group))?;
    }
    write(&folder.join("Cargo.lock"), LOCK)?;
    write_sdk(&folder)?;
    Ok(folder)
}

/// Replaces the project's copy of the SDK with this release's.
pub fn update_sdk(project: &Path) -> Result<()> {
    let sdk = project.join(SDK_FOLDER);
    ensure!(sdk.join("wit/operator.wit").is_file(), "{} is not a copy of the SDK", sdk.display());
    fs::remove_dir_all(sdk)?;
    write_sdk(project)
}

fn write_sdk(project: &Path) -> Result<()> {
    SDK.iter().try_for_each(|(file, text)| write(&project.join(SDK_FOLDER).join(file), text))
}

fn write(file: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(file.parent().expect("it is in a folder")).and_then(|()| fs::write(file, text));
    written.with_context(|| format!("cannot write {}", file.display()))
}

/// Builds the project, and returns the component's path.
pub fn build(project: &Path) -> Result<PathBuf> {
    ensure!(
        project.join("Cargo.toml").is_file(),
        "there is no Cargo.toml here; name a component, or run `davit plugin new`"
    );
    let mut cargo = davit_build::cargo_build("cargo", project);
    let output =
        cargo.args(["--release", "--message-format=json-render-diagnostics"]).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run cargo; a Rust toolchain is needed")?;
    ensure!(output.status.success(), "the build failed; it needs Rust's {} target", davit_build::TARGET);

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let module =
        messages.filter(|message| message["target"]["crate_types"].get(0).is_some_and(|it| it == "cdylib")).last();
    let module = module.as_ref().and_then(|message| message["filenames"][0].as_str()).map(Path::new);
    let module = module.context(r#"the crate is not a plugin: it needs crate-type = ["cdylib"]"#)?;
    let folder = project.join(OUTPUT_FOLDER);
    let component = folder.join(module.file_name().unwrap_or_default().to_string_lossy().replace('_', "-"));

    // The file is replaced in one step, since an operator may be watching the folder.
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(&folder)?;
    file.write_all(&davit_build::componentize(module)?)?;
    file.persist(&component)?;
    Ok(component)
}
