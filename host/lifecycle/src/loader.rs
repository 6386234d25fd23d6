//! Loads a source's component, and gives it its settings and its grant.

use std::sync::Arc;

use davit_api::Grants;
use davit_contract::Manifest;
use davit_gate::{GateContext, GatedPlugin};
use davit_policy::{grants_for, missing_grants};
use davit_sandbox::{Digest, Plugin, Sandbox};
use davit_signature::PublicKey;

use crate::{
    desired::{Location, PluginSource},
    error::StartError,
    fetch::Fetcher,
    settings::SettingValues,
    signature,
};

pub struct Loader {
    pub fetcher: Fetcher,
    pub sandbox: Sandbox,
    pub settings: SettingValues,
    /// The administrator's keys, of which one must have signed every plugin that is not bundled.
    pub public_keys: Vec<PublicKey>,
}

impl Loader {
    /// Checks the component's signature, compiles it, and checks that it is the plugin of this name.
    pub async fn compile(&self, name: &str, source: &PluginSource, bytes: &[u8]) -> Result<Plugin, StartError> {
        signature::check(&self.fetcher, &self.public_keys, &source.location, bytes).await?;
        let digest =
            if let Location::Bundled(embedded) = &source.location { embedded.digest } else { Digest::of(bytes) };
        let plugin =
            self.sandbox.load_with_digest(bytes, digest, source.sandbox_limits()).await.map_err(StartError::refused)?;
        let Manifest { name: own, settings, .. } = plugin.manifest();
        if own != name {
            return Err(StartError::Refused(match source.location {
                Location::File(_) => format!("it is the plugin {own:?}, so its file must be named {own}.wasm"),
                _ => format!("it is the plugin {own:?}, so its Plugin must have that name"),
            }));
        }
        if let Some(key) = source.settings.keys().find(|key| settings.iter().all(|setting| setting.name != **key)) {
            return Err(StartError::Refused(format!("it has no setting {key:?}")));
        }
        for setting in self.settings.undeclared(plugin.manifest()) {
            tracing::warn!(plugin = name, setting, "the plugin has no such setting");
        }
        Ok(plugin)
    }

    /// Resolves the plugin's settings and puts it behind the gate, provided that it is granted what it asks for.
    pub async fn configure(
        &self,
        plugin: Arc<Plugin>,
        source: &PluginSource,
        gate: GateContext,
    ) -> Result<GatedPlugin, StartError> {
        // The grant for the host's settings is checked before the plugin sees them, since its refusal could quote them.
        let host_settings = grants_for(plugin.manifest()).host_settings;
        check_grants(source, &Grants { host_settings, ..Grants::default() })?;
        let settings = self.settings.resolve_with(plugin.manifest(), &source.settings).map_err(StartError::waiting)?;
        let gated = GatedPlugin::new(plugin, settings, gate).await.map_err(StartError::refused)?;
        check_grants(source, &grants_for(gated.manifest()))?;
        Ok(gated)
    }
}

/// Only a Plugin object limits grants. Whoever can place a file or choose the image is trusted with all that it asks.
fn check_grants(source: &PluginSource, asked: &Grants) -> Result<(), StartError> {
    let Location::Object(_, granted) = &source.location else { return Ok(()) };
    let missing = missing_grants(asked, granted);
    if missing.is_empty() { Ok(()) } else { Err(StartError::MissingGrants(missing)) }
}
