//! Cases that random writes would reach too rarely, or that deserve a name. [`Pair`] compares each of their writes.

use davit_apiserver::{Client, DEFINITION, NAMESPACE};
use davit_contract::{
    Change, ErrorKind, Kind, ListOptions, ObjectRef, PatchOptions, Preconditions, Query, Selector, Write,
};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    definitions::trial,
    pair::{Pair, SERVER, comparable},
    random::{identity, overlay},
};

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const POD: Kind = Kind::new("v1", "Pod");
const GADGET: Kind = Kind::new("example.com/v1alpha1", "Gadget");
const NOTE: Kind = Kind::new("example.com/v1alpha1", "Note");
const TRIAL: Kind = Kind::new("example.com/v1alpha1", "Trial");

fn named(kind: &Kind, name: &str) -> ObjectRef {
    kind.object(Some("default"), name)
}

fn document(target: &ObjectRef, content: Value) -> Value {
    let mut document = identity(target);
    overlay(&mut document, &content);
    document
}

fn create(pair: &mut Pair, target: &ObjectRef, content: Value) -> Result<Value, String> {
    pair.write(target, Change::Create(document(target, content))).map(|it| it.object).map_err(|error| error.reason)
}

pub fn apply(target: &ObjectRef, manager: &str, content: Value) -> Change {
    Change::Patch(document(target, content), PatchOptions { apply_as: Some(manager.into()), ..PatchOptions::default() })
}

fn patch(content: Value) -> Change {
    Change::Patch(content, PatchOptions::default())
}

fn status(status: Value) -> Change {
    Change::Patch(json!({"status": status}), PatchOptions::of_status())
}

fn pod_spec(node: &str) -> Value {
    json!({"nodeName": node, "containers": [{"name": "main", "image": "app"}]})
}

#[test]
fn a05_an_apply_removes_the_keys_that_its_manager_alone_applied_before() {
    let (mut pair, target) = (Pair::new(), named(&CONFIG_MAP, "a"));
    let mut data_after = |manager, data: Value| {
        pair.write(&target, apply(&target, manager, json!({"data": data}))).unwrap().object["data"].take()
    };
    data_after("first", json!({"a": "1", "b": "2", "shared": "3"}));
    data_after("second", json!({"shared": "3"}));
    assert_eq!(data_after("first", json!({"a": "1"})), json!({"a": "1", "shared": "3"}));
}

#[test]
fn a05_an_unforced_apply_names_the_manager_that_it_conflicts_with() {
    let (mut pair, target) = (Pair::new(), named(&CONFIG_MAP, "a"));
    pair.write(&target, apply(&target, "first", json!({"data": {"a": "1"}}))).unwrap();
    let options = PatchOptions { apply_as: Some("second".into()), unforced: true, ..PatchOptions::default() };
    let error =
        pair.write(&target, Change::Patch(document(&target, json!({"data": {"a": "2"}})), options)).unwrap_err();
    assert_eq!(error.message, r#"Apply failed with 1 conflict: conflict with "first": .data.a"#);
}

#[test]
fn a_write_makes_a_new_version_only_if_it_changes_the_object_or_its_owners() {
    let mut pair = Pair::new();
    for (kind, content) in [(CONFIG_MAP, json!({"data": {"a": "1"}})), (GADGET, json!({"spec": {"size": 1}}))] {
        let target = named(&kind, "a");
        let by = |manager| apply(&target, manager, content.clone());
        let ignored = patch(json!({"status": {"replicas": 1}, "metadata": {"labels": {}}}));
        for (change, is_new) in
            [(by("a"), true), (by("a"), false), (patch(content.clone()), false), (ignored, false), (by("b"), true)]
        {
            let before = [pair.memory.version, pair.real.version];
            pair.write(&target, change.clone()).unwrap();
            assert_eq!([pair.memory.version > before[0], pair.real.version > before[1]], [is_new; 2], "{change:?}");
        }
    }
}

#[test]
fn a05_an_empty_name_and_a_misspelt_kind_are_refused() {
    let mut pair = Pair::new();
    assert_eq!(create(&mut pair, &named(&CONFIG_MAP, ""), json!({})).unwrap_err(), "Invalid");
    let misspelt = named(&Kind::new("v1", "ConfigMapp"), "a");
    assert_eq!(create(&mut pair, &misspelt, json!({})).unwrap_err(), davit_cluster::KIND_NOT_SERVED);
}

#[test]
fn other_built_in_kinds_agree_on_names_finalizers_and_generations() {
    let mut pair = Pair::new();
    let event = json!({
        "eventTime": "2030-01-01T00:00:00.000000Z",
        "type": "Normal",
        "reason": "A",
        "action": "B",
        "reportingController": "a/b",
        "reportingInstance": "c",
    });
    let binding = json!({"roleRef": {"kind": "Role", "name": "a"}, "subjects": [{"kind": "User", "name": "a"}]});
    let job_spec = json!({"restartPolicy": "Never", "containers": pod_spec("a")["containers"]});
    let kinds = [
        ("v1", "Namespace", json!({})),
        ("v1", "Endpoints", json!({})),
        ("v1", "PodTemplate", json!({"template": {"spec": pod_spec("a")}})),
        ("batch/v1", "Job", json!({"spec": {"template": {"spec": job_spec}}})),
        ("events.k8s.io/v1", "Event", event),
        ("networking.k8s.io/v1", "NetworkPolicy", json!({"spec": {"policyTypes": ["Ingress"]}})),
        ("policy/v1", "PodDisruptionBudget", json!({})),
        (
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            json!({"rules": [{"verbs": ["get"], "nonResourceURLs": ["/a"]}]}),
        ),
        ("rbac.authorization.k8s.io/v1", "RoleBinding", binding),
        ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", json!({})),
    ];
    let mut differences = Vec::new();
    for (api_version, kind, content) in kinds {
        let kind = Kind::new(api_version, kind);
        let namespace = pair.memory.is_namespaced(&kind).unwrap().then_some("default");
        for (name, finalizer) in [("a", "a/b"), ("a.b", "a/b"), ("a:B", "a/b"), ("b", "plain")] {
            let target = kind.object(namespace, name);
            let mut document = document(&target, content.clone());
            document["metadata"]["finalizers"] = json!([finalizer]);
            differences.extend(pair.compare(&Write { target, change: Change::Create(document) }).err());
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn a_deleted_namespace_stays_until_its_controller_has_run() {
    let (mut pair, namespace) = (Pair::new(), NAMESPACE.named("doomed"));
    let delete = || Change::Delete(Preconditions::default());
    create(&mut pair, &namespace, json!({})).unwrap();
    pair.write(&namespace, patch(json!({"metadata": {"labels": null}, "spec": {"finalizers": null}}))).unwrap();
    assert_eq!(pair.write(&namespace, status(json!({"phase": "Terminating"}))).unwrap_err().kind, ErrorKind::Invalid);
    for change in [delete(), delete(), patch(json!({"metadata": {"labels": {"a": "b"}}}))] {
        assert!(!pair.write(&namespace, change).unwrap().is_gone);
    }
    assert_eq!(pair.write(&NAMESPACE.named("default"), delete()).unwrap_err().kind, ErrorKind::Denied);
}

#[test]
fn an_eviction_spends_its_budget() {
    let (mut pair, budget) = (Pair::new(), named(&Kind::new("policy/v1", "PodDisruptionBudget"), "a"));
    let evict = || Change::Delete(Preconditions { evict: true, ..Preconditions::default() });
    let [first, second, unready] =
        [("first", "True"), ("second", "True"), ("unready", "False")].map(|(name, ready)| {
            let pod = named(&POD, name);
            create(&mut pair, &pod, json!({"spec": pod_spec("node")})).unwrap();
            pair.write(&pod, status(json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]})))
                .unwrap();
            pod
        });
    create(&mut pair, &budget, json!({"spec": {"minAvailable": 1, "selector": {}}})).unwrap();
    assert!(pair.write(&first, evict()).unwrap_err().retry_after.is_some());
    let counts = json!({"observedGeneration": 1, "disruptionsAllowed": 1, "currentHealthy": 2, "desiredHealthy": 1});
    pair.write(&budget, status(counts)).unwrap();
    pair.write(&first, evict()).unwrap();
    assert_eq!(pair.write(&second, evict()).unwrap_err().kind, ErrorKind::Unreachable);
    pair.write(&unready, evict()).unwrap();
}

#[test]
fn previews_and_scales_agree() {
    let (mut pair, gadget) = (Pair::new(), named(&GADGET, "a"));
    create(&mut pair, &gadget, json!({"spec": {"size": 1, "replicas": 1, "serial": "a"}})).unwrap();
    assert_eq!(pair.write(&gadget, patch(json!({"spec": {"serial": "b"}}))).unwrap_err().kind, ErrorKind::Invalid);
    pair.write(&gadget, status(json!({"replicas": 1, "selector": "a=b"}))).unwrap();
    let preview = |api: &davit_apiserver::Api, change: Change| {
        api.preview(&Write { target: gadget.clone(), change }, Client::Plugin, Timestamp::UNIX_EPOCH).unwrap()
    };
    let [memory, real] =
        [&pair.memory, &pair.real].map(|api| comparable(&preview(api, patch(json!({"spec": {"size": 2}})))));
    assert_eq!(memory, real);

    let scale =
        Change::Patch(json!({"spec": {"replicas": 1}}), PatchOptions { scale: true, ..PatchOptions::default() });
    let [memory, mut real] = [pair.memory.scale_of(&pair.memory.objects[&gadget]), preview(&pair.real, scale)];
    real["metadata"]["creationTimestamp"] = memory["metadata"]["creationTimestamp"].clone();
    assert_eq!(comparable(&memory), comparable(&real));
}

#[test]
fn lists_agree_on_selectors_order_and_pages() {
    let mut pair = Pair::new();
    for namespace in ["n", "n-a"] {
        create(&mut pair, &NAMESPACE.named(namespace), json!({})).unwrap();
        for (name, mode) in [("b", "Auto"), ("a", "Manual"), ("c", "Auto")] {
            let metadata = json!({"labels": {"mode": mode}});
            let gadget = json!({"metadata": metadata, "spec": {"size": 1, "mode": mode}});
            create(&mut pair, &GADGET.object(Some(namespace), name), gadget).unwrap();
            create(&mut pair, &POD.object(Some(namespace), name), json!({"spec": pod_spec(name)})).unwrap();
        }
    }
    let labelled =
        Query { selector: Selector::label("mode", "Auto"), namespace: Some("n".into()), ..Query::all(GADGET) };
    let cases = [
        (Query::all(GADGET), "", Some(6)),
        (labelled, "metadata.name!=b", Some(1)),
        (Query::all(GADGET), "spec.mode==Manual,metadata.namespace=n", Some(1)),
        (Query::all(GADGET), "spec.replicas=", Some(6)),
        (Query::all(GADGET), "spec.size=1", None),
        (Query::all(GADGET), "spec.mode", None),
        (Query::all(POD), "spec.nodeName=a,status.phase!=Failed,spec.hostNetwork=false", Some(2)),
        (Query::all(POD), "spec.priority=0", None),
        (Query::all(NAMESPACE), "status.phase=Active,metadata.name=n", Some(1)),
        (Query::all(NAMESPACE), "metadata.namespace=", None),
        (Query::all(NOTE), "metadata.namespace=", None),
        (Query { namespace: Some("n".into()), ..Query::all(NOTE) }, "", None),
        (Query::all(TRIAL), "", None),
    ];
    for (query, fields, count) in cases {
        assert_eq!(pair.compare_list(&query, fields, 4), Ok(count), "{} {fields}", query.kind);
    }
    let garbled = ListOptions { r#continue: Some("garbled".into()), ..ListOptions::default() };
    for api in [&pair.memory, &pair.real] {
        assert_eq!(api.list_page(&Query::all(POD), &garbled).unwrap_err().kind, ErrorKind::Invalid);
    }
}

#[test]
fn a_replaced_definition_is_in_force_at_once_and_spares_unchanged_values() {
    let (mut pair, mut definition, target) = (Pair::new(), trial(), TRIAL.named("a"));
    pair.define(&definition);
    create(&mut pair, &target, json!({"text": "long"})).unwrap();
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["text"]["maxLength"] = json!(2);
    pair.define(&definition);
    assert!(pair.write(&target, patch(json!({"text": "longer"}))).is_err());
    pair.write(&target, patch(json!({"other": 1}))).unwrap();

    // The next session writes the same definition as an object.
    drop(pair);
    let (mut pair, own) = (Pair::new(), DEFINITION.named("trials.example.com"));
    assert_eq!(create(&mut pair, &target, json!({})).unwrap_err(), "KindNotServed");
    for api in [&mut pair.memory, &mut pair.real] {
        let creation = Write { target: own.clone(), change: Change::Create(trial()) };
        api.write(&creation, Client::Test, Timestamp::UNIX_EPOCH).unwrap();
    }
    create(&mut pair, &target, json!({"text": "long"})).unwrap();
    assert!(pair.write(&own, Change::Delete(Preconditions::default())).unwrap().is_gone);
}

#[tokio::test]
async fn a_fresh_api_has_nothing_of_the_one_before() {
    let (mut pair, default) = (Pair::new(), NAMESPACE.named("default"));
    let (namespace, pod) = (NAMESPACE.named("used"), POD.object(Some("used"), "a"));
    let metadata = json!({"finalizers": ["example.com/a"]});
    for _ in 0..2 {
        create(&mut pair, &namespace, json!({"metadata": metadata})).unwrap();
        create(&mut pair, &pod, json!({"metadata": metadata, "spec": pod_spec("node")})).unwrap();
        assert!(pair.real.erase(&pod).is_some() && pair.memory.erase(&pod).is_some());
        create(&mut pair, &pod, json!({"metadata": metadata, "spec": pod_spec("node")})).unwrap();
        assert!(pair.real.objects[&default]["metadata"]["labels"]["a"].is_null());
        pair.write(&default, patch(json!({"metadata": {"labels": {"a": "b"}}}))).unwrap();
        assert!(pair.real.restore(&pod, json!({})).is_err());

        let earlier = std::mem::replace(&mut pair.real, SERVER.fresh().unwrap());
        pair.memory = davit_apiserver::Api::strict();
        assert!(earlier.list_page(&Query::all(POD), &ListOptions::default()).is_err());
    }
}
