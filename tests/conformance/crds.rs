//! Compares our CRDs with metal-operator's.

use std::path::Path;

use serde_json::{Value, json};

use crate::data;

/// The places where our schemas differ on purpose, to refuse a mistyped power or policy and to let a BMC move.
const DEPARTURES: [&str; 11] = [
    "BIOSSettings: /spec/serverMaintenancePolicy/enum",
    "BIOSSettingsSet: /spec/biosSettingsTemplate/serverMaintenancePolicy/enum",
    "BIOSVersion: /spec/serverMaintenancePolicy/enum",
    "BIOSVersionSet: /spec/biosVersionTemplate/serverMaintenancePolicy/enum",
    "BMC: /spec/access/x-kubernetes-validations",
    "BMCSettings: /spec/serverMaintenancePolicy/enum",
    "BMCVersion: /spec/serverMaintenancePolicy/enum",
    "BMCVersionSet: /spec/bmcVersionTemplate/serverMaintenancePolicy/enum",
    "ServerClaim: /spec/power/enum",
    "ServerMaintenance: /spec/policy/enum",
    "ServerMaintenance: /spec/serverPower/enum",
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
            "description" => return Vec::new(),
            // Our schema may have more properties. The comparison of `required` shows that they are optional.
            "properties" => {
                let fields = theirs.as_object().into_iter().flatten();
                return fields
                    .flat_map(|(name, field)| schema_differences(&format!("{path}/{name}"), field, &ours[name]))
                    .collect();
            }
            "items" | "additionalProperties" if theirs.is_object() => return schema_differences(&path, theirs, ours),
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
    // Scripts select columns by position, so ours must come after metal-operator's.
    for at in ["/spec/names/shortNames", "/spec/versions/0/additionalPrinterColumns"] {
        let list = |crd: &Value| crd.pointer(at).and_then(Value::as_array).cloned().unwrap_or_default();
        found.extend((!list(ours).starts_with(&list(theirs))).then(|| format!("{at} does not start with theirs")));
    }
    let schema = |crd: &Value| crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    found.extend(schema_differences("", &schema(theirs), &schema(ours)));
    found
}

fn pairs() -> Vec<(Value, Value)> {
    let ours = data::documents_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../crds/metal"));
    let pair = |theirs: Value| {
        let ours = ours.iter().find(|ours| ours["metadata"]["name"] == theirs["metadata"]["name"]);
        (theirs, ours.cloned().unwrap_or_default())
    };
    data::upstream_crds("metal").into_iter().map(pair).collect()
}

#[test]
fn every_field_rule_scope_short_name_and_column_is_kept_but_for_the_departures() {
    let pairs = pairs();
    assert_eq!(pairs.len(), 14);
    let named = |(theirs, ours): &(Value, Value)| {
        let kind = theirs["spec"]["names"]["kind"].as_str().unwrap().to_owned();
        differences(theirs, ours).into_iter().map(move |it| format!("{kind}: {}", it.replace("/properties", "")))
    };
    let mut found: Vec<_> = pairs.iter().flat_map(named).collect();
    found.sort();
    let places: Vec<_> = found.iter().map(|it| it.split(" is ").next().unwrap()).collect();
    assert_eq!(places, DEPARTURES, "{found:#?}");
}

#[test]
fn the_comparison_notices_a_loss() {
    let (theirs, ours) =
        pairs().into_iter().find(|(theirs, _)| theirs["spec"]["names"]["kind"] == "ServerClaim").unwrap();
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
    for (at, replacement) in [
        (format!("{spec}/properties/image"), Value::Null),
        (format!("{spec}/properties/image/type"), json!("integer")),
        (format!("{spec}/required"), json!(["image", "power", "tolerations"])),
        (format!("{spec}/x-kubernetes-validations"), json!([])),
        ("/spec/scope".into(), json!("Cluster")),
        ("/spec/versions/0/additionalPrinterColumns/0/name".into(), json!("Other")),
    ] {
        let mut damaged = ours.clone();
        *damaged.pointer_mut(&at).unwrap() = replacement;
        assert_eq!(differences(&theirs, &damaged).len(), differences(&theirs, &ours).len() + 1, "{at}");
    }
}
