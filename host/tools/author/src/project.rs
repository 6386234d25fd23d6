//! Makes a plugin's project, and builds it.

mod language;

use std::{
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Error, Result, ensure};
pub use davit_build::BuildFailed;

pub use self::language::Language;
use crate::install::plural;

const SDK_FOLDER: &str = "sdk";
/// The folder of a project's build. It has nothing but components, so it can be the operator's plugin directory.
const OUTPUT_FOLDER: &str = "dist";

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
pub fn create(parent: &Path, name: &str, group: &str, language: Language) -> Result<PathBuf> {
    davit_contract::check_name(name)?;
    let is_word = |word: &str| word.starts_with(|c: char| c.is_ascii_lowercase());
    ensure!(is_word(name) && !name.ends_with('-'), "{name:?} must start with a letter, and not end with a dash");
    let is_domain = group.contains('.') && group.split('.').all(|label| davit_contract::check_name(label).is_ok());
    ensure!(is_domain, "the group {group:?} is not a domain such as example.com");
    let kind = kind_for(name);
    let is_free = !TAKEN.contains(&kind.as_str()) && davit_bundle::component(name).is_none();
    ensure!(is_free, "{name:?} is taken by the SDK or a bundled plugin; try my-{name}");

    let folder = parent.join(name);
    fs::create_dir(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let template = language.template();
    let own_kind = kind_for(template.name);
    for (file, content) in template.files {
        let text = str::from_utf8(content)?;
        let renamed = text.replace(&plural(&own_kind), &plural(&kind)).replace(&own_kind, &kind);
        let renamed = renamed.replace(template.name, name).replace("example.com", group);
        // The lock file is Davit's own, and so has the example beside the new crate. Cargo drops what is not used.
        write(&folder.join(file), if *file == "Cargo.lock" { content } else { renamed.as_bytes() })?;
    }
    write_sdk(&folder, language)?;
    Ok(folder)
}

fn kind_for(name: &str) -> String {
    let capitalise =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    name.split('-').map(capitalise).collect()
}

/// Replaces the project's copy of the SDK with this release's.
pub fn update_sdk(project: &Path) -> Result<()> {
    let (sdk, language) = (project.join(SDK_FOLDER), Language::of(project)?);
    ensure!(sdk.join("wit/operator.wit").is_file(), "{} is not a copy of the SDK", sdk.display());
    fs::remove_dir_all(sdk)?;
    write_sdk(project, language)
}

fn write_sdk(project: &Path, language: Language) -> Result<()> {
    language.sdk().iter().try_for_each(|(file, content)| write(&project.join(SDK_FOLDER).join(file), content))
}

fn write(file: &Path, content: &[u8]) -> Result<()> {
    let written = fs::create_dir_all(file.parent().expect("it is in a folder")).and_then(|()| fs::write(file, content));
    written.with_context(|| format!("cannot write {}", file.display()))
}

/// Builds the project, checks that a host would load it, and returns the component's path.
pub fn build(project: &Path) -> Result<PathBuf> {
    let language = Language::of(project)?;
    eprintln!("Building and compiling the component. The first time can take a minute or more.");
    let component = language.build(project)?;
    let plugin = davit_testkit::try_load(&component).map_err(Error::msg)?;
    let folder = project.join(OUTPUT_FOLDER);
    let path = folder.join(&plugin.manifest().name).with_extension("wasm");

    // The file is replaced in one step, since an operator may be watching the folder.
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o644)).tempfile_in(&folder)?;
    file.write_all(&component)?;
    file.persist(&path)?;
    Ok(path)
}
