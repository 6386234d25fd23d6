//! Asks lldpd which switch ports the machine is plugged into.

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::program;

#[derive(Debug, Serialize)]
pub struct LldpInterface {
    pub name: String,
    pub neighbors: Vec<Neighbor>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Neighbor {
    #[serde(skip_serializing_if = "Option::is_none")]
    chassis_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    port_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    port_description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mgmt_ip: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    capabilities: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vlan_id: Option<String>,
}

pub async fn read(lldpctl: &Path) -> Result<Vec<LldpInterface>> {
    parse(&program::output(lldpctl, &["-f", "json"]).await?)
}

/// Reads until there is a neighbor or the time is up. The first registration ends the discovery, and an lldpd that has
/// just started has not heard from any switch yet.
pub async fn wait_for_neighbor<F: Future<Output = Result<Vec<LldpInterface>>>>(
    mut read: impl FnMut() -> F,
    interval: Duration,
    limit: Duration,
) -> Result<Vec<LldpInterface>> {
    let started = Instant::now();
    loop {
        let (found, left) = (read().await?, limit.saturating_sub(started.elapsed()));
        if !found.is_empty() || left.is_zero() {
            return Ok(found);
        }
        sleep(interval.min(left)).await;
    }
}

/// lldpctl's JSON changes shape with its contents, so it is walked as a `Value`.
fn parse(output: &str) -> Result<Vec<LldpInterface>> {
    if output.trim().is_empty() {
        return Ok(Vec::new());
    }
    let document: Value = serde_json::from_str(output).context("the output of lldpctl is not JSON")?;
    // lldpctl repeats an interface for each of its neighbors, and the operator expects it once.
    let mut interfaces = BTreeMap::<&String, Vec<Neighbor>>::new();
    for (name, entry) in one_or_many(&document["lldp"]["interface"]).iter().filter_map(Value::as_object).flatten() {
        interfaces.entry(name).or_default().push(neighbor(entry));
    }
    Ok(interfaces.into_iter().map(|(name, neighbors)| LldpInterface { name: name.clone(), neighbors }).collect())
}

fn neighbor(entry: &Value) -> Neighbor {
    // A chassis is nested under its system name, unless it has no name.
    let named = entry["chassis"].as_object().into_iter().flatten().find(|(_, chassis)| chassis["id"].is_object());
    let (system_name, chassis) = named.map_or((None, &entry["chassis"]), |(name, it)| (Some(name.clone()), it));
    let vlans = one_or_many(&entry["vlan"]);
    let vlan = vlans.iter().find(|vlan| vlan["pvid"] == true).or(vlans.first());
    let enabled = one_or_many(&chassis["capability"]).iter().filter(|capability| capability["enabled"] == true);
    Neighbor {
        chassis_id: text(&chassis["id"]["value"]),
        port_id: text(&entry["port"]["id"]["value"]),
        port_description: text(&entry["port"]["descr"]),
        system_name,
        system_description: text(&chassis["descr"]),
        mgmt_ip: text(&chassis["mgmt-ip"]),
        capabilities: enabled.filter_map(|capability| text(&capability["type"])).collect(),
        vlan_id: vlan.and_then(|vlan| text(&vlan["vlan-id"])),
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(many) => many,
        one => std::slice::from_ref(one),
    }
}

fn text(value: &Value) -> Option<String> {
    one_or_many(value).first()?.as_str().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use serde_json::json;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const NOBODY: &str = r#"{"lldp": {}}"#;
    const SOMEBODY: &str = r#"{"lldp": {"interface": {"eth0": {"chassis": {"id": {"value": "a"}}}}}}"#;

    fn parsed(interface: Value) -> Value {
        json!(parse(&json!({"lldp": {"interface": interface}}).to_string()).unwrap())
    }

    #[test]
    fn single_values_are_read() {
        let chassis = json!({
            "id": {"type": "mac", "value": "02:00:00:00:01:00"}, "descr": "Switch OS", "mgmt-ip": "192.0.2.1",
            "capability": {"type": "Bridge", "enabled": true},
        });
        let port = json!({"id": {"type": "ifname", "value": "swp7"}, "descr": "rack 1"});
        let neighbor = json!({
            "chassisId": "02:00:00:00:01:00", "systemName": "leaf-1", "systemDescription": "Switch OS",
            "portId": "swp7", "portDescription": "rack 1", "mgmtIp": "192.0.2.1", "capabilities": ["Bridge"],
            "vlanId": "10",
        });
        assert_eq!(
            parsed(json!({"eth0": {"chassis": {"leaf-1": chassis}, "port": port, "vlan": {"vlan-id": "10"}}})),
            json!([{"name": "eth0", "neighbors": [neighbor]}])
        );
    }

    #[test]
    fn lists_give_the_first_address_the_ports_own_vlan_and_the_enabled_capabilities() {
        let chassis = json!({
            "id": {"value": "a"}, "mgmt-ip": ["192.0.2.1", "2001:db8::1"],
            "capability": [{"type": "Bridge", "enabled": false}, {"type": "Router", "enabled": true}],
        });
        let vlans = json!([{"vlan-id": "10", "pvid": false}, {"vlan-id": "20", "pvid": true}]);
        assert_eq!(
            parsed(json!([{"eth0": {"chassis": chassis, "vlan": vlans}}]))[0]["neighbors"],
            json!([{"chassisId": "a", "mgmtIp": "192.0.2.1", "capabilities": ["Router"], "vlanId": "20"}])
        );
    }

    #[test]
    fn the_neighbors_of_one_interface_are_listed_together() {
        let entry = |name: &str, id: &str| json!({name: {"chassis": {"id": {"value": id}}}});
        assert_eq!(
            parsed(json!([entry("eth0", "a"), entry("eth1", "b"), entry("eth0", "c")])),
            json!([
                {"name": "eth0", "neighbors": [{"chassisId": "a"}, {"chassisId": "c"}]},
                {"name": "eth1", "neighbors": [{"chassisId": "b"}]},
            ])
        );
    }

    #[tokio::test(start_paused = true)]
    async fn the_wait_ends_with_a_neighbor_an_error_or_the_time_limit() {
        for (outputs, expected, seconds) in [
            (&["", NOBODY, SOMEBODY][..], Ok(1), 10),
            (&[NOBODY; 4], Ok(0), 12),
            (&["<lldp/>"], Err("the output of lldpctl is not JSON".to_owned()), 0),
        ] {
            let (mut outputs, started) = (outputs.iter(), Instant::now());
            let found = wait_for_neighbor(|| ready(parse(outputs.next().unwrap())), SECOND * 5, SECOND * 12).await;
            assert_eq!(found.map(|found| found.len()).map_err(|error| error.to_string()), expected);
            assert_eq!(started.elapsed(), SECOND * seconds);
        }
    }
}
