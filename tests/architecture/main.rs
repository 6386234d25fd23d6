//! Keeps the operator's imports pointing one way, between its crates and between the files of each.

mod imports;

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use davit_dev::Scratch;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Returns a line for each crate that is linked into this one. A crate of ours has its folder in the line.
fn linked_into(package: &str) -> BTreeSet<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.current_dir(ROOT).args(["tree", "--frozen", "--edges=normal", "--prefix=none", "--package", package]);
    let output = tree.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn the_pods_binary_has_no_tool_no_sdk_and_no_reconcilers_types() {
    let root = format!("({}/", Path::new(ROOT).canonicalize().unwrap().display());
    let linked = linked_into("davit-operator");
    let folders: BTreeSet<_> = linked.iter().filter_map(|line| line.split_once(&root)?.1.split(')').next()).collect();
    let outside = folders.iter().filter(|folder| !folder.starts_with("host/") || folder.starts_with("host/tools/"));
    assert_eq!(outside.collect::<Vec<_>>(), [&"plugins/contract"]);
}

#[test]
fn each_crate_knows_nothing_of_what_is_above_or_beside_it() {
    for (package, unknown) in [
        ("davit-services", &["wasmtime", "kube"][..]),
        ("davit-redfish", &["wasmtime", "kube"]),
        ("davit-cluster", &["wasmtime", "davit-policy"]),
        ("davit-sandbox", &["davit-policy", "kube"]),
        ("davit-trace", &["wasmtime", "kube"]),
        ("davit-gate", &["wasmtime", "davit-cluster"]),
        ("davit-controller", &["wasmtime", "davit-oci", "davit-bundle"]),
        ("davit-servers", &["wasmtime", "davit-oci", "davit-bundle"]),
        ("davit-lifecycle", &["davit-bundle"]),
    ] {
        let linked = linked_into(package);
        let names: BTreeSet<_> = linked.iter().filter_map(|line| line.split(' ').next()).collect();
        assert!(names.contains(package));
        assert_eq!(unknown.iter().find(|name| names.contains(*name)), None, "{package} depends on it");
    }
}

#[test]
fn no_files_of_the_operator_import_each_other_in_a_circle() {
    let folders = fs::read_dir(format!("{ROOT}/host")).unwrap().map(|entry| entry.unwrap().path());
    let crates: Vec<_> = folders.chain([Path::new(ROOT).join("plugins/contract")]).map(|it| it.join("src")).collect();
    let circles: Vec<_> = crates.iter().filter(|src| src.is_dir()).map(|src| (src, imports::in_circles(src))).collect();
    assert!(circles.len() > 10, "the operator's crates were not found");
    assert_eq!(Vec::from_iter(circles.iter().filter(|(_, files)| !files.is_empty())), [] as [&(_, _); 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export_a_child_module_and_an_inline_path() {
    let src = Scratch::new().unwrap();
    fs::create_dir(src.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod d; pub use b::B;"),
        ("a.rs", "use crate::{B}; pub struct A(B);"),
        ("b.rs", "mod c; pub struct B(c::C);"),
        ("b/c.rs", "pub struct C(super::super::a::A);"),
        ("d.rs", "use crate::a::A; #[cfg(test)] mod tests { use super::*; }"),
    ] {
        fs::write(src.path().join(file), text).unwrap();
    }
    assert_eq!(imports::in_circles(src.path()), ["a", "b", "b::c"]);
}
