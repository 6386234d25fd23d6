//! Parses and validates the driver's manifests. Every pass parses the original text again.

use davit_sdk::{ErrorKind, Kind, Metadata, ObjectRef, Resource, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    kinds::{CredentialsRequest, CsiDriver, DaemonSet, Deployment, IN_DRIVER_NAMESPACE},
    placeholders,
    rollout::STABLE_GENERATION,
    settings::Settings,
    static_resources,
    unstructured::Unstructured,
};

const OVIRT: &str = include_str!("../../../../assets/csi/ovirt.yaml");
const AT_MOST_ONE: [Kind; 3] = [Deployment::KIND, DaemonSet::KIND, CredentialsRequest::KIND];
/// Annotations that controllers use as counters. They are dropped from the manifests, because enforcing a saved value
/// would fight those controllers for ever.
const COUNTERS: [&str; 3] =
    ["deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation", STABLE_GENERATION];

pub struct Manifests(Vec<(ObjectRef, Unstructured)>);

impl Manifests {
    pub fn read(settings: &Settings) -> Result<Self> {
        let source = if settings.manifests.is_some() { "csi-manifests" } else { "the built-in oVirt manifests" };
        Self::parse(settings).map_err(|cause| ErrorKind::Invalid.because(format!("{source}: {cause}")))
    }

    pub fn of<K: Resource>(&self) -> impl Iterator<Item = Unstructured> {
        self.0.iter().filter(|(target, _)| target.kind == K::KIND).map(|(_, document)| document.clone())
    }

    fn parse(settings: &Settings) -> Result<Self, String> {
        // Read `defaultMode: 0644` as octal, as kubectl does.
        let options = serde_saphyr::options! { with_snippet: false, legacy_octal_numbers: true };
        let documents: Vec<Value> =
            serde_saphyr::from_multiple_with_options(settings.manifests.as_deref().unwrap_or(OVIRT), options)
                .map_err(|cause| cause.to_string())?;
        let mut manifests = Self(Vec::new());
        for (object, number) in documents.into_iter().flat_map(flatten_list).zip(1..) {
            let added = identify(object, settings).and_then(|(target, document)| manifests.add(target, document));
            added.map_err(|cause| format!("object {number}: {cause}"))?;
        }
        if manifests.of::<Deployment>().chain(manifests.of::<DaemonSet>()).next().is_none() {
            return Err("there is neither a Deployment nor a DaemonSet".into());
        }
        Ok(manifests)
    }

    fn add(&mut self, target: ObjectRef, document: Unstructured) -> Result<(), String> {
        let excludes = |other: &ObjectRef| other.kind == target.kind && AT_MOST_ONE.contains(&target.kind);
        match self.0.iter().map(|(other, _)| other).find(|other| **other == target || excludes(other)) {
            Some(other) if *other == target => Err(format!("{target} is there twice")),
            Some(other) => Err(format!("a driver has one {}, and {other} came first", target.kind.kind)),
            None => {
                self.0.push((target, document));
                Ok(())
            }
        }
    }
}

/// Unwraps the List in which `kubectl get -o yaml` puts several objects.
fn flatten_list(mut document: Value) -> Vec<Value> {
    let is_list = document["kind"] == "List";
    match document.get_mut("items") {
        Some(Value::Array(items)) if is_list => std::mem::take(items),
        _ => vec![document],
    }
}

fn identify(mut object: Value, settings: &Settings) -> Result<(ObjectRef, Unstructured), String> {
    let own_namespace = |name: &str| Ok((name == "NAMESPACE").then(|| settings.namespace.clone()));
    placeholders::fill(&mut object, &own_namespace).map_err(|error| error.message)?;
    let kind = kind_of(&object)?;
    // Other metadata, such as the UID, belongs to the cluster that the object may have been saved from.
    let Metadata { name, namespace, labels, mut annotations, .. } = take_metadata(&mut object)?;
    annotations.retain(|name, _| !COUNTERS.contains(&name.as_str()));
    object["status"] = Value::Null;

    let namespace = match namespace {
        Some(other) if IN_DRIVER_NAMESPACE.contains(&kind) && other != settings.namespace => {
            let own = &settings.namespace;
            return Err(format!("{} {name} is in the namespace {other}, and csi-namespace is {own}", kind.kind));
        }
        given if IN_DRIVER_NAMESPACE.contains(&kind) || kind == CredentialsRequest::KIND => {
            given.or_else(|| Some(settings.namespace.clone()))
        }
        _ => None,
    };
    if kind == CsiDriver::KIND && name != settings.driver_name {
        return Err(format!("the CSIDriver is {name}, and csi-driver-name is {}", settings.driver_name));
    }
    let target = kind.object(namespace.as_deref(), &name);
    let metadata = Metadata { name, namespace, labels, annotations, ..Metadata::default() };
    Ok((target, Unstructured { metadata, body: object }))
}

fn kind_of(object: &Value) -> Result<Kind, String> {
    let (Some(version), Some(name)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
        return Err("it needs an apiVersion and a kind".into());
    };
    let known = || static_resources::KINDS.into_iter().chain(AT_MOST_ONE);
    match known().find(|kind| kind.kind == name) {
        Some(kind) if kind.api_version == version => Ok(kind),
        Some(kind) => Err(format!("a {name} needs the apiVersion {}, not {version}", kind.api_version)),
        None => Err(format!("{name} is not one of {}", Vec::from_iter(known().map(|kind| kind.kind)).join(", "))),
    }
}

fn take_metadata(object: &mut Value) -> Result<Metadata, String> {
    let mut fields = object.as_object_mut().and_then(|fields| fields.remove("metadata")).unwrap_or_default();
    // Drop null fields, such as an `annotations:` key that has only comments below it.
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    let metadata = Option::<Metadata>::deserialize(fields).map_err(|cause| format!("its metadata: {cause}"))?;
    metadata.filter(|metadata| !metadata.name.is_empty()).ok_or_else(|| "it needs a metadata.name".into())
}
