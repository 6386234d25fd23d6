//! Finds which of a Redfish service's managers is the BMC.

use std::time::Duration;

use davit_sdk::{Result, Timestamp, redfish};
use serde_json::{Value, json};

use crate::{System, allowable_values, collection, links, persistent_error, same_resource, text};

/// One reading of a Redfish Manager. A property that is absent, empty or of another type is `None`.
#[derive(Clone, Debug)]
pub struct Manager {
    pub uri: Option<String>,
    pub uuid: Option<String>,
    pub manufacturer: Option<String>,
    pub model: Option<String>,
    pub part_number: Option<String>,
    pub serial_number: Option<String>,
    pub firmware_version: Option<String>,
    pub power_state: Option<String>,
    pub state: Option<String>,
    pub last_reset_time: Option<Timestamp>,
    /// The action `#Manager.Reset`.
    pub reset: Option<Value>,
    /// The link to the manager's EthernetInterfaces.
    pub(crate) interfaces: Option<String>,
    is_bmc: bool,
    has_console: bool,
    document: Value,
}

impl From<Value> for Manager {
    fn from(manager: Value) -> Self {
        let console = &manager["GraphicalConsole"];
        Self {
            uri: redfish::link(&manager).map(str::to_owned),
            uuid: text(&manager["UUID"]),
            manufacturer: text(&manager["Manufacturer"]),
            model: text(&manager["Model"]),
            part_number: text(&manager["PartNumber"]),
            serial_number: text(&manager["SerialNumber"]),
            firmware_version: text(&manager["FirmwareVersion"]),
            power_state: text(&manager["PowerState"]),
            state: text(&manager["Status"]["State"]),
            last_reset_time: text(&manager["LastResetTime"]).and_then(|time| time.parse().ok()),
            reset: Some(&manager["Actions"]["#Manager.Reset"]).filter(|action| action.is_object()).cloned(),
            interfaces: redfish::link(&manager["EthernetInterfaces"]).map(str::to_owned),
            is_bmc: manager["ManagerType"] == "BMC",
            has_console: console["MaxConcurrentSessions"].as_u64() > Some(0)
                || console["ConnectTypesSupported"].get(0).is_some(),
            document: manager,
        }
    }
}

impl Manager {
    /// Finds the BMC's manager, by `uuid` if that is given. `host` is a system that the BMC is known to manage.
    pub fn find(bmc: &redfish::Bmc, uuid: Option<&str>, host: Option<&System>, max_age: Duration) -> Result<Self> {
        choose(bmc.members(&collection(bmc, "Managers")?, max_age)?.members, uuid, host)
    }

    /// The link and the body of the POST that restarts the manager, gracefully if it offers that.
    pub fn reset_request(&self, bmc: &redfish::Bmc) -> Result<(String, Value)> {
        let missing = || persistent_error("UnsupportedReset", "the manager has no reset action");
        let action = self.reset.as_ref().ok_or_else(missing)?;
        let offered = allowable_values(bmc, action, "ResetType")?;
        let is_only_forced =
            offered.iter().any(|it| it == "ForceRestart") && offered.iter().all(|it| it != "GracefulRestart");
        let body = match (offered.is_empty(), is_only_forced) {
            (true, _) if action["@Redfish.ActionInfo"].is_null() => json!({}),
            (_, true) => json!({"ResetType": "ForceRestart"}),
            (_, false) => json!({"ResetType": "GracefulRestart"}),
        };
        Ok((text(&action["target"]).ok_or_else(missing)?, body))
    }
}

/// Like [`Manager::find`], and returns the Redfish resource itself.
pub fn find(bmc: &redfish::Bmc, uuid: Option<&str>, host: Option<&System>, max_age: Duration) -> Result<Value> {
    Ok(Manager::find(bmc, uuid, host, max_age)?.document)
}

fn choose(managers: Vec<Value>, uuid: Option<&str>, host: Option<&System>) -> Result<Manager> {
    let mut managers: Vec<_> = managers.into_iter().map(Manager::from).collect();
    if let Some(uuid) = uuid {
        let named = managers.into_iter().find(|it| it.uuid.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(uuid)));
        return named.ok_or_else(|| {
            persistent_error("ManagerNotFound", format!("no manager has the UUID {uuid:?} of spec.bmcUUID"))
        });
    }
    let uri = |manager: &Manager| manager.uri.clone().unwrap_or_default();
    let managing: Vec<_> = host.into_iter().flat_map(|host| links(&host.document["Links"]["ManagedBy"])).collect();
    let criteria: [&dyn Fn(&Manager) -> bool; 4] = [
        &|manager| managing.iter().any(|link| same_resource(link, &uri(manager))),
        &|manager| manager.is_bmc,
        &|manager| manager.has_console,
        &|manager| manager.reset.is_some(),
    ];
    for criterion in criteria {
        if managers.iter().any(criterion) {
            managers.retain(criterion);
        }
    }
    managers.sort_by_key(uri);
    match &managers[..] {
        [] => Err(persistent_error("ManagerNotFound", "the BMC lists no manager that can be read")),
        [first, rest @ ..] if rest.is_empty() || first.has_console => Ok(first.clone()),
        several => {
            let uris: Vec<_> = several.iter().map(uri).collect();
            Err(persistent_error(
                "AmbiguousManager",
                format!("any of {} could be the BMC; set spec.bmcUUID", uris.join(", ")),
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(managers: Value, uuid: Option<&str>, managed_by: &str) -> String {
        let host = System::from(json!({"Links": {"ManagedBy": [{"@odata.id": managed_by}]}}));
        let result = choose(managers.as_array().unwrap().clone(), uuid, Some(&host));
        result.map_or_else(|error| error.reason, |manager| manager.uri.unwrap())
    }

    #[test]
    fn the_first_manager_listed_has_no_advantage() {
        let console = json!({"MaxConcurrentSessions": 2});
        let managers = json!([
            {"@odata.id": "/a", "UUID": "AB"},
            {"@odata.id": "/c", "GraphicalConsole": console},
            {"@odata.id": "/b", "GraphicalConsole": console},
        ]);
        assert_eq!(chosen(managers.clone(), None, ""), "/b");
        assert_eq!(chosen(managers.clone(), None, "/C/"), "/c");
        assert_eq!(chosen(managers.clone(), Some("ab"), "/c"), "/a");
        assert_eq!(chosen(managers, Some("cd"), ""), "ManagerNotFound");
        assert_eq!(chosen(json!([{"@odata.id": "/a"}, {"@odata.id": "/b", "ManagerType": "BMC"}]), None, ""), "/b");
        assert_eq!(
            chosen(json!([{"@odata.id": "/a"}, {"@odata.id": "/b", "Actions": {"#Manager.Reset": {}}}]), None, ""),
            "/b"
        );
        assert_eq!(chosen(json!([{"@odata.id": "/a"}, {"@odata.id": "/b"}]), None, ""), "AmbiguousManager");
    }
}
