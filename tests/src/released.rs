//! Reads what `tests/released` keeps of each release.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{fixtures, objects::*};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/released");

/// One release's folder, by its version.
#[derive(Clone, Copy, Debug)]
pub struct Release(pub &'static str);

pub const RELEASES: [Release; 1] = [Release("0.1.0")];

impl Release {
    pub fn path(self, file: &str) -> PathBuf {
        Path::new(FOLDER).join(self.0).join(file)
    }

    /// Panics if the file is missing or empty, so that no check passes for lack of data.
    pub fn text(self, file: &str) -> String {
        let text = fs::read_to_string(self.path(file)).unwrap_or_else(|cause| panic!("{self:?} {file}: {cause}"));
        assert!(!text.is_empty(), "{self:?} {file} is empty");
        text
    }

    /// Returns the sorted names in a folder, and panics if there are none.
    pub fn names_in(self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap_or_else(|cause| panic!("{self:?} {folder}: {cause}"));
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        assert!(!names.is_empty(), "{self:?} {folder} is empty");
        names.sort();
        names
    }

    pub fn component_path(self, plugin: &str) -> PathBuf {
        self.path(&format!("components/{plugin}.wasm"))
    }

    pub fn component(self, plugin: &str) -> Vec<u8> {
        fs::read(self.component_path(plugin)).unwrap_or_else(|cause| panic!("{self:?} {plugin}: {cause}"))
    }
}

/// Returns the ConfigMap that has the plugin `frozen` do what `name` says, with the BMC at `origin` and the HTTP
/// server at `url`.
pub fn frozen_order(name: &str, origin: &str, url: &str) -> Value {
    fixtures::order(name, "", origin).with(json!({"data": {"url": url}}))
}
