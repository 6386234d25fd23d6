//! Which of a service's managers is the BMC.

use std::time::Duration;

use davit_sdk::{Result, redfish};
use serde_json::Value;

use crate::{System, collection, links, problem, same_resource};

/// `host` is a system that the BMC is known to manage.
pub fn find(bmc: &redfish::Bmc, uuid: Option<&str>, host: Option<&System>, max_age: Duration) -> Result<Value> {
    choose(bmc.members(&collection(bmc, "Managers")?, max_age)?.members, uuid, host)
}

fn choose(mut managers: Vec<Value>, uuid: Option<&str>, host: Option<&System>) -> Result<Value> {
    if let Some(uuid) = uuid {
        let named = managers
            .into_iter()
            .find(|manager| manager["UUID"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(uuid)));
        return named
            .ok_or_else(|| problem("ManagerNotFound", format!("no manager has the UUID {uuid:?} of spec.bmcUUID")));
    }
    let uri = |manager: &Value| redfish::link(manager).unwrap_or_default().to_owned();
    let has_console = |manager: &Value| {
        manager["GraphicalConsole"]["MaxConcurrentSessions"].as_u64() > Some(0)
            || manager["GraphicalConsole"]["ConnectTypesSupported"].get(0).is_some()
    };
    let signs: [&dyn Fn(&Value) -> bool; 4] = [
        &|manager| {
            host.is_some_and(|host| links(&host.0["Links"]["ManagedBy"]).any(|link| same_resource(link, &uri(manager))))
        },
        &|manager| manager["ManagerType"] == "BMC",
        &has_console,
        &|manager| manager["Actions"]["#Manager.Reset"].is_object(),
    ];
    for sign in signs {
        if managers.iter().any(sign) {
            managers.retain(sign);
        }
    }
    managers.sort_by_key(uri);
    match &managers[..] {
        [] => Err(problem("ManagerNotFound", "the BMC lists no manager that can be read")),
        [first, rest @ ..] if rest.is_empty() || has_console(first) => Ok(first.clone()),
        several => {
            let uris: Vec<_> = several.iter().map(uri).collect();
            Err(problem("AmbiguousManager", format!("any of {} could be the BMC; set spec.bmcUUID", uris.join(", "))))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn chosen(managers: Value, uuid: Option<&str>, managed_by: &str) -> String {
        let host = System(json!({"Links": {"ManagedBy": [{"@odata.id": managed_by}]}}));
        let result = choose(managers.as_array().unwrap().clone(), uuid, Some(&host));
        result.map_or_else(|error| error.reason, |manager| manager["@odata.id"].as_str().unwrap().into())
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
