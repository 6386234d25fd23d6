//! The objects that put a plugin on a cluster.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Error, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{NamespacedName, OciSource, PluginSpec, Rollout, SIGNATURE_KEY, Source};
use davit_contract::{AdmissionRule, Kind, Manifest, Setting, Settings, Webhook};
use davit_policy::{Grant, grants_for, rbac};
use davit_sandbox::Digest;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io";
const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;

/// Where the operator is, and how the plugin gets there.
#[derive(Default)]
pub struct Destination {
    pub namespace: String,
    /// The name of the operator's ServiceAccount. The webhook's Service and Certificate have `-webhook` added.
    pub name: String,
    /// The registry that has the component. Without one, the component goes into a ConfigMap.
    pub oci: Option<OciSource>,
    /// The authority of the webhooks' certificate. Without one, cert-manager injects it.
    pub ca_bundle: Option<Vec<u8>>,
    pub settings: BTreeMap<String, String>,
    pub shadow: bool,
    pub rollout: Option<Rollout>,
    /// The keys, in PEM, of which one must have signed the component.
    pub public_keys: Option<String>,
    /// What `cosign sign-blob --bundle` wrote. It goes into the ConfigMap.
    pub signature: Option<Vec<u8>>,
}

/// Returns a kind's plural in lower case, by the rules of English.
pub fn plural(kind: &str) -> String {
    ApiResource::from_gvk(&GroupVersionKind::gvk("", "", kind)).plural
}

fn resource(manifest: &Manifest, kind: &Kind) -> String {
    static KNOWN: std::sync::LazyLock<Vec<Value>> =
        std::sync::LazyLock::new(|| [davit_dev::metal_crds(), davit_dev::openshift_crds()].concat());
    let mut specs = manifest.definitions.iter().chain(KNOWN.iter()).map(|definition| &definition["spec"]);
    let own = specs.find(|spec| spec["group"] == kind.group() && spec["names"]["kind"] == *kind.kind);
    own.and_then(|spec| spec["names"]["plural"].as_str()).map_or_else(|| plural(&kind.kind), Into::into)
}

/// Returns the RBAC rules that a plugin needs, by namespace. Cluster-wide rules are under the empty name.
pub fn rules(manifest: &Manifest) -> BTreeMap<String, Vec<Value>> {
    let mut verbs = BTreeMap::<_, BTreeSet<_>>::new();
    for need in rbac::needs(manifest) {
        let name = format!("{}/{}", resource(manifest, &need.kind), need.subresource);
        let place =
            (need.namespace.unwrap_or_default(), need.kind.group().to_owned(), name.trim_end_matches('/').to_owned());
        verbs.entry(place).or_default().insert(need.verb);
    }
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for ((namespace, group, resource), verbs) in verbs {
        rules
            .entry(namespace)
            .or_default()
            .push(json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}));
    }
    rules
}

/// An entry of a webhook configuration, whose `clientConfig` has only the path.
pub fn webhook(manifest: &Manifest, webhook: Webhook) -> Value {
    let AdmissionRule { kind, operations } = webhook.rule;
    json!({
        "name": format!("{}.{}.davit.dev", kind.kind.to_lowercase(), manifest.name),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"path": webhook.path()}},
        "rules": [{
            "apiGroups": [kind.group()],
            "apiVersions": [kind.version()],
            "resources": [resource(manifest, kind)],
            "operations": operations,
        }],
    })
}

/// Definitions, RBAC, the webhook configuration and the Plugin, in an order in which they can be applied.
pub fn objects(manifest: &Manifest, component: &[u8], to: &Destination) -> Result<Vec<Value>> {
    let manifest = &expanded(manifest, &to.settings)?;
    let (name, digest) = (format!("{}-plugin-{}", to.name, manifest.name), Digest::of(component).to_string());
    davit_testkit::check_definitions(manifest).map_err(Error::msg)?;
    // A shadow's objects go beside the active version's, and so replace none of them.
    let mut objects = if to.shadow { Vec::new() } else { manifest.definitions.clone() };
    let role = if to.shadow { format!("{name}-shadow") } else { name.clone() };
    for (namespace, rules) in rules(manifest) {
        let (kind, metadata) = match namespace.as_str() {
            "" => ("ClusterRole", json!({"name": role})),
            namespace => ("Role", json!({"namespace": namespace, "name": role})),
        };
        objects.push(json!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": metadata, "rules": rules}));
        objects.push(json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": to.namespace, "name": to.name}],
        }));
    }
    let mut source = Source { digest, oci: to.oci.clone(), config_map: None, public_keys: to.public_keys.clone() };
    if to.oci.is_none() {
        ensure!(
            component.len() <= MAX_CONFIG_MAP_BYTES,
            "a ConfigMap holds at most 1 MiB; push the plugin, and pass --repository"
        );
        // Each version has its own ConfigMap, so that the previous one is still there for a rollback.
        // It is immutable, so a signature gives it another name.
        let content = Digest::of(&[component, to.signature.as_deref().unwrap_or_default()].concat()).to_string();
        let map = NamespacedName { namespace: to.namespace.clone(), name: format!("{name}-{}", &content[7..19]) };
        let mut data = json!({"plugin.wasm": BASE64_STANDARD.encode(component)});
        to.signature.iter().for_each(|bundle| data[SIGNATURE_KEY] = json!(BASE64_STANDARD.encode(bundle)));
        let kept =
            json!({"argocd.argoproj.io/sync-options": "Prune=false", "kustomize.toolkit.fluxcd.io/prune": "disabled"});
        let metadata = json!({"namespace": map.namespace, "name": map.name, "annotations": kept});
        objects.push(
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "immutable": true, "binaryData": data}),
        );
        source.config_map = Some(map);
    }
    let (grants, settings) = (grants_for(manifest), to.settings.clone());
    let spec = PluginSpec {
        source: Some(source),
        grants,
        settings,
        shadow: to.shadow,
        rollout: to.rollout.clone(),
        ..PluginSpec::default()
    };
    objects.push(without_nulls(json!({"apiVersion": "davit.dev/v1alpha1", "kind": "Plugin", "metadata": {"name": manifest.name}, "spec": spec})));
    // A shadow answers no admission review, so it gets no webhook.
    objects.extend([true, false].into_iter().filter(|_| !to.shadow).filter_map(|it| webhooks(manifest, it, &name, to)));
    Ok(objects)
}

/// Fills in the manifest's references to settings. A required setting may be absent, since a flag can still give it.
fn expanded(manifest: &Manifest, given: &BTreeMap<String, String>) -> Result<Manifest> {
    if let Some(key) = given.keys().find(|key| manifest.settings.iter().all(|setting| setting.name != **key)) {
        anyhow::bail!("the plugin has no setting {key:?}");
    }
    let optional: Vec<_> =
        manifest.settings.iter().map(|setting| Setting { required: false, ..setting.clone() }).collect();
    let settings = Settings::resolve(&optional, |setting| Ok(given.get(&setting.name).cloned()))?;
    let manifest = manifest.clone().expand(&settings).context("its grants depend on a setting; pass --set")?;
    Grant::requested_by(&manifest).context("its manifest oversteps its own permissions")?;
    Ok(manifest)
}

/// Returns the configuration of the mutating webhooks or of the validating ones, if the plugin has any such.
fn webhooks(manifest: &Manifest, is_mutating: bool, name: &str, to: &Destination) -> Option<Value> {
    let service = format!("{}-webhook", to.name);
    let addressed = |rule| {
        let mut webhook = webhook(manifest, rule);
        let client = &mut webhook["clientConfig"];
        (client["service"]["namespace"], client["service"]["name"]) = (json!(to.namespace), json!(service));
        client["caBundle"] = json!(to.ca_bundle.as_ref().map(|pem| BASE64_STANDARD.encode(pem)));
        webhook
    };
    let injection = json!({"cert-manager.io/inject-ca-from": format!("{}/{service}", to.namespace)});
    let webhooks: Vec<_> = manifest.webhooks().filter(|it| it.is_mutating == is_mutating).map(addressed).collect();
    (!webhooks.is_empty()).then(|| {
        without_nulls(json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": if is_mutating { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" },
            "metadata": {"name": name, "annotations": to.ca_bundle.is_none().then_some(injection)},
            "webhooks": webhooks,
        }))
    })
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name, without_nulls(it))).collect()
        }
        other => other,
    }
}
