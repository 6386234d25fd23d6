//! Services: the allocation of their addresses and node ports, and their validation.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use davit_contract::{Kind, ObjectRef};
use serde_json::{Value, json};

use super::pod::{validate_port, validate_unique_name};
use crate::{
    json::{copy, fill, items, items_mut, number, remove, set, text},
    list::of_kind,
    metadata::validate_labels,
    names::NameRule,
    violation::{Path, Violations},
};

static SERVICE: Kind = Kind::new("v1", "Service");
const SPEC: Path = Path::of("spec");
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 96, 1, 1);
const NODE_PORTS: std::ops::RangeInclusive<i64> = 30_000..=32_767;

fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec)
}

fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

pub fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null()
}

fn node_ports(spec: &Value) -> impl Iterator<Item = i64> {
    items(&spec["ports"]).iter().filter_map(|port| port["nodePort"].as_i64())
}

pub fn prepare(new: &mut Value, old: &Value, stored: &BTreeMap<ObjectRef, Value>) {
    if !old.is_null() {
        keep_allocations(&mut new["spec"], &old["spec"]);
        drop_fields_of_old_type(&mut new["spec"], &old["spec"]);
        if !is_load_balancer(&new["spec"]) && is_load_balancer(&old["spec"]) {
            new["status"]["loadBalancer"] = json!({});
        }
    }
    let (spec, others) = (&mut new["spec"], || of_kind(stored, &SERVICE).map(|(_, service)| &service["spec"]));
    if has_cluster_ip(spec) {
        fill(spec, "clusterIP", spec["clusterIPs"][0].clone());
        if spec["clusterIP"].is_null() {
            let taken: BTreeSet<_> = others().map(|other| text(&other["clusterIP"])).collect();
            let mut addresses = (FIRST_ADDRESS..=Ipv4Addr::BROADCAST).map(|address| address.to_string());
            set(spec, "clusterIP", addresses.find(|address| !taken.contains(address.as_str())));
        }
        fill(spec, "clusterIPs", json!([spec["clusterIP"]]));
        let is_manual = spec["clusterIP"] == "None" && spec["selector"].is_null();
        fill(spec, "ipFamilyPolicy", if is_manual { "RequireDualStack" } else { "SingleStack" });
        let has_both = is_manual && spec["ipFamilyPolicy"] != "SingleStack";
        let family = |address: &Value| if text(address).contains(':') { "IPv6" } else { "IPv4" };
        let families =
            if has_both { vec!["IPv4", "IPv6"] } else { items(&spec["clusterIPs"]).iter().map(family).collect() };
        fill(spec, "ipFamilies", families);
    }
    if has_node_ports(spec) && spec["allocateLoadBalancerNodePorts"] != false {
        let taken: BTreeSet<_> = others().chain([&*spec]).flat_map(node_ports).collect();
        let mut free = NODE_PORTS.filter(|port| !taken.contains(port));
        items_mut(spec, "ports").iter_mut().for_each(|port| fill(port, "nodePort", free.next()));
    }
}

/// An update that leaves out what was allocated keeps it.
fn keep_allocations(spec: &mut Value, old: &Value) {
    if has_cluster_ip(spec) && has_cluster_ip(old) {
        ["clusterIP", "clusterIPs"].iter().for_each(|field| fill(spec, field, old[field].clone()));
        if spec["clusterIP"] != old["clusterIP"] && spec["clusterIPs"] == old["clusterIPs"] {
            remove(spec, "clusterIPs");
        }
        if spec["ipFamilyPolicy"].is_null() {
            copy(spec, "ipFamilyPolicy", old);
        }
    }
    if has_node_ports(spec) && has_node_ports(old) {
        let used: Vec<_> = node_ports(spec).collect();
        for port in items_mut(spec, "ports") {
            let earlier = items(&old["ports"]).iter().find(|it| it["name"] == port["name"]);
            fill(port, "nodePort", earlier.and_then(|it| it["nodePort"].as_i64()).filter(|it| !used.contains(it)));
        }
    }
}

/// A change of type drops the fields that only the old type has, unless the same write changes them.
fn drop_fields_of_old_type(spec: &mut Value, old: &Value) {
    let mut drop_unchanged = |is_needed: fn(&Value) -> bool, fields: &[&str]| {
        if is_needed(old) && !is_needed(spec) && fields.iter().all(|it| spec[it].is_null() || spec[it] == old[it]) {
            fields.iter().for_each(|field| drop(remove(spec, field)));
        }
    };
    drop_unchanged(has_cluster_ip, &["clusterIP", "clusterIPs"]);
    drop_unchanged(has_cluster_ip, &["ipFamilies", "ipFamilyPolicy"]);
    drop_unchanged(has_cluster_ip, &["internalTrafficPolicy"]);
    drop_unchanged(is_external, &["externalTrafficPolicy"]);
    drop_unchanged(is_load_balancer, &["allocateLoadBalancerNodePorts", "loadBalancerClass"]);
    if has_node_ports(old) && !has_node_ports(spec) && node_ports(spec).all(|it| node_ports(old).any(|old| old == it)) {
        items_mut(spec, "ports").iter_mut().for_each(|port| drop(remove(port, "nodePort")));
    }
}

pub fn validate(new: &Value, old: &Value, found: &mut Violations) {
    let spec = &new["spec"];
    found.one_of(&SPEC, spec, "type", &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    found.one_of(&SPEC, spec, "sessionAffinity", &["ClientIP", "None"]);
    validate_labels(&spec["selector"], &SPEC.field("selector"), found);
    validate_ports(spec, found);
    let (address, path) = (&spec["clusterIP"], SPEC.field("clusterIP"));
    if !has_cluster_ip(spec) {
        NameRule::Subdomain.check(text(&spec["externalName"]).trim_end_matches('.'), "spec.externalName", found);
        found.ensure(address.is_null(), path, "Forbidden: may not be set for ExternalName services");
    } else if address == "None" {
        found.check(!has_node_ports(spec), path, address, "may not be set to 'None' for this type");
    } else {
        found.check(text(address).parse::<IpAddr>().is_ok(), path, address, "must be a valid IP address");
        found.require(&SPEC, spec, "ports");
    }
    if !old.is_null() && has_cluster_ip(spec) && has_cluster_ip(&old["spec"]) {
        found.immutable(new, old, "/spec/clusterIP");
    }
    let fits_type = is_external(spec) || spec["externalTrafficPolicy"].is_null();
    found.ensure(fits_type, "spec.externalTrafficPolicy", "may only be set for externally-accessible services");
}

fn validate_ports(spec: &Value, found: &mut Violations) {
    let (ports, list) = (items(&spec["ports"]), SPEC.field("ports"));
    let (mut names, mut numbers) = (BTreeSet::new(), BTreeSet::new());
    for (index, port) in ports.iter().enumerate() {
        let path = list.index(index);
        if ports.len() > 1 || !port["name"].is_null() {
            validate_unique_name(port, &mut names, &path, found);
        }
        validate_port(port, "port", &path, found);
        if port["targetPort"].is_number() {
            validate_port(port, "targetPort", &path, found);
        }
        found.one_of(&path, port, "protocol", &["TCP", "UDP", "SCTP"]);
        found.ensure(numbers.insert((number(&port["port"]), text(&port["protocol"]))), path, "Duplicate value");
        if let Some(node_port) = port["nodePort"].as_i64() {
            let path = path.field("nodePort");
            found.ensure(spec["type"] != "ClusterIP", path, "Forbidden: may not be used when `type` is 'ClusterIP'");
            found.check(NODE_PORTS.contains(&node_port), path, &port["nodePort"], "must be in the range 30000-32767");
        }
    }
}

pub fn validate_status(service: &Value, found: &mut Violations) {
    let fits_type = is_load_balancer(&service["spec"]) || service["status"]["loadBalancer"]["ingress"].is_null();
    let message = "Forbidden: may only be used when `spec.type` is 'LoadBalancer'";
    found.ensure(fits_type, "status.loadBalancer.ingress", message);
}
