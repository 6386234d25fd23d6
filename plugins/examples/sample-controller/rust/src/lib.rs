//! Kubernetes' sample controller: it keeps a Deployment for each Foo, and reports how many replicas are available.

use davit_sdk::{
    crd::{Definition, Scope},
    *,
};
use k8s_openapi::api::apps::v1::Deployment;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

type Foo = Object<FooSpec>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
struct FooSpec {
    deployment_name: String,
    #[schemars(range(min = 1, max = 10))]
    replicas: Option<i32>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
struct FooStatus {
    available_replicas: i32,
}

impl Spec for FooSpec {
    const KIND: Kind = Kind::new("samplecontroller.example.com/v1alpha1", "Foo");
    type Status = FooStatus;
}

pub struct SampleController;

export!(SampleController);

impl Plugin for SampleController {
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let foos = ObjectRule::new(Foo::KIND, [Verb::Read, Verb::PatchStatus]);
        let deployments = ObjectRule::new(Kind::of::<Deployment>(), [Verb::Read, Verb::Create, Verb::Patch]);
        Manifest {
            objects: vec![foos, deployments, event::permission()],
            watches: vec![Watch::new(Foo::KIND), Watch::new(Kind::of::<Deployment>())],
            controllers: vec![Controller::new(Foo::KIND).owning(Kind::of::<Deployment>())],
            definitions: vec![Definition::of::<Foo>("foos", Scope::Namespaced, "Asks for a Deployment.").into_json()],
            ..manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        let Some(mut owner) = cache::get::<Foo>(key.namespace.as_deref(), &key.name)? else { return Ok(Next::Done) };
        let FooSpec { deployment_name: name, replicas } = owner.spec.clone();
        if name.is_empty() {
            return Ok(Next::GiveUp(ErrorKind::Invalid.because("deploymentName must be specified")));
        }
        let mut deployment = match cache::get::<Deployment>(owner.namespace(), &name)? {
            Some(deployment) => deployment,
            None => cluster::create(&deployment_for(&owner))?,
        };
        if !deployment.is_controlled_by(&owner) {
            let message = format!("Deployment {name} already exists and is not managed by Foo");
            event::warn(&*owner, "ErrResourceExists", &message);
            return Err(ErrorKind::Invalid.because(message));
        }
        deployment.update(|it| it.spec.iter_mut().for_each(|spec| spec.replicas = replicas.or(spec.replicas)))?;
        let available = deployment.status.as_ref().and_then(|status| status.available_replicas);
        owner.update(|it| it.status.available_replicas = available.unwrap_or_default())?;
        event::note(&*owner, "Synced", "Foo synced successfully");
        Ok(Next::Done)
    }
}

fn deployment_for(owner: &Foo) -> Deployment {
    let labels = json!({"app": "nginx", "controller": owner.name()});
    let pod = json!({"containers": [{"name": "nginx", "image": "nginx:latest"}]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let spec = json!({"replicas": owner.spec.replicas, "selector": {"matchLabels": labels}, "template": template});
    let metadata = Metadata::named(owner.namespace(), &owner.spec.deployment_name).owned_by(owner);
    Deployment { metadata: metadata.into(), spec: serde_json::from_value(spec).expect("it is valid"), status: None }
}
