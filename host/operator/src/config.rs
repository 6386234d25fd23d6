use std::{collections::BTreeMap, env, fs::File, io::Read, path::PathBuf};

use davit_contract::{Manifest, SettingError, SettingType, Settings};
use davit_sandbox::Compiler;

const MAX_SETTING_FILE_BYTES: u64 = 1 << 20;

pub struct Config {
    pub client: kube::Client,
    /// As `host:port`, for metrics.
    pub api_server: String,
    /// Those that are on.
    pub bundled: Vec<Bundled>,
    pub plugin_dir: Option<PathBuf>,
    pub settings: SettingValues,
    pub compiler: Compiler,
    /// Keeps the components that Plugin objects name.
    pub cache_dir: Option<PathBuf>,
    pub redfish: davit_redfish::Config,
    pub lease: Option<LeaseConfig>,
    pub webhook: Option<WebhookConfig>,
    /// Where to serve `/healthz` and `/readyz`.
    pub health_address: Option<String>,
    pub metrics: Option<MetricsConfig>,
    /// Effects are only reported, and no plugin listens.
    pub is_dry_run: bool,
    /// Takes a level on klog's scale.
    pub set_verbosity: Box<dyn Fn(u8) + Send + Sync>,
}

#[derive(Clone, Copy)]
pub struct Bundled {
    pub name: &'static str,
    pub component: &'static [u8],
    /// If it can never run, the operator ends.
    pub is_essential: bool,
}

pub struct LeaseConfig {
    pub namespace: String,
    pub name: String,
}

pub struct WebhookConfig {
    pub address: String,
    pub files: CertificateFiles,
}

pub struct MetricsConfig {
    pub address: String,
    /// Over TLS, and only to those whom Kubernetes allows.
    pub is_secure: bool,
    /// Without them, the certificate is self-signed.
    pub files: Option<CertificateFiles>,
}

#[derive(Debug)]
pub struct CertificateFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// What the administrator has said, as text.
#[derive(Default)]
pub struct SettingValues {
    /// For every plugin that declares a setting of that name.
    pub shared: BTreeMap<String, String>,
    /// By plugin name. These win.
    pub own: BTreeMap<String, BTreeMap<String, String>>,
}

impl SettingValues {
    pub fn resolve(&self, manifest: &Manifest) -> Result<Settings, SettingError> {
        self.resolve_with(manifest, &BTreeMap::new())
    }

    /// `overrides` are a Plugin object's, in which a file is its text: whoever writes those may not read ours.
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
                    read_text(&path).map(Some).map_err(|cause| format!("{path}: {cause}"))
                }
                text => Ok(text),
            }
        })
    }

    /// Names that were set for this plugin and that it does not declare.
    pub fn undeclared<'a>(&'a self, manifest: &'a Manifest) -> impl Iterator<Item = &'a String> {
        let names = self.own.get(&manifest.name).into_iter().flat_map(BTreeMap::keys);
        names.filter(|name| !manifest.settings.iter().any(|setting| setting.name == **name))
    }
}

pub fn read_text(path: &str) -> std::io::Result<String> {
    let mut file = File::open(path)?.take(MAX_SETTING_FILE_BYTES + 1);
    let mut text = String::new();
    let read = file.read_to_string(&mut text);
    if file.limit() == 0 { Err(std::io::Error::other("it is larger than 1 MiB")) } else { read.map(|_| text) }
}
