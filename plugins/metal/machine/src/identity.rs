//! Recognises a physical machine by several identifiers, since any one of them can be absent, shared or changed.

use std::time::Duration;

use davit_sdk::{ErrorKind, Resource, Result, redfish};
use metal_api::{Server, mac_digits, names, record::Record};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{LONG_LIVED, Machine, Manager, System, persistent_error, same_resource, text, uuid};

/// The serial numbers that firmware shows where nobody has entered one, in lower case.
const PLACEHOLDER_SERIALS: [&str; 10] = [
    "0123456789",
    "123456789",
    "1234567890",
    "default string",
    "n/a",
    "none",
    "not specified",
    "system serial number",
    "to be filled by o.e.m.",
    "unknown",
];

/// A machine's identifiers, without placeholders. A Server records them in an annotation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
    #[serde(rename = "bmcUUID", skip_serializing_if = "Option::is_none")]
    pub bmc_uuid: Option<String>,
    #[serde(rename = "bmcMAC", skip_serializing_if = "Option::is_none")]
    pub bmc_mac: Option<String>,
    /// The address at which the BMC was reached. It counts only where the BMC's MAC and UUID cannot be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

impl Record for Identity {
    const ANNOTATION: &str = "davit.dev/machine";
}

/// How the machine that answers relates to its Server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdentityMatch {
    AsRecorded,
    /// The Server has no record yet, or the record needs updating.
    Learned(Identity),
    /// The same board has another UUID, as after some changes to the BIOS.
    UuidChanged(Identity),
    /// The machine is a different one, which a person has accepted.
    Replaced(Identity),
    /// The machine is a different one. The message says what differs and what to do about it.
    Wrong(String),
}

/// Whether two identifiers are equal. `None` unless both are known.
fn agree(a: &Option<String>, b: &Option<String>) -> Option<bool> {
    Some(a.as_ref()? == b.as_ref()?)
}

fn real_uuid(uuid: &str) -> Option<String> {
    let is_real = uuid.contains(|c| !matches!(c, '0' | 'f' | 'F' | '-')) && !uuid::is_placeholder(uuid);
    (is_real && !uuid::is_derived(uuid)).then(|| uuid.trim().to_lowercase())
}

fn real_serial(serial: &str) -> Option<String> {
    let serial = serial.trim();
    let is_filler = serial.chars().all(|c| serial.starts_with(c));
    (!is_filler && !PLACEHOLDER_SERIALS.contains(&serial.to_lowercase().as_str())).then(|| serial.into())
}

impl Identity {
    fn of_system(system: &System, uri: &str) -> Self {
        let (uuid, serial) = (system.uuid.as_deref().and_then(real_uuid), system.serial_number.as_deref());
        Self { uri: uri.into(), uuid, serial: serial.and_then(real_serial), ..Self::default() }
    }

    /// The identity that a Server has recorded, or else the one that its spec and status give.
    pub fn of_server(server: &Server) -> Self {
        Self::of(server).unwrap_or_else(|| Self {
            uri: server.spec.system_uri().unwrap_or_default().into(),
            uuid: real_uuid(server.spec.system_uuid()),
            serial: server.status.serial_number.as_deref().and_then(real_serial),
            ..Self::default()
        })
    }

    /// A digest of the identity that fits in a label. It survives a move of the BMC, unless only the address is known.
    pub fn fingerprint(&self) -> String {
        let uuid = self.uuid.as_deref().and_then(|uuid| uuid::byte_orders(uuid).into_iter().min());
        let identifiers = [&uuid, &self.serial, &self.bmc_uuid, &self.bmc_mac];
        let address = self.address.as_ref().filter(|_| identifiers.iter().all(|identifier| identifier.is_none()));
        let path = self.uri.trim_end_matches('/').to_lowercase();
        hex::encode(&Sha256::digest(serde_json::json!([path, identifiers, address]).to_string())[..10])
    }

    fn uuids_agree(&self, other: &Self) -> Option<bool> {
        Some(uuid::same(self.uuid.as_ref()?, other.uuid.as_ref()?))
    }

    /// Some BMCs make up a new UUID when they are reset, so the MAC address comes first.
    fn bmcs_agree(&self, other: &Self) -> Option<bool> {
        agree(&self.bmc_mac, &other.bmc_mac).or(agree(&self.bmc_uuid, &other.bmc_uuid))
    }

    fn contradicts(&self, other: &Self) -> bool {
        [self.uuids_agree(other), agree(&self.serial, &other.serial), self.bmcs_agree(other)].contains(&Some(false))
    }

    /// Whether there is evidence that both are one machine.
    pub fn is_same(&self, other: &Self) -> bool {
        let bmc = self.bmcs_agree(other).or(agree(&self.address, &other.address).filter(|same| *same));
        same_resource(&self.uri, &other.uri)
            && match (self.uuids_agree(other), agree(&self.serial, &other.serial), bmc) {
                (_, Some(false), _) | (_, _, Some(false)) => false,
                (Some(true), ..) | (_, Some(true), Some(true)) | (None, _, Some(true)) => true,
                _ => false,
            }
    }

    /// Updates the identity from `seen`, but keeps identifiers that `seen` lacks, since a BMC may omit one at times.
    fn merged_with(&self, seen: &Self) -> Self {
        let newest = |identifier: fn(&Self) -> &Option<String>| identifier(seen).clone().or(identifier(self).clone());
        Self {
            uri: seen.uri.clone(),
            uuid: newest(|it| &it.uuid),
            serial: newest(|it| &it.serial),
            bmc_uuid: newest(|it| &it.bmc_uuid),
            bmc_mac: newest(|it| &it.bmc_mac),
            address: newest(|it| &it.address),
        }
    }

    /// Compares this identity, as just read from the BMC, with the Server's spec and record.
    pub fn compare_with_server(&self, server: &Server, system: &System) -> IdentityMatch {
        let mismatch = uuid_mismatch(server, system);
        let Some(recorded) = Self::of(server) else {
            // A person accepts a new machine by removing the record. The fingerprint stays, and reveals the change.
            let was_another = server.metadata.annotation(names::FINGERPRINT).is_some_and(|it| it != self.fingerprint());
            return match mismatch {
                Some(mismatch) => IdentityMatch::Wrong(mismatch),
                None if was_another => IdentityMatch::Replaced(self.clone()),
                None => IdentityMatch::Learned(self.clone()),
            };
        };
        let updated = recorded.merged_with(self);
        let is_spec_unedited = recorded.uuid.as_ref().is_none_or(|uuid| uuid::same(uuid, server.spec.system_uuid()));
        let is_same = recorded.is_same(self);
        match mismatch {
            Some(_) if is_same && is_spec_unedited && agree(&recorded.serial, &self.serial) == Some(true) => {
                IdentityMatch::UuidChanged(Self { uuid: self.uuid.clone(), ..updated })
            }
            Some(mismatch) => IdentityMatch::Wrong(mismatch),
            None if is_same || !recorded.contradicts(self) => {
                if updated == recorded {
                    IdentityMatch::AsRecorded
                } else {
                    IdentityMatch::Learned(updated)
                }
            }
            None if recorded.uuids_agree(self) == Some(false) => IdentityMatch::Replaced(self.clone()),
            None => IdentityMatch::Wrong(identity_mismatch_message()),
        }
    }
}

fn uuid_mismatch(server: &Server, system: &System) -> Option<String> {
    let expected = server.spec.system_uuid();
    let is_other =
        |found: &&String| !expected.is_empty() && !uuid::is_derived(expected) && !uuid::same(found, expected);
    let advice = "if the board was replaced, put the reported UUID in spec.systemUUID";
    system
        .uuid
        .as_ref()
        .filter(is_other)
        .map(|found| format!("the BMC reports the UUID {found}, not {expected}; {advice}"))
}

fn identity_mismatch_message() -> String {
    let record = Identity::ANNOTATION;
    format!(
        "the serial number or the BMC is not the one in the annotation {record}; if the machine was replaced, \
         remove that annotation"
    )
}

/// Fails if the Server is a duplicate, or if this system is not its machine. An address can pass to another BMC.
pub fn check_identity(server: &Server, system: &System) -> Result<()> {
    if let Some(original) = server.metadata.annotation(names::DUPLICATE_OF) {
        return Err(persistent_error(
            "Duplicate",
            format!("Server {} is a duplicate of Server {original}", server.name()),
        ));
    }
    let is_other = Identity::of(server).is_some_and(|it| it.contradicts(&Identity::of_system(system, system.uri())));
    match uuid_mismatch(server, system).or_else(|| is_other.then(identity_mismatch_message)) {
        Some(mismatch) => Err(persistent_error("WrongMachine", mismatch)),
        None => Ok(()),
    }
}

impl Machine {
    /// Reads the machine's identity. The BMC's own identifiers cost several requests, so they are skipped if the system
    /// has a UUID or serial number and matches `recorded`.
    pub fn identify(&self, system: &System, recorded: Option<&Identity>, max_age: Duration) -> Result<Identity> {
        let seen = Identity { address: Some(self.origin.clone()), ..Identity::of_system(system, &self.uri) };
        let is_unchanged = recorded.is_some_and(|recorded| recorded.merged_with(&seen) == *recorded);
        if is_unchanged && (seen.uuid.is_some() || seen.serial.is_some()) {
            return Ok(seen);
        }
        let max_age = if is_unchanged { LONG_LIVED } else { max_age };
        let Some(manager) = none_if_refused(Manager::find(&self.bmc, None, Some(system), max_age))? else {
            return Ok(seen);
        };
        // Prefer a global MAC: the BMC's interface to its host has a locally administered one, which many BMCs share.
        let is_local =
            |mac: &String| matches!(mac.as_bytes()[1], b'2' | b'3' | b'6' | b'7' | b'a' | b'b' | b'e' | b'f');
        let macs = self.macs(manager.interfaces.as_deref(), max_age)?;
        let bmc_mac = macs.into_iter().min_by_key(|mac| (is_local(mac), mac.clone()));
        Ok(Identity { bmc_uuid: manager.uuid.as_deref().and_then(real_uuid), bmc_mac, ..seen })
    }

    /// The [`mac_digits`] of the system's own interfaces, if the BMC shows them.
    pub fn host_macs(&self, system: &System) -> Result<Vec<String>> {
        self.macs(redfish::link(&system.document["EthernetInterfaces"]), LONG_LIVED)
    }

    /// The MAC addresses in a collection, or none if a member is unreadable. A partial list could match another device.
    fn macs(&self, collection: Option<&str>, max_age: Duration) -> Result<Vec<String>> {
        let found = collection.map(|link| none_if_refused(self.bmc.members(link, max_age))).transpose()?.flatten();
        let interfaces = found.filter(|found| found.failed.is_empty()).unwrap_or_default().members;
        let macs = interfaces.iter().filter_map(|it| text(&it["PermanentMACAddress"]).or(text(&it["MACAddress"])));
        let is_real = |mac: &String| mac.len() == 12 && mac.contains(|c| !matches!(c, '0' | 'f'));
        Ok(macs.map(|mac| mac_digits(&mac)).filter(is_real).collect())
    }
}

/// Treats a resource that the BMC does not serve as absent. An unreachable BMC is still an error.
fn none_if_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The UUID, serial number, BMC's MAC and address, one character each, with `-` for an absent one.
    fn identity(identifiers: &str) -> Identity {
        let identifier = |at: usize| Some(identifiers[at..=at].to_owned()).filter(|identifier| identifier != "-");
        let (uuid, serial, bmc_mac, address) = (identifier(0), identifier(1), identifier(2), identifier(3));
        Identity { uri: "/s".into(), uuid, serial, bmc_mac, address, bmc_uuid: None }
    }

    #[test]
    fn two_servers_are_one_machine_only_on_evidence() {
        for (a, b, expected) in [
            ("1111", "1112", true),
            ("1111", "2111", true),
            ("1111", "1211", false),
            ("1111", "1121", false),
            ("1---", "1112", true),
            ("-1-1", "-1-2", false),
            ("--11", "--12", true),
            ("---1", "---1", true),
            ("---1", "---2", false),
            ("1-11", "2-11", false),
        ] {
            assert_eq!(identity(a).is_same(&identity(b)), expected, "{a} and {b}");
        }
        assert!(!identity("1111").is_same(&Identity { uri: "/node2".into(), ..identity("1111") }));
    }

    #[test]
    fn a_changed_machine_is_followed_only_if_it_is_the_same_board_or_a_person_says_so() {
        for (spec, seen, expected) in [
            ("1", "1111", "AsRecorded"),
            ("1", "1--1", "AsRecorded"),
            ("1", "1112", "Learned"),
            ("1", "2111", "UuidChanged"),
            ("1", "2211", "Wrong"),
            ("1", "2122", "Wrong"),
            ("1", "1122", "Wrong"),
            ("3", "1111", "Wrong"),
            ("2", "2221", "Replaced"),
        ] {
            let mut server = Server::default();
            server.spec.uuid = spec.into();
            identity("1111").store(&mut server.metadata);
            let outcome = identity(seen).compare_with_server(&server, &json!({"UUID": &seen[..1]}).into());
            assert!(format!("{outcome:?}").starts_with(expected), "{spec} and {seen}: {outcome:?}");
        }
    }

    #[test]
    fn placeholders_are_not_identifiers() {
        let system = json!({"UUID": "00020003-0004-0005-0006-000700080009", "SerialNumber": "To be filled by O.E.M."});
        assert_eq!(Identity::of_system(&system.into(), "/s"), identity("----"));
    }

    /// Stored claims carry fingerprints, so a BMC's move must not change one.
    #[test]
    fn the_address_is_part_of_a_fingerprint_only_where_nothing_else_is_known() {
        assert_eq!(identity("1111").fingerprint(), identity("1112").fingerprint());
        assert_ne!(identity("---1").fingerprint(), identity("---2").fingerprint());
    }
}
