//! Tests of the Helm chart, the plain manifests and the GitOps health rules.

use davit_contract::Kind;
use davit_sim::BmcConfig;
use davit_tests::{Stage, chart::*, copy_plugin, delivery::PLUGIN, eventually, fixtures, objects::*, run};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::DAVIT;

#[tokio::test]
async fn a_release_runs_the_lifecycle_and_a_dropped_in_plugin_starts_once_rbac_allows_it() {
    let stage = Stage::bare(DAVIT).await;
    stage.make_way_for_helm().await;
    let certificate = async || stage.get(&SECRET.object(Some(NAMESPACE), "davit-webhook")).await["data"].take();
    stage.helm(&["install", "davit", CHART, REQUIRED, "--create-namespace"]).await.unwrap();
    let first = certificate().await;
    stage.helm(&["upgrade", "davit", CHART, "--reuse-values"]).await.unwrap();
    assert_eq!(certificate().await, first);

    let (_operator, _boot) = (stage.start_pod().await, stage.boot_controller());
    stage.apply(login()).await;
    let (_bmc, server) = stage.available(BmcConfig::default()).await;
    stage.reach_reason(&stage.apply(claim("claim", json!({}))).await, "Bound: ").await;
    eventually(async || stage.try_apply(&endpoint("first", "aa:00")).await).await;
    // The webhook reads the cache, which has the Endpoint once it has been reconciled.
    stage.reach_reason(&ENDPOINT.named("first"), "NotABMC").await;
    assert!(stage.try_apply(&endpoint("second", "AA:00")).await.unwrap_err().starts_with("422"));

    let file = stage.file("server-hold.wasm", fixtures::built("server-hold"));
    let objects: Vec<Value> =
        serde_saphyr::from_multiple(&stage.davit(&["plugin", "manifests", &file]).await.unwrap()).unwrap();
    stage.apply(objects[0].clone()).await;
    copy_plugin(&stage.plugin_dir(), "server-hold", fixtures::built("server-hold"));
    let waiting = stage.reach_reason(&PLUGIN.named("server-hold"), "RBAC does not let the operator").await;
    assert!(
        why(&waiting).contains("watch serverholds.example.com, patch serverholds.example.com/status"),
        "{}",
        why(&waiting)
    );
    stage.apply_rbac(&objects).await;
    let hold = object(
        &local(&Kind::new("example.com/v1alpha1", "ServerHold"), "hold"),
        naming(&server).with(json!({"seconds": 0})),
    );
    let hold = stage.apply(hold).await;
    stage.reach_reason(&hold, APPROVAL).await;
    stage.patch(&local(&CLAIM, "claim"), annotation(APPROVAL, "true")).await;
    stage.reach_reason(&hold, "Done: ").await;

    stage.helm(&["uninstall", "davit"]).await.unwrap();
    assert_has(&stage.get(&server).await, json!({"spec": {"serverClaimRef": {"name": "claim"}}}));
}

#[tokio::test]
async fn every_option_makes_objects_that_the_api_server_takes_and_no_role_has_a_wildcard() {
    let stage = Stage::new(DAVIT).await;
    let values = json!({
        "plugins": ["server", "cluster-dns"],
        "dashboard": true,
        "flags": {"server-max-concurrent-reconciles": 1_000_000, "discovery-timeout": "1h"},
        "hostNetwork": true,
        "leaseNamespace": "kube-system",
        "extraArgs": ["--set=a.b=c: d"],
        "extraEnv": [{"name": "A", "value": "b"}],
        "extraVolumes": [{"name": "extra", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "extra", "mountPath": "/extra"}],
        "extraRules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}],
        "cacheVolume": {"persistentVolumeClaim": {"claimName": "cache"}},
        "services": {"registry": {"type": "NodePort"}},
        "webhooks": {"secret": "own", "caBundle": "pem"},
        "nodeSelector": {"a": "b"},
        "crds": {"davit": false, "metal": false},
    });
    let tuned = render(&["--values", &stage.file("values.json", values.to_string())]).await.unwrap();
    let mut plain: Vec<Value> = serde_saphyr::from_multiple(include_str!("../../assets/davit.yaml")).unwrap();
    plain.retain(|object| object["apiVersion"] != "cert-manager.io/v1");
    // Create the namespace first, so that Pod Security warns of a Deployment whose pods it would refuse.
    stage.apply(plain.remove(0)).await;
    for mut objects in [tuned.clone(), plain.clone()] {
        // Rename the objects, since the stage already has some with these names.
        objects
            .iter_mut()
            .for_each(|it| it["metadata"]["name"] = json!(format!("dry-{}", it["metadata"]["name"].as_str().unwrap())));
        let file =
            stage.file("objects.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
        let flags = ["--kubeconfig", &stage.kubeconfig(), "--dry-run=server", "--warnings-as-errors"];
        run(Command::new("kubectl").args(["create", "-f", &file]).args(flags)).await.unwrap();
        assert!(objects.iter().all(|object| !object["rules"].to_string().contains('*')));
    }
    let text = json!(tuned).to_string();
    assert!(
        text.contains("--server-max-concurrent-reconciles=1000000")
            && text.contains("--set=a.b=c: d")
            && text.contains("davit-dns")
    );
    let rules = plain
        .iter()
        .flat_map(|object| object["rules"].as_array().into_iter().flatten().map(move |rule| (object, rule)));
    let secrets = Vec::from_iter(rules.filter(|(_, rule)| rule["resources"] == json!(["secrets"])));
    assert!(matches!(secrets[..], [(role, _)] if role["kind"] == "Role"));
    assert!(render(&["--set=plugins={servers}"]).await.unwrap_err().contains("\"servers\" is not bundled"));
    assert!(render(&["--set=flags.registry-url="]).await.unwrap_err().contains("flags.registry-url is required"));
    let exposed = [
        "--set=plugins={metaldata},services.metaldata.type=LoadBalancer",
        "--set=services.metaldata.externalTrafficPolicy=Local",
    ];
    assert!(render(&exposed[..1]).await.unwrap_err().contains("externalTrafficPolicy"));
    assert!(json!(render(&exposed).await.unwrap()).to_string().contains("--metaldata-port=10002"));
}

#[tokio::test]
async fn o08_o09_the_usual_values_work_and_unknown_ones_are_refused() {
    let deployment = async |values: &str| {
        let objects = render(&[&format!("--set={values}")]).await.unwrap();
        objects.into_iter().find(|it| it["kind"] == "Deployment").unwrap()["spec"].take()
    };
    let usual = "replicaCount=3,resources.limits.memory=4Gi,affinity.nodeAffinity.a=b,podSecurityContext.runAsUser=7,\
        securityContext.readOnlyRootFilesystem=false";
    let container = json!({
        "resources": {"limits": {"memory": "4Gi"}, "requests": {"cpu": "250m", "memory": "768Mi"}},
        "securityContext": {"readOnlyRootFilesystem": false, "allowPrivilegeEscalation": false},
    });
    let pod = json!({
        "affinity": {"nodeAffinity": {"a": "b"}},
        "securityContext": {"runAsUser": 7, "fsGroup": 65532},
        "containers": [container],
    });
    assert_has(&deployment(usual).await, json!({"replicas": 3, "template": {"spec": pod}}));
    assert_eq!(deployment("replicaCount=0").await["replicas"], 0);
    let unfixed = json!({"runAsNonRoot": true, "runAsUser": null, "runAsGroup": null, "fsGroup": null});
    assert_has(&deployment("clusterChoosesUser=true").await["template"]["spec"]["securityContext"], unfixed);
    for (unknown, named) in [("replicaCont=1", "replicaCont"), ("webhooks.enable=false", "enable")] {
        assert!(render(&[&format!("--set={unknown}")]).await.unwrap_err().contains(named));
    }
}

/// Runs each rule in its own language: Argo CD's in Lua, and Flux's in CEL.
#[tokio::test]
async fn argo_cd_and_flux_agree_on_what_is_healthy() {
    let argo: Value = serde_saphyr::from_str(include_str!("../../assets/gitops/argocd.yaml")).unwrap();
    let argo: Value = serde_saphyr::from_str(argo["data"]["resource.customizations"].as_str().unwrap()).unwrap();
    let flux: Value = serde_saphyr::from_str(include_str!("../../assets/gitops/flux.yaml")).unwrap();
    for (status, reason, generation, health, verdicts) in [
        ("True", "Bound", 2, "Healthy", [true, false]),
        ("True", "Bound", 1, "Progressing", [false, false]),
        ("False", "WaitingForPower", 2, "Progressing", [false, false]),
        ("False", "Suspended", 2, "Suspended", [true, false]),
        ("False", "Halted", 2, "Degraded", [false, true]),
    ] {
        let ready =
            format!(r#"{{type="Ready", status="{status}", reason="{reason}", observedGeneration={generation}}}"#);
        let object = format!("obj = {{metadata={{generation=2}}, status={{conditions={{{ready}}}}}}}");
        let script = format!(
            "{object}; io.write((function() {} end)().status)",
            argo["davit.dev/*"]["health.lua"].as_str().unwrap()
        );
        assert_eq!(run(Command::new("lua").args(["-e", &script])).await.unwrap(), health);

        let mut context = cel::Context::default();
        let ready = json!({"type": "Ready", "status": status, "reason": reason, "observedGeneration": generation});
        context.add_variable("status", json!({"conditions": [ready]})).unwrap();
        context.add_variable("metadata", json!({"generation": 2})).unwrap();
        let holds = |field: &str| {
            cel::Program::compile(flux["healthCheckExprs"][1][field].as_str().unwrap())
                .unwrap()
                .execute(&context)
                .unwrap()
        };
        assert_eq!(["current", "failed"].map(holds), verdicts.map(cel::Value::Bool));
    }
}
