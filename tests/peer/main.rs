//! `make switch-test`: a running metal-operator hands a busy fleet to Davit, and takes it back.
//!
//! A second fleet goes through the same steps while metal-operator is only restarted. That shows which requests a
//! machine would have got without the switch.

mod fleet;

use std::{env, fs, path::Path};

use davit_dev::free_port;
use davit_tests::{
    Operator, Stage,
    objects::{Edit, login},
};
use serde_json::{Value, json};

use crate::fleet::{Fleet, Requests};

const DAVIT: &str = env!("CARGO_BIN_EXE_davit");
/// Both operators get these flags.
const FLAGS: &str = "--probe-os-image=os --probe-image=probe --metrics-bind-address=0 --health-probe-bind-address=0 \
    --enforce-first-boot --power-polling-interval=500ms --resource-polling-interval=500ms --registry-resync-interval=1s \
    --server-resync-interval=2s --maintenance-resync-interval=1s --bmc-reset-waiting-interval=1s \
    --bmc-reset-resync-interval=1s --zap-log-level=debug";
const DAVIT_RUN: [&str; 5] =
    [DAVIT, "run", "--bmc-networks=127.0.0.0/8", "--firmware-polling-interval=500ms", "--bmc-reset-delay=1s"];

fn setting(name: &str) -> String {
    env::var(name).expect("run this through `make switch-test`")
}

fn start(stage: &Stage, command: &[&str]) -> Operator {
    let own = [
        format!("--kubeconfig={}", stage.kubeconfig()),
        format!("--registry-url=http://{}", stage.registry),
        format!("--registry-port={}", stage.registry.rsplit_once(':').unwrap().1),
        format!("--webhook-port={}", free_port().unwrap()),
    ];
    // The later releases have no built-in template.
    let template =
        concat!("--discovery-ignition-path=", env!("CARGO_MANIFEST_DIR"), "/../../../assets/discovery-ignition.yaml");
    let template = (setting("DAVIT_PEER_RELEASE") != "v0.4.0").then_some(template);
    let words =
        ["ENABLE_WEBHOOKS=false"].iter().chain(command).copied().chain(FLAGS.split_whitespace()).chain(template);
    Operator::start(Path::new("env"), &Vec::from_iter(words.map(String::from).chain(own)))
}

/// Runs the peer, then Davit if `switches` and otherwise the peer again, and then the peer.
async fn run(switches: bool) -> Requests {
    let (peer, release) = (setting("DAVIT_PEER"), setting("DAVIT_PEER_RELEASE"));
    let files = fs::read_dir(Path::new(&setting("DAVIT_DATA")).join("upstream-releases").join(&release)).unwrap();
    let crds: Vec<Value> =
        files.map(|file| serde_saphyr::from_str(&fs::read_to_string(file.unwrap().path()).unwrap()).unwrap()).collect();
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&crds).await;
    // The peer does not read `stringData`.
    stage.apply(login().with(json!({"stringData": null, "data": {"username": "Zm9v", "password": "YmFy"}}))).await;
    let (fleet, _boot_controller) = (Fleet::new(&stage, release == "v0.7.0").await, stage.boot_controller());

    let mut operator = start(&stage, &[&peer]);
    fleet.bring_up().await;
    operator.process.terminate().await.unwrap();
    let (requests, states) = (fleet.requests(), fleet.states().await);

    operator = if switches { start(&stage, &DAVIT_RUN) } else { start(&stage, &[&peer]) };
    if switches {
        fleet.is_reconciled_by(&operator).await;
        assert_eq!(
            (&fleet.requests(), fleet.states().await),
            (&requests, states),
            "the takeover itself changed something"
        );
    }
    fleet.go_on().await;
    operator.process.terminate().await.unwrap();
    for (machine, since) in fleet.requests().iter().filter(|(machine, _)| switches && fleet::is_left_alone(machine)) {
        assert_eq!(*since, requests[machine], "Davit had nothing to do for {machine}");
    }

    let _operator = start(&stage, &[&peer]);
    fleet.finish().await;
    fleet.requests()
}

#[tokio::test]
async fn no_machine_gets_a_request_that_it_would_not_have_got_without_the_switch() {
    let (restarted, switched) = tokio::join!(run(false), run(true));
    let mut extra = Vec::new();
    for (machine, requests) in &switched {
        let usual = &restarted[machine];
        println!(
            "{machine}: {} writes with the switch, {} without",
            requests.values().sum::<usize>(),
            usual.values().sum::<usize>()
        );
        for (request, count) in requests {
            // The peer repeats a PATCH on every pass, so only the counts of the other requests are reproducible.
            let allowed =
                usual.get(request).map_or(0, |usual| if request.starts_with("PATCH") { usize::MAX } else { *usual });
            extra.extend(
                (*count > allowed)
                    .then(|| format!("{machine} got {count} of {request}, and without the switch {usual:#?}")),
            );
        }
    }
    assert!(extra.is_empty(), "{}", extra.join("\n"));
}
