//! Tests that `davit dev` runs a fleet, and leaves nothing behind however it ends.

use std::{fs, path::Path};

use davit_tests::{Api, Operator, eventually, objects::*, precompile};
use rustix::process::Signal;

use crate::DAVIT;

/// Returns the command lines of the processes that name the folder or have their working directory in it.
fn users_of(folder: &Path) -> Vec<String> {
    let describe = |process: &Path| {
        let command = fs::read_to_string(process.join("cmdline")).ok()?.replace('\0', " ");
        let is_inside = fs::read_link(process.join("cwd")).ok()?.to_str()?.starts_with(folder.to_str()?);
        (is_inside || command.contains(folder.to_str()?)).then_some(command)
    };
    fs::read_dir("/proc").unwrap().filter_map(|entry| describe(&entry.ok()?.path())).collect()
}

#[tokio::test]
async fn davit_dev_runs_a_fleet_and_leaves_nothing_behind_however_it_ends() {
    precompile(DAVIT.as_ref());
    for signal in [Signal::INT, Signal::KILL] {
        let mut dev = Operator::start(DAVIT.as_ref(), &["dev", "--bmcs=1", "--"].map(String::from));
        let kubeconfig = dev.kubeconfig().await;
        let (api, folder) = (Api::connect(&kubeconfig).await, kubeconfig.parent().unwrap());
        api.reach(&SERVER.named("sim-00-system-0"), state("Available", "Off")).await;
        // The garbage collector removes the discovery Secrets.
        api.reach_count(&SECRET, 0, |_| true).await;
        for program in ["etcd ", "kube-apiserver ", "kube-controller-manager ", "davit run "] {
            assert!(users_of(folder).iter().any(|command| command.contains(program)), "{program}");
        }

        dev.process.signal(signal).unwrap();
        assert_eq!(dev.process.exited().await.unwrap().success(), signal == Signal::INT);
        eventually(async || match users_of(folder) {
            left if left.is_empty() && !folder.exists() => Ok(()),
            left => Err(format!("{left:?} remain")),
        })
        .await;
    }
}
