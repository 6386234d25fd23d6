//! Compares what a manifest asks for with what a Plugin object grants.

use davit_api::{GROUP, Grants, HttpGrant, ObjectGrant, RedfishGrant};
use davit_contract::{Kind, Manifest, ObjectRule, Setting, SettingType, Verb, blob::RegistryRule};

use crate::{
    grant::{ANY, parse_origin},
    redfish_path,
};

/// Returns exactly the grants that a manifest asks for. The manifest's references to settings must be filled in.
pub fn grants_for(manifest: &Manifest) -> Grants {
    let object = |rule: &ObjectRule| ObjectGrant {
        api_version: rule.kind.api_version.to_string(),
        kind: rule.kind.kind.to_string(),
        verbs: rule.verbs.clone(),
        namespace: rule.namespace.clone(),
    };
    let listeners = manifest.listeners.iter().map(|listener| &listener.address);
    let (redfish, http) = (manifest.redfish.iter(), manifest.http.iter());
    Grants {
        objects: manifest.object_rules().map(object).collect(),
        redfish: redfish.map(|rule| RedfishGrant { method: rule.method, path: rule.path.clone() }).collect(),
        http: http.map(|rule| HttpGrant { origin: rule.origin.clone(), methods: rule.methods.clone() }).collect(),
        listeners: listeners.chain(manifest.dns.iter().map(|dns| &dns.address)).cloned().collect(),
        webhooks: manifest.webhooks().map(|webhook| webhook.path()).collect(),
        host_settings: manifest.settings.iter().flat_map(host_sources).collect(),
        verbosity: manifest.sets_verbosity,
        sends_secrets: manifest.sends_secrets,
        ssh: manifest.ssh.clone(),
        metrics: manifest.metrics.iter().map(|metric| metric.name.clone()).collect(),
        registries: RegistryRule::list(&manifest.registries).map(|rule| rule.to_string()).collect(),
    }
}

/// Lists the environment variables and files that a setting reads. These are granted, and not the setting, because a
/// new version could point the same setting elsewhere.
fn host_sources(setting: &Setting) -> impl Iterator<Item = String> {
    let file = (setting.r#type == SettingType::File).then(|| format!("file:{}", setting.name));
    setting.env.iter().map(|variable| format!("env:{variable}")).chain(file)
}

/// Returns one line for each permission that is asked for and not granted.
pub fn missing_grants(asked: &Grants, granted: &Grants) -> Vec<String> {
    let mut lines = Vec::new();
    for rule in &asked.objects {
        let place = rule.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        let missing = rule.verbs.iter().filter(|verb| !granted.objects.iter().any(|grant| covers(grant, rule, **verb)));
        lines.extend(missing.map(|verb| format!("{verb} {}{place}", kind_of(rule))));
    }
    for RedfishGrant { method, path } in &asked.redfish {
        if !granted.redfish.iter().any(|grant| grant.method == *method && redfish_path::covers(&grant.path, path)) {
            lines.push(format!("Redfish {method} {path}"));
        }
    }
    for HttpGrant { origin, methods } in &asked.http {
        let there = granted.http.iter().filter(|grant| parse_origin(&grant.origin) == parse_origin(origin));
        let missing = methods.iter().filter(|method| !there.clone().any(|grant| grant.methods.contains(method)));
        lines.extend(missing.map(|method| format!("HTTP {method} {origin}")));
    }
    for (what, asked, granted) in [
        ("listener", &asked.listeners, &granted.listeners),
        ("webhook", &asked.webhooks, &granted.webhooks),
        ("host setting", &asked.host_settings, &granted.host_settings),
        ("SSH", &asked.ssh, &granted.ssh),
        ("metric", &asked.metrics, &granted.metrics),
        ("registry", &asked.registries, &granted.registries),
    ] {
        lines.extend(asked.iter().filter(|name| !granted.contains(name)).map(|name| format!("{what} {name}")));
    }
    lines.extend((asked.verbosity && !granted.verbosity).then(|| "verbosity".into()));
    lines.extend((asked.sends_secrets && !granted.sends_secrets).then(|| "sendsSecrets".into()));
    lines.sort();
    lines.dedup();
    lines
}

fn kind_of(rule: &ObjectGrant) -> Kind {
    Kind { api_version: rule.api_version.clone().into(), kind: rule.kind.clone().into() }
}

fn covers(grant: &ObjectGrant, rule: &ObjectGrant, verb: Verb) -> bool {
    let (granted, asked) = (kind_of(grant), kind_of(rule));
    let is_same_group = grant.api_version != ANY && rule.api_version != ANY && granted.group() == asked.group();
    // Writing Davit's own kinds or CRDs takes a rule that names the kind, so a wildcard grant
    // must not cover such a rule.
    let is_protected = verb != Verb::Read && (asked.group() == GROUP || rule.kind == "CustomResourceDefinition");
    let covers_kind = match is_protected && rule.kind != ANY {
        true => grant.kind == rule.kind && (is_same_group || grant.api_version == rule.api_version),
        false => (grant.api_version == ANY || is_same_group) && (grant.kind == ANY || grant.kind == rule.kind),
    };
    covers_kind && grant.verbs.contains(&verb) && (grant.namespace.is_none() || grant.namespace == rule.namespace)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn missing(asked: Value, granted: Value) -> Vec<String> {
        missing_grants(&serde_json::from_value(asked).unwrap(), &serde_json::from_value(granted).unwrap())
    }

    #[test]
    fn a_grant_covers_only_what_is_no_wider() {
        let rule = |version, kind, namespace: Option<&str>| {
            let rule = json!({"apiVersion": version, "kind": kind, "verbs": ["patch"], "namespace": namespace});
            json!({"objects": [rule]})
        };
        let path = |path| json!({"redfish": [{"method": "POST", "path": path}]});
        for (narrow, wide) in [
            (rule("v1", "Pod", Some("a")), rule("v1", "Pod", None)),
            (rule("v1", "Pod", None), rule("*", "Pod", None)),
            (rule("apps/v1", "Deployment", None), rule("apps/v2", "*", None)),
            (path("/a/b"), path("/a/*")),
            (path("/a/*"), path("/a/**")),
            (path("/a/*/**"), path("/a/**")),
        ] {
            assert_eq!(missing(narrow.clone(), wide.clone()), [""; 0]);
            assert_eq!(missing(wide, narrow).len(), 1);
        }
        assert_eq!(
            missing(rule("davit.dev/v1alpha1", "Policy", None), rule("*", "*", None)),
            ["patch Policy (davit.dev/v1alpha1)"]
        );
    }

    #[test]
    fn every_kind_of_permission_is_named() {
        let asked = json!({
            "http": [{"origin": "https://a.example:443", "methods": ["GET", "PUT"]}],
            "listeners": [":80"],
            "webhooks": ["/validate"],
            "hostSettings": ["env:KEY"],
            "verbosity": true,
            "registries": ["r.example"],
        });
        assert_eq!(
            missing(asked, json!({"http": [{"origin": "https://a.example", "methods": ["GET"]}]})),
            [
                "HTTP PUT https://a.example:443",
                "host setting env:KEY",
                "listener :80",
                "registry r.example",
                "verbosity",
                "webhook /validate"
            ]
        );
    }
}
