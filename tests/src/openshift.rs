//! Objects of the CSI driver and the UID allocator, and stand-ins for the controllers that tests lack.

use davit_contract::{Kind, ObjectRef};
use serde_json::{Value, json};

use crate::{Api, eventually, objects::*};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
pub const CLUSTER_CSI_DRIVER: Kind = Kind::new("operator.openshift.io/v1", "ClusterCSIDriver");
pub const CREDENTIALS_REQUEST: Kind = Kind::new("cloudcredential.openshift.io/v1", "CredentialsRequest");
pub const RANGE_ALLOCATION: Kind = Kind::new("security.internal.openshift.io/v1", "RangeAllocation");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace");
pub const ACCOUNT: Kind = Kind::new("v1", "ServiceAccount");
pub const CLUSTER_ROLE: Kind = Kind::new(RBAC, "ClusterRole");
pub const CLUSTER_BINDING: Kind = Kind::new(RBAC, "ClusterRoleBinding");
pub const ROLE_BINDING: Kind = Kind::new(RBAC, "RoleBinding");
pub const STORAGE_CLASS: Kind = Kind::new("storage.k8s.io/v1", "StorageClass");
pub const CSI_DRIVER: Kind = Kind::new("storage.k8s.io/v1", "CSIDriver");
pub const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
pub const DAEMON_SET: Kind = Kind::new("apps/v1", "DaemonSet");

pub const DRIVER_NAMESPACE: &str = "openshift-cluster-csi-drivers";
pub const IS_DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
pub const OVIRT_MANIFESTS: &str = include_str!("../../assets/csi/ovirt.yaml");
pub const SMB_MANIFESTS: &str = include_str!("../../assets/csi/smb.yaml");
/// The image settings of the CSI plugin. The driver's own image comes first.
pub const IMAGES: [(&str, &str); 6] = [
    ("csi-driver-image", "driver:1"),
    ("csi-provisioner-image", "provisioner:1"),
    ("csi-attacher-image", "attacher:1"),
    ("csi-resizer-image", "resizer:1"),
    ("csi-node-driver-registrar-image", "registrar:1"),
    ("csi-liveness-probe-image", "probe:1"),
];

pub const UID_RANGE: &str = "openshift.io/sa.scc.uid-range";
pub const GROUPS: &str = "openshift.io/sa.scc.supplemental-groups";
pub const MCS: &str = "openshift.io/sa.scc.mcs";

/// References to the objects of the built-in oVirt driver.
pub struct Ovirt {
    pub driver: ObjectRef,
    pub controller: ObjectRef,
    pub nodes: ObjectRef,
    pub class: ObjectRef,
    pub csi_driver: ObjectRef,
    pub role: ObjectRef,
    pub binding: ObjectRef,
    pub request: ObjectRef,
    pub secret: ObjectRef,
}

pub fn ovirt() -> Ovirt {
    Ovirt {
        driver: CLUSTER_CSI_DRIVER.named("csi.ovirt.org"),
        controller: DEPLOYMENT.object(Some(DRIVER_NAMESPACE), "ovirt-csi-driver-controller"),
        nodes: DAEMON_SET.object(Some(DRIVER_NAMESPACE), "ovirt-csi-driver-node"),
        class: STORAGE_CLASS.named("ovirt-csi-sc"),
        csi_driver: CSI_DRIVER.named("csi.ovirt.org"),
        role: CLUSTER_ROLE.named("ovirt-external-attacher-role"),
        binding: CLUSTER_BINDING.named("ovirt-csi-attacher-binding"),
        request: CREDENTIALS_REQUEST.object(Some("openshift-cloud-credential-operator"), DRIVER_NAMESPACE),
        secret: SECRET.object(Some(DRIVER_NAMESPACE), "ovirt-credentials"),
    }
}

pub fn flags(settings: &[(&str, &str)]) -> Vec<String> {
    settings.iter().map(|(name, value)| format!("--{name}={value}")).collect()
}

/// An object of a kind that has no spec.
pub fn bare(target: &ObjectRef, fields: Value) -> Value {
    object(target, Value::Null).with(json!({"spec": null})).with(fields)
}

pub fn namespace(name: &str) -> Value {
    bare(&NAMESPACE.named(name), json!({}))
}

pub fn managed(driver: &ObjectRef) -> Value {
    object(driver, json!({"managementState": "Managed"}))
}

/// The status of a Deployment, or of a DaemonSet on three nodes, that has finished its rollout.
pub fn rolled_out(workload: &Value) -> Value {
    let counts = if workload["kind"] == "Deployment" {
        let finished = json!({"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"});
        json!({"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1, "conditions": [finished]})
    } else {
        json!({"desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberReady": 3, "numberAvailable": 3})
    };
    counts.with(json!({"observedGeneration": workload["metadata"]["generation"]}))
}

/// Returns a condition as `Status Reason: message`. `aspect` is its type without a prefix such as `OvirtDriver`.
pub fn verdict(driver: &Value, aspect: &str) -> String {
    let mut conditions = driver["status"]["conditions"].as_array().into_iter().flatten();
    let is_wanted = |condition: &&Value| {
        let r#type = condition["type"].as_str().unwrap_or_default();
        r#type == aspect || r#type.strip_suffix(aspect).is_some_and(|prefix| prefix.ends_with("Driver"))
    };
    let found = conditions.find(is_wanted).unwrap_or(&Value::Null);
    let [status, reason, message] =
        ["status", "reason", "message"].map(|field| found[field].as_str().unwrap_or_default());
    format!("{status} {reason}: {message}").trim_end_matches([' ', ':']).into()
}

/// The UID range and the SELinux label of a namespace, each empty if it has none.
pub fn share_of(namespace: &Value) -> [&str; 2] {
    [UID_RANGE, MCS].map(|name| namespace["metadata"]["annotations"][name].as_str().unwrap_or_default())
}

pub fn ledger() -> ObjectRef {
    RANGE_ALLOCATION.named("scc-uid")
}

impl Api {
    /// Creates the namespaces that the oVirt driver expects, and its ClusterCSIDriver.
    pub async fn ask_for_ovirt(&self) -> Ovirt {
        let ovirt = ovirt();
        self.apply_all([DRIVER_NAMESPACE, ovirt.request.namespace.as_deref().unwrap()].map(namespace)).await;
        self.apply(managed(&ovirt.driver)).await;
        ovirt
    }

    /// Waits until a [`verdict`] begins with `start`, and returns all of it.
    pub async fn reach_verdict(&self, driver: &ObjectRef, aspect: &str, start: &str) -> String {
        eventually(async || {
            let driver = self.get(driver).await;
            let verdict = Some(verdict(&driver, aspect)).filter(|verdict| verdict.starts_with(start));
            verdict.ok_or(format!("{aspect} should be {start} in {:#}", driver["status"]))
        })
        .await
    }

    /// Marks a workload as rolled out, as its controller and the kubelets would.
    pub async fn finish_rollout(&self, workload: &ObjectRef) {
        self.set_status(workload, rolled_out(&self.reach(workload, json!({})).await)).await;
    }

    /// Waits until the namespace has a UID range, and returns its [`share_of`].
    pub async fn reach_share(&self, name: &str) -> [String; 2] {
        eventually(async || {
            let share = share_of(&self.get(&NAMESPACE.named(name)).await).map(str::to_owned);
            Some(share).filter(|[range, _]| !range.is_empty()).ok_or(format!("{name} has no UID range"))
        })
        .await
    }

    /// Deletes a namespace, and finalizes it as the namespace controller would.
    pub async fn remove_namespace(&self, name: &str) {
        self.try_delete(&NAMESPACE.named(name)).await.unwrap();
        let emptied = self.get(&NAMESPACE.named(name)).await.with(json!({"spec": {"finalizers": []}}));
        let namespaces = self.of(&NAMESPACE, None);
        namespaces.replace_subresource("finalize", name, &Default::default(), &emptied).await.unwrap();
        self.reach(&NAMESPACE.named(name), Value::Null).await;
    }

    /// Returns the API server's count of writes to these plugins' kinds, including failed writes and no-ops.
    pub async fn count_writes(&self) -> u64 {
        let request = kube::core::Request::new("").get("metrics", &Default::default()).unwrap();
        let metrics = self.0.request_text(request).await.unwrap();
        let is_a_write = |line: &&str| {
            let has = |label: &str, values: &[&str]| {
                values.iter().any(|value| line.contains(&format!("{label}=\"{value}\"")))
            };
            let named = ["namespaces", "events", "serviceaccounts", "rangeallocations", "clustercsidrivers"];
            let groups = ["apps", "rbac.authorization.k8s.io", "storage.k8s.io", "cloudcredential.openshift.io"];
            has("verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
                && (has("resource", &named) || has("group", &groups))
        };
        let writes = metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")).filter(is_a_write);
        writes.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }
}
