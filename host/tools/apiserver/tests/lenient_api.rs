//! The lenient mode, which has no real server to be compared with.

use davit_apiserver::{Api, Client, DEFINITION, NAMESPACE, Written};
use davit_contract::{Change, Error, ErrorKind, Kind, ObjectRef, PatchOptions, Preconditions, Write};
use jiff::Timestamp;
use serde_json::{Value, json};

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const POD: Kind = Kind::new("v1", "Pod");

fn send(api: &mut Api, client: Client, target: &ObjectRef, change: Change) -> Result<Written, Error> {
    api.write(&Write { target: target.clone(), change }, client, Timestamp::UNIX_EPOCH)
}

fn patch(document: Value) -> Change {
    Change::Patch(document, PatchOptions::default())
}

fn status(status: Value) -> Change {
    Change::Patch(json!({"status": status}), PatchOptions::of_status())
}

fn apply(document: Value) -> Change {
    Change::Patch(document, PatchOptions { apply_as: Some("a".into()), ..PatchOptions::default() })
}

fn delete() -> Change {
    Change::Delete(Preconditions::default())
}

fn widgets() -> Value {
    let properties = json!({
        "size": {"type": "integer", "minimum": 1},
        "name": {"type": "string"},
        "mode": {"type": "string", "default": "Auto"},
    });
    let schema = json!({
        "type": "object",
        "properties": {"spec": {"type": "object", "required": ["name"], "properties": properties}},
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

#[test]
fn a_kind_without_a_definition_has_a_status_a_generation_and_no_schema() {
    let (mut api, widget) = (Api::default(), WIDGET.object(Some("nowhere"), "a"));
    let mut send = |change| send(&mut api, Client::Plugin, &widget, change).unwrap();
    let created = send(Change::Create(json!({"spec": {"any": [1]}, "status": {"a": 1}}))).object;
    assert_eq!((&created["metadata"]["uid"], &created["status"]), (&json!("uid-1"), &Value::Null));
    assert_eq!(send(status(json!({"a": 1}))).object["metadata"]["generation"], 1);
    assert_eq!(send(patch(json!({"other": 1}))).object["metadata"]["generation"], 1);
    assert_eq!(send(patch(json!({"spec": {"b": 2}}))).object["metadata"]["generation"], 2);
    assert_eq!(send(patch(json!({"spec": {"b": 2}}))).object["metadata"]["resourceVersion"], "4");
    assert!(send(delete()).is_gone);
}

#[test]
fn a05_the_lenient_mode_applies_and_checks_names_and_kinds_too() {
    let mut api = Api::default();
    for (target, field) in [(WIDGET.named("a"), "spec"), (CONFIG_MAP.object(Some("n"), "a"), "data")] {
        send(&mut api, Client::Plugin, &target, apply(json!({field: {"a": "1", "b": "2"}}))).unwrap();
        let object = send(&mut api, Client::Plugin, &target, apply(json!({field: {"a": "1"}}))).unwrap().object;
        assert_eq!(object[field], json!({"a": "1"}));
    }
    api.define(&widgets()).unwrap();
    let mut refusal = |target| send(&mut api, Client::Test, &target, Change::Create(json!({}))).unwrap_err();
    for name in ["", "Upper"] {
        assert_eq!(refusal(WIDGET.named(name)).kind, ErrorKind::Invalid);
    }
    let misspelt = [
        ("v1", "ConfigMapp"),
        ("app/v1", "Deployment"),
        ("networking.k8s.io/v2", "Ingress"),
        ("example.com/v1", "Widgit"),
    ];
    for (api_version, kind) in misspelt {
        assert_eq!(refusal(Kind::new(api_version, kind).named("a")).reason, "KindNotServed");
    }
}

#[test]
fn a_plugin_is_refused_only_for_the_violations_that_it_adds_to_a_partial_object() {
    let mut api = Api::default();
    api.define(&widgets()).unwrap();
    let cases = [
        (WIDGET.named("a"), json!({"size": 0, "unknown": 1}), json!({"mode": "Manual"}), json!({"size": -1})),
        (DEPLOYMENT.named("a"), json!({"paused": "yes"}), json!({"replicas": 3}), json!({"replicas": -1})),
    ];
    for (target, partial, harmless, harmful) in cases {
        let creation = Change::Create(json!({"spec": partial}));
        assert_eq!(send(&mut api, Client::Plugin, &target, creation.clone()).unwrap_err().kind, ErrorKind::Invalid);
        send(&mut api, Client::Test, &target, creation).unwrap();
        send(&mut api, Client::Plugin, &target, patch(json!({"spec": harmless}))).unwrap();
        let error = send(&mut api, Client::Plugin, &target, patch(json!({"spec": harmful}))).unwrap_err();
        assert!(error.message.contains("Invalid value: -1"), "{error}");
    }
    assert_eq!(api.objects[&WIDGET.named("a")]["spec"], json!({"size": 0, "mode": "Manual"}));
}

#[test]
fn only_a_test_can_give_a_status_to_a_kind_without_one() {
    let (mut api, target) = (Api::default(), CONFIG_MAP.object(Some("n"), "a"));
    send(&mut api, Client::Test, &target, Change::Create(json!({}))).unwrap();
    assert_eq!(send(&mut api, Client::Plugin, &target, status(json!(1))).unwrap_err().kind, ErrorKind::NotFound);
    send(&mut api, Client::Test, &target, status(json!({"a": 1}))).unwrap();
    let patched = send(&mut api, Client::Plugin, &target, patch(json!({"data": {"a": "1"}}))).unwrap();
    assert_eq!(patched.object["status"], json!({"a": 1}));
}

#[test]
fn a_deletion_waits_for_no_kubelet_and_no_namespace_controller() {
    let mut api = Api::default();
    for (target, spec) in [(POD.object(Some("n"), "a"), json!({"nodeName": "x"})), (NAMESPACE.named("n"), json!({}))] {
        send(&mut api, Client::Test, &target, Change::Create(json!({"spec": spec}))).unwrap();
        assert!(send(&mut api, Client::Plugin, &target, delete()).unwrap().is_gone);
    }
}

#[test]
fn a_definition_that_is_written_as_an_object_is_in_force_until_it_is_deleted() {
    let (mut api, target) = (Api::strict(), DEFINITION.named("widgets.example.com"));
    send(&mut api, Client::Plugin, &target, Change::Create(widgets())).unwrap();
    assert_eq!((api.is_namespaced(&WIDGET), api.has_status_subresource(&WIDGET)), (Some(false), false));
    send(&mut api, Client::Plugin, &target, delete()).unwrap();
    assert!(api.check_served(&WIDGET).is_err());
}

#[test]
fn a_restored_object_is_stored_as_it_is_and_listed_fields_are_pruned() {
    let (mut api, target) = (Api::default(), WIDGET.named("a"));
    let metadata = json!({
        "name": "a",
        "uid": "u",
        "generation": 7,
        "resourceVersion": "99",
        "creationTimestamp": "2020-01-01T00:00:00Z",
    });
    let mut object =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "status": {"a": 1}});
    let restored = api.restore(&target, object.clone()).unwrap().object;
    object["metadata"]["resourceVersion"] = json!("1");
    assert_eq!(restored, object);
    api.pruned.insert(WIDGET, vec!["/status/b".into()]);
    assert_eq!(send(&mut api, Client::Plugin, &target, status(json!({"b": 1}))).unwrap().object, object);
    assert!(api.erase(&target).unwrap().is_gone && api.version == 2);
}
