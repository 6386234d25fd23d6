//! The values that flags and the environment give to plugins' settings.

use std::{collections::BTreeMap, env, fs::File, io::Read};

use davit_contract::{Manifest, SettingError, SettingType, Settings};

const MAX_SETTING_FILE_BYTES: u64 = 1 << 20;

/// The settings that the administrator has given on the command line, as text.
#[derive(Default)]
pub struct SettingValues {
    /// Values by setting, for every plugin that declares a setting of that name.
    pub shared: BTreeMap<String, String>,
    /// Values by plugin and then by setting. They take precedence over the shared ones.
    pub own: BTreeMap<String, BTreeMap<String, String>>,
}

impl SettingValues {
    pub fn resolve(&self, manifest: &Manifest) -> Result<Settings, SettingError> {
        self.resolve_with(manifest, &BTreeMap::new())
    }

    /// Resolves the settings with a Plugin object's `overrides` on top.
    ///
    /// An override of type file is the text itself and never a path, so a Plugin's author cannot read the pod's files.
    pub(crate) fn resolve_with(
        &self,
        manifest: &Manifest,
        overrides: &BTreeMap<String, String>,
    ) -> Result<Settings, SettingError> {
        let own = self.own.get(&manifest.name);
        Settings::resolve(&manifest.settings, |setting| {
            if let Some(text) = overrides.get(&setting.name) {
                return Ok(Some(text.clone()));
            }
            let given = own.and_then(|own| own.get(&setting.name)).or(self.shared.get(&setting.name)).cloned();
            match given.or_else(|| env::var(setting.env.as_ref()?).ok()).filter(|text| !text.is_empty()) {
                Some(path) if setting.r#type == SettingType::File => {
                    read_setting_file(&path).map(Some).map_err(|cause| format!("{path}: {cause}"))
                }
                text => Ok(text),
            }
        })
    }

    /// Returns the names that were set for this plugin and that it does not declare.
    pub fn undeclared<'a>(&'a self, manifest: &'a Manifest) -> impl Iterator<Item = &'a String> {
        let names = self.own.get(&manifest.name).into_iter().flat_map(BTreeMap::keys);
        names.filter(|name| !manifest.settings.iter().any(|setting| setting.name == **name))
    }
}

pub fn read_setting_file(path: &str) -> std::io::Result<String> {
    let mut file = File::open(path)?.take(MAX_SETTING_FILE_BYTES + 1);
    let mut text = String::new();
    let read = file.read_to_string(&mut text);
    if file.limit() == 0 { Err(std::io::Error::other("it is larger than 1 MiB")) } else { read.map(|_| text) }
}
