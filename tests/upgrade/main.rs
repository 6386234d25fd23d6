//! `make upgrade-test`: a released binary hands a busy fleet over to this one.

use std::{env, fs, path::Path};

use davit_contract::Kind;
use davit_dev::{davit_crds, metal_crds};
use davit_tests::{
    Api, Operator, Stage,
    objects::{Edit, login},
    precompile,
    upgrade::{FLAGS, Fleet, Recording},
};
use serde_json::{Value, json};

const DAVIT: &str = env!("CARGO_BIN_EXE_davit");
const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");

/// Returns the CRDs that a release installs in its own `davit dev`.
async fn crds_of(release: &Path) -> Vec<Value> {
    let mut dev = Operator::start(release, &["dev", "--bmcs=1", "--"].map(String::from));
    let installed = Api::connect(&dev.kubeconfig().await).await.list(&CRD).await;
    let definition = |crd: Value| {
        let name = json!({"metadata": {"name": crd["metadata"]["name"]}});
        crd.with(json!({"metadata": null, "status": null})).with(name)
    };
    installed.into_iter().map(definition).collect()
}

/// Has the release bring the fleet up, and stops it. Then starts this version if `upgrades`, or else the release again.
async fn hand_over(release: &Path, crds: &[Value], upgrades: bool) -> Recording {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(crds).await;
    stage.apply(login()).await;
    let (fleet, _boot_controller) = (Fleet::new(&stage).await, stage.boot_controller());
    // The release runs as the administrator, since this version's chart may not grant all that the release needs.
    let administrator = format!("--kubeconfig={}", stage.kubeconfig());
    let start_release = || stage.operator_of(release, &[&FLAGS[..], &[&administrator]].concat());

    let mut operator = start_release();
    fleet.bring_up().await;
    assert!(operator.process.terminate().await.unwrap().success());
    let (objects, before) = (fleet.objects().await, fleet.commands());
    operator = if upgrades {
        stage.replace_crds(&[davit_crds(), metal_crds()].concat()).await;
        stage.operator(&FLAGS)
    } else {
        start_release()
    };
    let after = fleet.see_through(&operator, &before).await;
    Recording { objects, before, after }
}

#[tokio::test]
async fn an_upgrade_sends_just_what_a_restart_of_the_release_does() {
    let release = env::var("DAVIT_FROM").expect("`make upgrade-test` sets DAVIT_FROM");
    precompile(release.as_ref());
    let (release, crds) = (Path::new(&release), crds_of(release.as_ref()).await);
    let restart = async {
        let recording = hand_over(release, &crds, false).await;
        if let Ok(file) = env::var("DAVIT_RECORD") {
            fs::write(file, format!("{:#}\n", json!(recording))).unwrap();
        }
        recording
    };
    let (restarted, upgraded) = tokio::join!(restart, hand_over(release, &crds, true));
    for (machine, commands) in upgraded.after {
        assert_eq!(commands, restarted.after[&machine], "the commands to the machine {machine:?}");
    }
}
