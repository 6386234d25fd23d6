//! The versions that plugins report for the software that they install.

use std::collections::BTreeMap;

use davit_services::{Fault, OperandVersion};

const MAX_OPERANDS: usize = 64;
const MAX_TEXT_BYTES: usize = 128;

/// The versions of each plugin's operands.
#[derive(Default)]
pub struct OperandVersions(BTreeMap<String, BTreeMap<String, String>>);

impl OperandVersions {
    /// Sets or removes a version. Returns whether to wake the keys that follow versions, which an equal one does too.
    pub fn set(&mut self, plugin: &str, operand: String, version: Option<String>) -> Result<bool, Fault> {
        let own = self.0.entry(plugin.into()).or_default();
        let Some(version) = version else { return Ok(own.remove(&operand).is_some()) };
        // The operand and its version become labels of a metric.
        let is_plain = |text: &str| {
            text.len() <= MAX_TEXT_BYTES && !text.contains(|c: char| c.is_control() || c == '"' || c == '\\')
        };
        if !is_plain(&operand) || !is_plain(&version) {
            return Err(Fault::Contract(format!(
                "an operand and its version are plain text of at most {MAX_TEXT_BYTES} bytes"
            )));
        }
        if own.len() >= MAX_OPERANDS && !own.contains_key(&operand) {
            return Err(Fault::Contract(format!("a plugin has at most {MAX_OPERANDS} operands")));
        }
        own.insert(operand, version);
        Ok(true)
    }

    pub fn forget(&mut self, plugin: &str) {
        self.0.remove(plugin);
    }

    pub fn all(&self) -> Vec<OperandVersion> {
        let entries = self.0.iter().flat_map(|(plugin, own)| own.iter().map(move |entry| (plugin, entry)));
        let entry = |(plugin, (operand, version)): (&String, (&String, &String))| OperandVersion {
            plugin: plugin.clone(),
            operand: operand.clone(),
            version: version.clone(),
        };
        entries.map(entry).collect()
    }
}
