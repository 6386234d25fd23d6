// Runs the compiled component in wasmtime, against a cluster in memory and a simulated BMC.

use std::time::Duration;

use davit_testkit::{Rig, build_plugin};
use serde_json::json;

#[test]
fn a_maintenance_is_asked_for_and_the_machine_is_left_alone_until_it_is_granted() {
    let rig = Rig::strict();
    rig.start(build_plugin(), &[]).unwrap();
    rig.reserved_server("node", "database");
    let object = rig.create(json!({
        "apiVersion": "example.com/v1alpha1",
        "kind": "ServerHold",
        "metadata": {"namespace": "default", "name": "short"},
        "spec": {"serverRef": {"name": "node"}, "seconds": 600},
    }));

    rig.run_for(Duration::from_secs(3600));

    assert!(
        rig.objects().iter().any(|it| it["kind"] == "ServerMaintenance" && it["spec"]["policy"] == "OwnerApproval")
    );
    assert_eq!(rig.get(&object)["status"]["conditions"][0]["status"], "False");
    assert_eq!(rig.machine("node", None)["PowerState"], "On");
}
