//! Checks that a component says nothing of the machine that built it.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use davit_dev::Scratch;
use davit_tests::{released::RELEASES, run};
use tokio::process::Command;

use crate::DAVIT;

fn home_of(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| env::home_dir().unwrap().join(default), PathBuf::from)
}

fn assert_has_no_builder_path(name: &str, component: &[u8], folders: &[&Path]) {
    let text = String::from_utf8_lossy(component);
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap();
    let (cargo_home, mut paths) = (home_of("CARGO_HOME", ".cargo"), vec![format!("{}/plugins/", checkout.display())]);
    paths.extend(folders.iter().chain([&&*cargo_home]).map(|folder| folder.display().to_string()));
    paths.extend(["/registry/src/index.", "crates.io", "/git/checkouts/", "/rustlib/", "/target/"].map(String::from));
    for path in paths {
        let found = text.find(&path).map(|at| String::from_iter(text[at..].chars().take(100)));
        assert_eq!(found, None, "{name} has a path of its builder");
    }
}

#[test]
fn no_bundled_or_kept_component_has_a_path_of_its_builder() {
    for (name, component) in davit_bundle::PLUGINS {
        assert_has_no_builder_path(name, component, &[]);
    }
    for release in RELEASES {
        for plugin in release.names_in("plugins") {
            assert_has_no_builder_path(&plugin, &release.component(&plugin), &[]);
        }
    }
}

/// Makes a project in `home` and builds it, as a user whose home that is and who has fetched the same crates.
async fn build_in(home: &Path) -> Vec<u8> {
    let cargo_home = home.join(".cargo");
    fs::create_dir_all(&cargo_home).unwrap();
    for shared in ["registry", "config.toml", ".package-cache"] {
        let original = home_of("CARGO_HOME", ".cargo").join(shared);
        if original.exists() {
            symlink(original, cargo_home.join(shared)).unwrap();
        }
    }
    run(Command::new(DAVIT).args(["plugin", "new", "burn-in"]).current_dir(home)).await.unwrap();
    let mut build = Command::new(DAVIT);
    build.args(["plugin", "build"]).current_dir(home.join("burn-in")).env_remove("CARGO_TARGET_DIR");
    build.env("HOME", home).env("CARGO_HOME", cargo_home).env("RUSTUP_HOME", home_of("RUSTUP_HOME", ".rustup"));
    run(build.env("CARGO_NET_OFFLINE", "true")).await.unwrap();
    fs::read(home.join("burn-in/dist/burn-in.wasm")).unwrap()
}

#[tokio::test]
async fn a_project_has_one_digest_whatever_its_folder_and_the_home_of_its_builder() {
    let folder = Scratch::new().unwrap();
    let homes = ["a", "another user/with=a longer home"].map(|name| folder.path().join(name));
    let (first, second) = tokio::join!(build_in(&homes[0]), build_in(&homes[1]));
    assert_has_no_builder_path("the project's component", &first, &[folder.path()]);
    assert!(first == second, "the two builds differ");
}
