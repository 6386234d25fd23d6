//! The requests that would give a BMC its settings.

use std::{collections::BTreeMap, time::Duration};

use davit_sdk::Result;
use metal_api::{Bmc, BmcSettingsSpec};
use metal_firmware::{
    Request, Site,
    hardware::{Attributes, Comparison, RegistryName, Wanted},
};
use metal_machine::{LONG_LIVED, links};

use crate::document::{Document, Finding};

#[derive(Default)]
pub struct Plan {
    /// The spec's keys that the BMC does not satisfy.
    pub differing: Vec<String>,
    /// What is wrong with the spec.
    pub faults: Vec<String>,
    /// Describes what somebody else has left pending.
    pub foreign: Option<String>,
    pub requests: Vec<Request>,
    pub needs_reset: bool,
}

impl Plan {
    pub fn new(spec: &BmcSettingsSpec, site: &Site<Bmc>, max_age: Duration) -> Result<Self> {
        let (mut plan, mut attributes) = (Self::default(), BTreeMap::new());
        for (key, text) in &spec.template.settings {
            let finding = match Document::parse(key, text) {
                None => {
                    attributes.insert(key.as_str(), Wanted { text, turn: 0 });
                    continue;
                }
                Some(Ok(document)) => document.compare(&site.bmc, max_age)?,
                Some(Err(fault)) => Finding::Impossible(fault),
            };
            match finding {
                Finding::Satisfied => continue,
                Finding::Send(request) => plan.requests.push(*request),
                Finding::Impossible(fault) => plan.faults.push(format!("{key} {fault}")),
            }
            plan.differing.push(key.clone());
        }
        if !attributes.is_empty() {
            plan.add_attributes(&attributes, site, max_age)?;
        }
        Ok(plan)
    }

    /// Dell spreads them over several resources, and each takes a request of its own.
    fn add_attributes(&mut self, wanted: &BTreeMap<&str, Wanted>, site: &Site<Bmc>, max_age: Duration) -> Result<()> {
        let manager = site.resource(LONG_LIVED)?;
        let groups = links(&manager["Links"]["Oem"]["Dell"]["DellAttributes"]);
        let groups: Vec<_> = groups.map(|link| Attributes::read(&site.bmc, link, max_age)).collect::<Result<_>>()?;
        if groups.is_empty() {
            let names: Vec<_> = wanted.keys().map(|name| name.to_string()).collect();
            let hint = "only Dell's BMCs have named attributes; write \"PATCH <path>\" with a JSON object as its value";
            self.faults.push(format!("{}: {hint}", names.join(", ")));
            self.differing.extend(names);
            return Ok(());
        }
        let registry = RegistryName { family: "ManagerAttributeRegistry", exact: None };
        let comparison = Comparison::of(&site.bmc, wanted, &groups, registry)?;
        for group in &groups {
            let mut values = comparison.writes();
            values.retain(|name, _| group.current.contains_key(name));
            self.requests.extend((!values.is_empty()).then(|| group.write(values, "Immediate")));
        }
        self.faults.extend(comparison.objection());
        self.needs_reset = comparison.needs_reset();
        self.foreign = (self.needs_reset && !comparison.foreign.is_empty()).then(|| comparison.describe_foreign());
        self.differing.extend(comparison.changes.into_keys());
        Ok(())
    }
}
