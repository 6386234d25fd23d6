//! Loads the third-party data, which is not in the repository.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use davit_sim::Tree;
use serde_json::Value;

fn folder(name: &str) -> PathBuf {
    Path::new(&env::var_os("DAVIT_DATA").expect("run this through `make conformance`")).join(name)
}

/// Parses the YAML files of a folder, in order of their names.
pub fn documents_in(folder: &Path) -> Vec<Value> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.iter().map(|file| serde_saphyr::from_str(&fs::read_to_string(file).unwrap()).unwrap()).collect()
}

pub fn upstream_crds(family: &str) -> Vec<Value> {
    documents_in(&folder("upstream-crds").join(family))
}

/// The CRDs of a release of metal-operator, of its main branch `head`, or of `maintenance-operator`.
pub fn release_crds(release: &str) -> Vec<Value> {
    documents_in(&folder("upstream-releases").join(release))
}

pub fn capture(name: &str) -> Tree {
    Tree::from_capture(&fs::read(folder("redfish-captures").join(format!("{name}.json"))).unwrap()).unwrap()
}

/// A row of a Markdown table, with its cells by column title.
pub type Row = BTreeMap<String, String>;

/// Parses the table under a heading of the captures' README, which lists what each capture should yield.
pub fn expected(heading: &str) -> Vec<Row> {
    let readme = fs::read_to_string(folder("redfish-captures").join("README.md")).unwrap();
    let (_, section) = readme.split_once(&format!("### {heading}\n")).unwrap();
    let table = section.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    let cells =
        |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect::<Vec<_>>();
    let lines: Vec<_> = table.map(cells).collect();
    lines[2..].iter().map(|line| lines[0].iter().cloned().zip(line.iter().cloned()).collect()).collect()
}
