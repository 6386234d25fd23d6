//! Resolves a BMCSettings' variables. A Secret's value stays in the host, and a placeholder stands for it.
//!
//! Such a value cannot be compared with the BMC's, so a condition records the fingerprints of those that were written.

use std::collections::BTreeMap;

use davit_sdk::{
    Conditions, Error, Kind, Metadata, ObjectRef, Resource, Result, cache, cluster,
    redfish::{Encoding, SecretField},
    secrets::{self, BodySecret, SecretRef},
    stable_hash,
};
use metal_api::{Bmc, BmcSettingsSpec, KeyRef, VariableSource, record::ConditionValues};
use metal_firmware::{
    Scope,
    journal::{ConditionName, Journal},
};
use metal_machine::persistent_error;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    expansion::{PLACEHOLDER, expand, holds_secret, text_at},
    request_setting,
};

/// The condition whose value is [`Resolved::digest`], as it was for the flow's last writes.
const RESOLVED: ConditionName = ConditionName("VariablesResolved", "Resolved");

#[derive(Clone, Serialize, Deserialize)]
pub struct ConfigMap {
    metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Resource for ConfigMap {
    const KIND: Kind = Kind::new("v1", "ConfigMap");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// A spec's settings with its variables replaced.
#[derive(Default)]
pub struct Resolved {
    pub settings: BTreeMap<String, String>,
    pub secrets: Vec<BodySecret>,
    values: BTreeMap<String, String>,
    fingerprints: Vec<String>,
}

impl Resolved {
    pub fn of(scope: &mut Scope<BmcSettingsSpec>) -> Result<Self> {
        let template = scope.spec().template.clone();
        let mut resolved = Self { settings: template.settings, ..Self::default() };
        for (slot, variable) in template.variables.iter().enumerate() {
            let named =
                |error: Error| Error { message: format!("the variable {}: {}", variable.key, error.message), ..error };
            let value = resolved.read(scope, slot, &variable.value_from).map_err(named)?;
            if resolved.values.insert(variable.key.clone(), value).is_some() {
                return Err(named(invalid("it is defined twice".into())));
            }
        }
        for (key, text) in resolved.settings.iter_mut().filter(|_| !template.variables.is_empty()) {
            let is_json = request_setting::is_request(key);
            let lookup = |name: &str| {
                resolved.values.get(name).map(|value| if is_json { json_escaped(value) } else { value.clone() })
            };
            *text = expand(text, lookup).map_err(|cause| invalid(format!("{key} {cause}")))?;
        }
        Ok(resolved)
    }

    fn read(&mut self, scope: &mut Scope<BmcSettingsSpec>, slot: usize, source: &VariableSource) -> Result<String> {
        let text = match source {
            VariableSource { field_ref: Some(field), .. } => {
                field_of(&scope.to_json()?, "the BMCSettings", &field.field_path)?
            }
            VariableSource { object_field_ref: Some(source), .. } if source.kind == Bmc::KIND.kind => {
                let bmc = Bmc::KIND.named(&self.name(&source.name)?);
                scope.follow(slot, &bmc);
                let object =
                    cache::get::<Bmc>(None, &bmc.name)?.ok_or_else(|| missing(format!("{bmc} does not exist")))?;
                field_of(&object.to_json()?, &bmc.to_string(), &source.field.field_path)?
            }
            VariableSource { config_map_key_ref: Some(entry), .. } => {
                let (map, key) = self.locate(scope, slot, &ConfigMap::KIND, entry)?;
                let object = cluster::get::<ConfigMap>(map.namespace.as_deref(), &map.name)?
                    .ok_or_else(|| missing(format!("{map} does not exist")))?;
                object.data.get(&key).cloned().ok_or_else(|| missing(format!("{map} has no key {key:?}")))?
            }
            VariableSource { secret_key_ref: Some(entry), .. } => {
                let (object, key) = self.locate(scope, slot, &Kind::SECRET, entry)?;
                let secret = SecretRef {
                    object,
                    fields: vec![SecretField { pointer: format!("/data/{key}"), encoding: Encoding::Base64 }],
                };
                let placeholder = format!("{PLACEHOLDER}{slot}>");
                self.fingerprints.push(secrets::fingerprint(&secret)?);
                self.secrets.push(BodySecret { placeholder: placeholder.clone(), secret });
                return Ok(placeholder);
            }
            _ => return Err(invalid("it needs a source, and an objectFieldRef must be to a BMC".into())),
        };
        self.expand(&text)
    }

    fn expand(&self, text: &str) -> Result<String> {
        expand(text, |key| self.values.get(key).cloned()).map_err(|cause| invalid(format!("it {cause}")))
    }

    fn name(&self, text: &str) -> Result<String> {
        let name = self.expand(text)?;
        let is_name =
            (1..=253).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if is_name { Ok(name) } else { Err(invalid(format!("{name:.100?} is not a valid name or key"))) }
    }

    /// Returns the object and the key of an entry.
    fn locate(
        &self,
        scope: &mut Scope<BmcSettingsSpec>,
        slot: usize,
        kind: &Kind,
        entry: &KeyRef,
    ) -> Result<(ObjectRef, String)> {
        let object = kind.object(Some(&self.name(&entry.namespace)?), &self.name(&entry.name)?);
        if object.namespace.as_deref() != Some(scope.source_namespace()) {
            return Err(invalid(format!(
                "{object} is outside --firmware-source-namespace, which is {}",
                scope.source_namespace()
            )));
        }
        scope.follow(slot, &object);
        Ok((object, self.name(&entry.key)?))
    }

    /// A digest of all settings, and one of those that hold secrets.
    fn digest(&self) -> [String; 2] {
        let with_secrets: Vec<_> = self.settings.iter().filter(|(_, text)| holds_secret(text)).collect();
        [json!(self.settings), json!([with_secrets, self.fingerprints])]
            .map(|part| format!("{:016x}", stable_hash(&part.to_string())))
    }

    pub fn record(&self, journal: &mut Conditions) {
        if !self.values.is_empty() {
            journal.set_true(RESOLVED, "the variables have values");
            journal.set_value(RESOLVED.0, &self.digest().join(" "));
        }
    }

    /// Whether any value differs from the recorded ones. metal-operator records none, and its writes are trusted.
    pub fn has_changed(&self, journal: &Conditions) -> bool {
        journal.value(RESOLVED.0).is_some_and(|recorded| recorded != self.digest().join(" "))
    }

    /// Like [`Self::has_changed`], for the settings that hold secrets.
    pub fn have_secrets_changed(&self, journal: &Conditions) -> bool {
        let [_, secrets] = self.digest();
        journal.value(RESOLVED.0).is_some_and(|recorded| !recorded.ends_with(&secrets))
    }
}

fn field_of(object: &Value, name: &str, path: &str) -> Result<String> {
    text_at(object, path).map(Into::into).ok_or_else(|| missing(format!("{name} has no text at {path}")))
}

/// The text as it is written between the quotes of a JSON string.
fn json_escaped(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn invalid(message: String) -> Error {
    persistent_error("InvalidVariable", message)
}

fn missing(message: String) -> Error {
    persistent_error("VariableNotFound", message)
}
