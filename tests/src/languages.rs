//! Builds the examples that are written in other languages than Rust.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use davit_dev::Scratch;
use tokio::process::Command;

use crate::{fixtures, run};

pub const ALL: [&str; 4] = ["rust", "go", "python", "javascript"];
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A folder outside the checkout, whose projects find the Python and JavaScript tools that `make` has installed.
pub struct Workbench {
    davit: PathBuf,
    pub folder: Scratch,
}

impl Workbench {
    pub fn new(davit: impl AsRef<Path>) -> Self {
        let folder = Scratch::new().unwrap();
        symlink(format!("{ROOT}/.tools/javascript/node_modules"), folder.path().join("node_modules")).unwrap();
        Self { davit: davit.as_ref().canonicalize().unwrap(), folder }
    }

    /// Runs a shell command in a folder of the workbench, with `davit` on its PATH.
    pub async fn shell(&self, folder: &str, script: &str) -> Result<String, String> {
        let path = format!(
            "{}:{ROOT}/.tools/venv/bin:{}",
            self.davit.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        run(Command::new("bash").args(["-ec", script]).current_dir(self.folder.path().join(folder)).env("PATH", path))
            .await
    }

    /// Copies a project of the repository here, and builds it.
    pub async fn build(&self, project: &str) -> Vec<u8> {
        let copy = project.replace('/', "-");
        self.shell("", &format!("cp -rL '{ROOT}/{project}' {copy}")).await.unwrap();
        let printed = self.shell(&copy, "davit plugin build 2>&1").await.unwrap();
        let file = printed.lines().last().and_then(|line| line.split(' ').next()).unwrap();
        fs::read(self.folder.path().join(copy).join(file)).unwrap()
    }

    pub async fn sample_controller(&self, language: &str) -> Vec<u8> {
        match language {
            "rust" => fixtures::built("sample-controller").into(),
            _ => self.build(&format!("plugins/examples/sample-controller/{language}")).await,
        }
    }
}
