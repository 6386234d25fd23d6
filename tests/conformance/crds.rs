//! Compares our CRDs with metal-operator's.

use std::path::Path;

use serde_json::{Value, json};

use crate::data;

/// The places where our schemas differ from v0.7.0's on purpose, by the ends of their paths.
const DEPARTURES: [&str; 15] = [
    // A mistyped power or policy is refused.
    "/serverMaintenancePolicy/enum",
    "ServerClaim: /spec/power/enum",
    "ServerMaintenance: /spec/policy/enum",
    "ServerMaintenance: /spec/serverPower/enum",
    // A BMC can move.
    "BMC: /spec/access/x-kubernetes-validations",
    // Release 0.1.0 accepted these.
    "/serverClaimRef/name/maxLength",
    "/serverClaimRef/namespace/maxLength",
    "/tolerations/items/key/minLength",
    // The rule is worded differently, or sits on another field.
    "/serverClaimRef/x-kubernetes-validations",
    "/serverClaimRef/name/x-kubernetes-validations",
    "/serverClaimRef/namespace/x-kubernetes-validations",
    "/valueFrom/x-kubernetes-validations",
    "/taint/x-kubernetes-validations",
    // The plugin refuses a repeated variable.
    "BMCSettings: /spec/x-kubernetes-validations",
    "BMCSettingsSet: /spec/bmcSettingsTemplate/x-kubernetes-validations",
];

/// Lists where `ours` lacks something of `theirs`, or would refuse an object that `theirs` accepts.
fn schema_differences(path: &str, theirs: &Value, ours: &Value) -> Vec<String> {
    if ours.is_null() {
        return vec![format!("{path} is missing")];
    }
    let keywords = |schema: &Value| schema.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let as_set = |list: &Value, field: Option<&str>| {
        let items = list.as_array().into_iter().flatten();
        let mut items: Vec<_> = items.map(|item| field.map_or(item, |field| &item[field]).to_string()).collect();
        items.sort();
        json!(items)
    };
    let mut all = [keywords(theirs), keywords(ours)].concat();
    all.sort();
    all.dedup();
    let differences = |keyword: &String| {
        let (path, theirs, ours) = (format!("{path}/{keyword}"), &theirs[keyword], &ours[keyword]);
        let (theirs, ours) = match keyword.as_str() {
            "description" | "x-kubernetes-map-type" => return Vec::new(),
            "default" if theirs.is_null() && ours == "" => return Vec::new(),
            // Only the operator writes a status.
            "format" | "x-kubernetes-list-type" | "x-kubernetes-list-map-keys"
                if ours.is_null() && path.starts_with("/properties/status/") =>
            {
                return Vec::new();
            }
            // Our schema may have more properties. The comparison of `required` shows that they are optional.
            "properties" => {
                let fields = theirs.as_object().into_iter().flatten();
                return fields
                    .flat_map(|(name, field)| schema_differences(&format!("{path}/{name}"), field, &ours[name]))
                    .collect();
            }
            "items" | "additionalProperties" if theirs.is_object() => return schema_differences(&path, theirs, ours),
            "required"
                if ours
                    .as_array()
                    .into_iter()
                    .flatten()
                    .all(|field| theirs.as_array().is_some_and(|it| it.contains(field))) =>
            {
                return Vec::new();
            }
            "required" | "enum" => (as_set(theirs, None), as_set(ours, None)),
            "x-kubernetes-validations" => (as_set(theirs, Some("rule")), as_set(ours, Some("rule"))),
            _ => (theirs.clone(), ours.clone()),
        };
        Vec::from_iter((theirs != ours).then(|| format!("{path} is {ours}, not {theirs}")))
    };
    all.iter().flat_map(differences).collect()
}

fn differences(theirs: &Value, ours: &Value) -> Vec<String> {
    let same = [
        "/spec/group",
        "/spec/scope",
        "/spec/names/kind",
        "/spec/names/listKind",
        "/spec/names/plural",
        "/spec/names/singular",
        "/spec/versions/0/name",
        "/spec/versions/0/served",
        "/spec/versions/0/storage",
        "/spec/versions/0/subresources",
        "/spec/versions/1",
    ];
    let mut found: Vec<_> = same
        .into_iter()
        .filter(|at| theirs.pointer(at) != ours.pointer(at))
        .map(|at| format!("{at} differs"))
        .collect();
    let short_names = |crd: &Value| crd["spec"]["names"]["shortNames"].as_array().cloned().unwrap_or_default();
    found.extend((!short_names(ours).starts_with(&short_names(theirs))).then(|| "a short name is missing".into()));
    let schema = |crd: &Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    found.extend(schema_differences("", &schema(theirs), &schema(ours)));
    found
}

fn pairs(theirs: Vec<Value>) -> Vec<(Value, Value)> {
    let ours = data::documents_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../crds/metal"));
    let pair = |theirs: Value| {
        let ours = ours.iter().find(|ours| ours["metadata"]["name"] == theirs["metadata"]["name"]);
        (theirs, ours.cloned().unwrap_or_default())
    };
    theirs.into_iter().map(pair).collect()
}

/// The differences from these CRDs, each as `Kind: /path is ...`.
fn differences_from(theirs: Vec<Value>) -> Vec<String> {
    let named = |(theirs, ours): &(Value, Value)| {
        let kind = theirs["spec"]["names"]["kind"].as_str().unwrap().to_owned();
        differences(theirs, ours).into_iter().map(move |it| format!("{kind}: {}", it.replace("/properties", "")))
    };
    let mut found: Vec<_> = pairs(theirs).iter().flat_map(named).collect();
    found.sort();
    found
}

#[test]
fn every_field_rule_scope_and_short_name_of_v0_7_0_is_kept_but_for_the_departures() {
    let found = differences_from(data::release_crds("v0.7.0"));
    let is_at = |difference: &str, departure: &str| difference.split(" is ").next().unwrap().ends_with(departure);
    let unintended: Vec<_> =
        found.iter().filter(|it| !DEPARTURES.iter().any(|departure| is_at(it, departure))).collect();
    assert!(unintended.is_empty(), "{unintended:#?}");
    assert_eq!(DEPARTURES.iter().find(|departure| !found.iter().any(|it| is_at(it, departure))), None);
}

/// Scripts select columns by position. Later releases moved theirs, and ours stay where release 0.1.0 had them.
#[test]
fn our_columns_start_with_those_from_before_the_first_release() {
    let names = |crd: &Value| {
        let columns = crd["spec"]["versions"][0]["additionalPrinterColumns"].as_array().into_iter().flatten();
        Vec::from_iter(columns.map(|column| json!([column["name"], column["priority"]])))
    };
    for (theirs, ours) in pairs(data::upstream_crds("metal")) {
        assert!(names(&ours).starts_with(&names(&theirs)), "{}", theirs["metadata"]["name"]);
    }
}

#[test]
fn no_field_of_another_release_is_missing_or_newly_required() {
    for theirs in ["v0.1.0", "v0.4.0", "head"].map(data::release_crds).into_iter().chain([data::upstream_crds("metal")])
    {
        let mut found = differences_from(theirs);
        found.retain(|it| [" is missing", "/required is ", "/type is "].iter().any(|loss| it.contains(loss)));
        assert_eq!(found, [""; 0]);
    }
}

#[test]
fn the_comparison_notices_a_loss() {
    let (theirs, ours) = pairs(data::release_crds("v0.7.0"))
        .into_iter()
        .find(|(theirs, _)| theirs["spec"]["names"]["kind"] == "ServerClaim")
        .unwrap();
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
    for (at, replacement) in [
        (format!("{spec}/properties/image"), Value::Null),
        (format!("{spec}/properties/image/type"), json!("integer")),
        (format!("{spec}/required"), json!(["image", "power", "tolerations"])),
        (format!("{spec}/x-kubernetes-validations"), json!([])),
        ("/spec/scope".into(), json!("Cluster")),
        ("/spec/names/shortNames/0".into(), json!("other")),
    ] {
        let mut damaged = ours.clone();
        *damaged.pointer_mut(&at).unwrap() = replacement;
        assert_eq!(differences(&theirs, &damaged).len(), differences(&theirs, &ours).len() + 1, "{at}");
    }
}
