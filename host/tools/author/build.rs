//! Embeds each language's SDK and template, as lists of files.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs, io,
    path::Path,
};

const ROOT: &str = "../../..";
/// The Rust SDK has these crates, and those of ours that they depend on.
const RUST_CRATES: [&str; 2] = ["metal-machine", "davit-testkit"];
/// What tools leave in a folder, and an example's link to its SDK.
const LEFT_OUT: [&str; 8] =
    ["sdk", "dist", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache", ".venv", "target"];

/// The Rust expression for each file's bytes, by the file's path in a project.
#[derive(Default)]
struct Files(BTreeMap<String, String>);

fn main() -> io::Result<()> {
    rust_sdk()?.save("rust-sdk")?;
    let mut template = Files::default();
    template.add("Cargo.toml", "host/tools/author/template/project.toml")?;
    template.add(".gitignore", "host/tools/author/template/gitignore")?;
    template.add("tests/component.rs", "host/tools/author/template/component.rs")?;
    template.add("src", "plugins/examples/server-hold/src")?;
    template.add("tests", "plugins/examples/server-hold/tests")?;
    // A project starts with tested versions of its dependencies.
    template.add("Cargo.lock", "Cargo.lock")?;
    template.save("rust-template")?;
    for language in ["go", "python", "javascript"] {
        let (mut sdk, mut template) = (Files::common()?, Files::default());
        sdk.add("", &format!("plugins/sdk-{language}"))?;
        sdk.save(&format!("{language}-sdk"))?;
        template.add("", &format!("plugins/examples/server-beacon/{language}"))?;
        template.add("tests/beacon.yaml", "plugins/examples/server-beacon/beacon.yaml")?;
        template.save(&format!("{language}-template"))?;
    }
    Ok(())
}

impl Files {
    fn common() -> io::Result<Self> {
        let mut files = Self::default();
        ["LICENSE", "wit"].into_iter().try_for_each(|path| files.add(path, path))?;
        Ok(files)
    }

    /// Adds a file or a folder of the repository under the path `to`.
    fn add(&mut self, to: &str, from: &str) -> io::Result<()> {
        println!("cargo::rerun-if-changed={ROOT}/{from}");
        self.add_path(Path::new(to), &Path::new(ROOT).join(from).canonicalize()?)
    }

    fn add_path(&mut self, to: &Path, from: &Path) -> io::Result<()> {
        if from.is_file() {
            self.0.insert(to.display().to_string(), format!("include_bytes!({from:?})"));
            return Ok(());
        }
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            if !LEFT_OUT.iter().any(|it| name == *it) {
                self.add_path(&to.join(&name), &from.join(&name))?;
            }
        }
        Ok(())
    }

    fn add_text(&mut self, to: &str, text: &str) {
        self.0.insert(to.into(), format!("{text:?}.as_bytes()"));
    }

    fn save(self, name: &str) -> io::Result<()> {
        let entries: String = self.0.iter().map(|(path, bytes)| format!("({path:?}, {bytes}),")).collect();
        fs::write(format!("{}/{name}.rs", env::var("OUT_DIR").expect("cargo sets it")), format!("[{entries}]"))
    }
}

fn read(file: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed={ROOT}/{file}");
    fs::read_to_string(Path::new(ROOT).join(file))
}

/// The SDK's crates keep the layout that they have here, in a workspace with only what they inherit from Davit's.
fn rust_sdk() -> io::Result<Files> {
    let (ours, mut files) = (read("Cargo.toml")?, Files::common()?);
    let inherited = &ours
        [ours.find("[workspace.package]").expect("it has one")..ours.find("[workspace.lints").expect("it has them")];
    let folder_of = |name: &str| {
        inherited.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = { path = \"")?.split('"').next())
    };
    let (mut keys, mut members, mut pending) =
        (BTreeSet::new(), BTreeSet::new(), RUST_CRATES.map(String::from).to_vec());
    while let Some(key) = pending.pop() {
        if let Some(folder) = folder_of(&key).filter(|folder| members.insert(*folder)) {
            let manifest = read(&format!("{folder}/Cargo.toml"))?;
            let manifest = manifest.split("[dev-dependencies]").next().expect("there is a first part");
            let inheriting = manifest.lines().filter(|line| line.contains("workspace = true"));
            pending.extend(inheriting.filter_map(|line| line.split(['.', ' ']).next()).map(String::from));
            files.add_text(&format!("{folder}/Cargo.toml"), manifest);
            files.add(&format!("{folder}/src"), &format!("{folder}/src"))?;
        }
        keys.insert(key);
    }
    let is_kept =
        |line: &&str| line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| keys.contains(key));
    let (kept, members) = (Vec::from_iter(inherited.lines().filter(is_kept)).join("\n"), Vec::from_iter(members));
    files.add_text(
        "Cargo.toml",
        &format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n{kept}\n[workspace.lints]\n"),
    );
    Ok(files)
}
