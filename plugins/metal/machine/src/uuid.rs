//! Compares and derives system UUIDs. A BMC and its host may give the same UUID in different byte orders.

use sha2::{Digest, Sha256};

/// Derives a stable UUID for a system that reports none (version 8 of RFC 9562).
pub fn derived(bmc_name: &str, system_uri: &str) -> String {
    let mut bytes = Sha256::digest(format!("{bmc_name}\n{system_uri}"));
    bytes[6..8].copy_from_slice(&[0x8d, 0xa7]);
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

/// Whether a UUID has the marks of [`derived`], so that no BMC can be expected to report it.
pub fn is_derived(uuid: &str) -> bool {
    uuid.split('-').nth(2) == Some("8da7")
}

/// Whether a UUID is one that firmware ships with, and that many boards therefore share.
pub fn is_placeholder(uuid: &str) -> bool {
    ["03000200-0400-0500-0006-000700080009", "12345678-1234-5678-90ab-cddeefaabbcc"].iter().any(|it| same(it, uuid))
}

/// The UUID in lower case, in both byte orders. The list is empty for an empty UUID.
pub fn byte_orders(uuid: &str) -> Vec<String> {
    let mut orders: Vec<_> = [uuid.to_lowercase()].into_iter().chain(swapped(uuid)).collect();
    orders.dedup();
    orders.retain(|order| order.contains(char::is_alphanumeric));
    orders
}

pub fn same(a: &str, b: &str) -> bool {
    byte_orders(a).contains(&b.to_lowercase())
}

/// Reverses the bytes of the UUID's first three groups. SMBIOS stores those little-endian, which some firmware forgets.
fn swapped(uuid: &str) -> Option<String> {
    let mut groups: Vec<_> = uuid.split('-').map(hex::decode).collect::<Result<_, _>>().ok()?;
    groups.get_mut(..3)?.iter_mut().for_each(|group| group.reverse());
    Some(groups.iter().map(hex::encode).collect::<Vec<_>>().join("-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_byte_order_do_not_make_another_machine() {
        let uuid = "00112233-4455-6677-8899-aabbccddeeff";
        assert!(same(uuid, "33221100-5544-7766-8899-AABBCCDDEEFF"));
        assert!(!same(uuid, "00112233-4455-6677-9988-aabbccddeeff"));
    }

    /// Stored Servers carry derived UUIDs, so the derivation can never change.
    #[test]
    fn a_derived_uuid_is_fixed_by_its_inputs() {
        assert_eq!(derived("rack-1", "/redfish/v1/Systems/system"), "1eea9613-94d3-8da7-ac0c-8a5b3d806b10");
    }
}
