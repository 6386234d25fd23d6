//! Finds firmware images that have been flashed and wait for a restart.

use davit_sdk::{
    Result,
    redfish::{self, Bmc, FRESH},
};
use metal_machine::{LONG_LIVED, collection, links, same_resource};
use serde_json::Value;

use super::if_served;

/// Returns the version that is staged for the resource at `owner`. `names` are the vendors' names for its firmware, in
/// lower case.
pub fn version(bmc: &Bmc, owner: &str, names: &[&str]) -> Result<Option<String>> {
    let inventory = if_served(collection(bmc, "UpdateService").and_then(|service| {
        let service = bmc.get(&service, LONG_LIVED)?.success()?;
        redfish::link(&service["FirmwareInventory"]).map_or(Ok(Vec::new()), |all| Ok(bmc.members(all, FRESH)?.members))
    }))?;
    let staged = inventory.iter().find(|entry| is_staged(entry, owner, names));
    Ok(staged.map(|entry| entry["Version"].as_str().unwrap_or_default().into()))
}

fn is_staged(entry: &Value, owner: &str, names: &[&str]) -> bool {
    let [id, name] = ["Id", "Name"].map(|property| entry[property].as_str().unwrap_or_default().to_lowercase());
    let says = |word: &&str| id.contains(word) || name.contains(word);
    // Lenovo always lists its pending slots, and disables the empty ones.
    let is_empty = matches!(entry["Status"]["State"].as_str(), Some("Disabled" | "Absent"));
    // Related items are usually the system or manager, sometimes something below it.
    let related: Vec<_> = links(&entry["RelatedItem"]).collect();
    let is_siblings = |link: &&str| !same_resource(link, owner) && same_resource(parent(link), parent(owner));
    let is_anothers = !related.is_empty() && related.iter().all(is_siblings);
    (entry["Staged"] == true || ["staged", "-pending"].iter().any(says))
        && names.iter().any(says)
        && !is_empty
        && !is_anothers
}

fn parent(link: &str) -> &str {
    link.trim_end_matches('/').rsplit_once('/').map_or("", |(parent, _)| parent)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn f7_an_empty_slot_or_another_nodes_image_is_not_staged() {
        let is = |entry| is_staged(&entry, "/redfish/v1/Systems/1", &["uefi"]);
        let related = |link| json!({"Id": "UEFI", "Staged": true, "RelatedItem": [{"@odata.id": link}]});
        assert!(is(json!({"Id": "UEFI-Pending", "Status": {"State": "Enabled"}})));
        assert!(!is(json!({"Id": "UEFI-Pending", "Status": {"State": "Disabled"}})));
        assert!(!is(json!({"Id": "Staging_UEFI"})));
        assert!(is(related("/redfish/v1/Systems/1/")) && is(related("/redfish/v1/Systems/1/Bios")));
        assert!(!is(related("/redfish/v1/Systems/2")));
    }
}
