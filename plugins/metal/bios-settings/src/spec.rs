//! The flow that a spec describes, against the BIOS as it is.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use davit_sdk::{Result, redfish};
use metal_api::{BiosSettingsSpec, FlowStep, Server};
use metal_firmware::{
    Site,
    hardware::{Attributes, Comparison, RegistryName, Wanted},
};
use metal_machine::{LONG_LIVED, problem};

/// By priority, and among equals as they are listed.
pub fn steps(spec: &BiosSettingsSpec) -> Vec<&FlowStep> {
    let mut steps: Vec<_> = spec.template.settings_flow.iter().collect();
    steps.sort_by_key(|step| step.priority);
    steps
}

pub fn repetition(spec: &BiosSettingsSpec) -> Option<String> {
    let (steps, mut names, mut keys) = (&spec.template.settings_flow, BTreeSet::new(), BTreeSet::new());
    if let Some(step) = steps.iter().find(|step| !names.insert(&step.name)) {
        return Some(format!("two steps are named {:?}", step.name));
    }
    let key = steps.iter().flat_map(|step| step.settings.keys()).find(|key| !keys.insert(*key))?;
    Some(format!("two steps set {key}"))
}

#[derive(Default)]
pub struct Bios {
    pub attributes: Attributes,
    /// Over all steps.
    pub comparison: Comparison,
}

impl Bios {
    pub fn compare(spec: &BiosSettingsSpec, site: &Site<Server>, max_age: Duration) -> Result<Self> {
        let mut wanted = BTreeMap::new();
        for (turn, step) in steps(spec).into_iter().enumerate() {
            wanted.extend(step.settings.iter().map(|(name, text)| (name.as_str(), Wanted { text, turn })));
        }
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        let system = site.resource(LONG_LIVED)?;
        let link =
            redfish::link(&system["Bios"]).ok_or_else(|| problem("NoBIOS", "the system has no Bios resource"))?;
        let attributes = Attributes::of_bios(&site.bmc, link, max_age)?;
        if attributes.current.is_empty() {
            return Err(problem("NoBIOS", "the BIOS shows no attributes; some do only after a first boot"));
        }
        let registry = RegistryName { family: "BiosAttributeRegistry", exact: attributes.registry.as_deref() };
        let comparison = Comparison::of(&site.bmc, &wanted, std::slice::from_ref(&attributes), registry)?;
        Ok(Self { attributes, comparison })
    }
}
