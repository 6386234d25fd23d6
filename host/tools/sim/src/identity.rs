//! Stable identifiers that make each copy of a tree a different machine.

use serde_json::Value;
use sha2::{Digest, Sha256};

/// Maps a tree's identifiers to those of the BMC with this index. Index 0 keeps them.
///
/// The result depends only on the original value, so an identifier that a tree repeats in several
/// documents stays consistent.
#[derive(Clone, Copy)]
pub(crate) struct Identity(pub u32);

impl Identity {
    pub fn uuid(self, original: &str) -> String {
        self.derive(original, uuid_from)
    }

    pub fn mac(self, original: &str) -> String {
        self.derive(original, mac_from)
    }

    /// Replaces the identifiers at the top level of a document.
    pub fn replace_identifiers(self, document: &mut Value) {
        let Some(properties) = document.as_object_mut().filter(|_| self.0 != 0) else { return };
        for (name, value) in properties {
            let Value::String(text) = value else { continue };
            match name.as_str() {
                _ if text.is_empty() => {}
                "UUID" | "ServiceEntryPointUUID" => *text = self.uuid(text),
                "MACAddress" | "PermanentMACAddress" if is_mac(text) => *text = self.mac(text),
                "SerialNumber" => *text = format!("{text}-{}", self.0),
                _ => {}
            }
        }
    }

    fn derive(self, original: &str, from: fn(&str) -> String) -> String {
        match self.0 {
            0 => original.to_owned(),
            index => from(&format!("{index}/{}", original.to_lowercase())),
        }
    }
}

/// Derives a version 8 (custom) UUID from the seed.
pub(crate) fn uuid_from(seed: &str) -> String {
    let mut bytes = Sha256::digest(seed);
    bytes[6] = bytes[6] & 0x0f | 0x80;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

/// Derives a locally administered unicast MAC address from the seed.
pub(crate) fn mac_from(seed: &str) -> String {
    let mut bytes = Sha256::digest(seed);
    bytes[0] = bytes[0] & 0xfc | 0x02;
    bytes[..6].iter().map(|byte| hex::encode([*byte])).collect::<Vec<_>>().join(":")
}

/// A hash of `text`, as sixteen hexadecimal digits.
pub(crate) fn fingerprint(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

pub(crate) fn is_mac(text: &str) -> bool {
    text.len() == 17 && text.split(':').all(|octet| octet.len() == 2 && hex::decode(octet).is_ok())
}

/// Reverses the bytes of the UUID's first three groups, as firmware does that disagrees with SMBIOS on their order.
pub(crate) fn byte_swapped(uuid: &str) -> String {
    let swap = |(position, group): (usize, &str)| match hex::decode(group) {
        Ok(mut bytes) if position < 3 => {
            bytes.reverse();
            hex::encode(bytes)
        }
        _ => group.to_owned(),
    };
    uuid.split('-').enumerate().map(swap).collect::<Vec<_>>().join("-")
}
