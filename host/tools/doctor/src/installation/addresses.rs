//! Judges whether machines and BMCs could reach the addresses that the operator gives them. None is dialled.

use std::net::IpAddr;

use davit_cluster::Cluster;
use davit_contract::Kind;
use serde_json::Value;
use url::{Host, Url};

use super::{
    Verdict,
    deployment::{Deployment, own_objects},
    list,
};
use crate::Finding;

/// Each address's flag, and the name of its Service's port in the chart.
const ADDRESSES: [(&str, &str); 4] =
    [("registry-url", "registry"), ("boot-url", "boot"), ("firmware-url", "firmware"), ("event-url", "events")];

pub async fn check(cluster: &Cluster, deployment: &Deployment) -> Vec<Finding> {
    let services = list(cluster, Kind::new("v1", "Service"), own_objects()).await;
    let finding = |(flag, port): (&str, &str)| {
        let address = deployment.flag(flag)?;
        let is_its = |it: &&Value| {
            it["metadata"]["namespace"] == deployment.namespace() && it["spec"]["ports"][0]["name"] == port
        };
        let verdict = services.as_ref().map_err(Clone::clone).and_then(|services| {
            judge(address, services.iter().find(is_its).unwrap_or(&Value::Null), deployment.has_host_network())
        });
        let say = |text| format!("{address} {text}");
        Some(Finding::new(&format!("--{flag}"), verdict.map(say).map_err(say)))
    };
    ADDRESSES.into_iter().filter_map(finding).collect()
}

/// Returns a phrase to follow the address. `service` is null if there is none.
fn judge(address: &str, service: &Value, has_host_network: bool) -> Verdict {
    let url = Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("is no URL that starts with http:// or https://")?;
    let is_local = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
    let (spec, host) = (&service["spec"], url.host_str().unwrap_or_default().trim_matches(['[', ']']));
    let fault = match url.host() {
        Some(Host::Ipv4(ip)) if is_local(ip.into()) => Some("would lead each machine to itself"),
        Some(Host::Ipv6(ip)) if is_local(ip.into()) => Some("would lead each machine to itself"),
        Some(Host::Domain("localhost")) => Some("would lead each machine to itself"),
        Some(Host::Domain(name)) if name.ends_with(".svc") || name.contains(".svc.") => {
            Some("is a name that only pods can resolve")
        }
        _ if spec["clusterIP"] == host => Some("is a cluster IP, which machines outside the cluster seldom reach"),
        _ => None,
    };
    if let Some(fault) = fault {
        return Err(format!("{fault}; give an address that they can reach"));
    }
    let (port, first) = (url.port_or_known_default().unwrap_or_default(), &spec["ports"][0]);
    let ingress = service["status"]["loadBalancer"]["ingress"].as_array().into_iter().flatten();
    let mut own =
        ingress.flat_map(|it| [&it["ip"], &it["hostname"]]).chain(spec["externalIPs"].as_array().into_iter().flatten());
    match (own.any(|own| own == host), spec["type"].as_str()) {
        (true, _) if first["port"] == port => Ok("is the address of its Service".into()),
        (true, _) => Err(format!("has the port {port}, and its Service has {}", first["port"])),
        (_, Some("LoadBalancer")) if service["status"]["loadBalancer"]["ingress"].is_null() => {
            Err("cannot work yet, since its Service has not been given an address".into())
        }
        (_, Some("NodePort")) if first["nodePort"] == port => Ok("has the node port of its Service".into()),
        _ if has_host_network && first["port"] == port => Ok("has the port on which the pods' nodes listen".into()),
        (_, Some("ClusterIP")) if !has_host_network && url.port().is_some_and(|port| first["port"] == port) => {
            Err("has the port of a Service that nothing exposes; set its type under services, or hostNetwork".into())
        }
        _ => Ok("is not known to be the Service's, so a name, a proxy or an Ingress of yours must lead there".into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_address_that_no_machine_could_use_is_named() {
        let service = |r#type: &str, ingress: Value| {
            let spec = json!({"type": r#type, "clusterIP": "10.96.0.9", "ports": [{"port": 10000, "nodePort": 30001}]});
            json!({"spec": spec, "status": {"loadBalancer": {"ingress": ingress}}})
        };
        let (inner, balanced) =
            (service("ClusterIP", Value::Null), service("LoadBalancer", json!([{"ip": "192.0.2.1"}])));
        for (address, service, has_host_network, expected) in [
            ("192.0.2.1:10000", &balanced, false, Err("is no URL")),
            ("http://localhost:10000", &balanced, false, Err("to itself")),
            ("http://[::1]", &balanced, false, Err("to itself")),
            ("http://davit-registry.davit-system.svc:10000", &inner, false, Err("only pods")),
            ("http://10.96.0.9:10000", &inner, false, Err("cluster IP")),
            ("http://192.0.2.1:10000", &inner, false, Err("nothing exposes")),
            ("http://192.0.2.1", &balanced, false, Err("has the port 80")),
            ("http://192.0.2.1:10000", &service("LoadBalancer", Value::Null), false, Err("has not been given")),
            ("http://192.0.2.1:10000", &balanced, false, Ok("of its Service")),
            ("http://192.0.2.1:10000", &inner, true, Ok("nodes listen")),
            ("http://192.0.2.1:30001", &service("NodePort", Value::Null), false, Ok("node port")),
            ("https://registry.example", &inner, false, Ok("an Ingress")),
        ] {
            match (judge(address, service, has_host_network), expected) {
                (Ok(said), Ok(part)) | (Err(said), Err(part)) if said.contains(part) => {}
                (verdict, _) => panic!("{address}: {verdict:?}"),
            }
        }
    }
}
