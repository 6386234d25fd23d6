//! Takes over Servers in each state, on each release's CRDs.

use davit_dev::metal_crds;
use davit_tests::{commands_to, eventually};

use super::*;
use crate::inherited::Baseline;

const DEBUG: &str = "--zap-log-level=debug";

async fn bindings(stage: &Stage) -> Vec<Value> {
    let summary = |server: &Value| {
        let (spec, status) = (&server["spec"], &server["status"]);
        let holders = ["serverClaimRef", "serverMaintenanceRef", "bootConfigurationRef"].map(|field| &spec[field]);
        json!([server["metadata"]["name"], holders, status["state"], status["networkInterfaces"]])
    };
    stage.list(&SERVER).await.iter().map(summary).collect()
}

async fn fleet_at_rest<'a>(stage: &'a Stage, release: &str) -> Baseline<'a> {
    let mut fleet = Baseline { stage, machines: Vec::new() };
    let available = fleet.server("available", "Available", "Off").await;
    let interface = json!({"name": "eth0", "macAddress": "02:00:00:00:00:01", "ips": ["192.0.2.1", "2001:db8::1"]});
    let interface = interface.with(json!({"ip": (release == "v0.1.0").then_some("192.0.2.1")}));
    stage.set_status(&available, json!({"networkInterfaces": [interface]})).await;
    fleet.claimed("running", "On", "On", "Ready").await;
    fleet.claimed("stopped", "Off", "Off", "Ready").await;
    if release != "head" {
        let server = fleet.claimed("repaired", "On", "Off", "Ready").await;
        fleet
            .maintenance("repair", &server, json!({"policy": "Enforced", "serverPower": "Off"}), "InMaintenance")
            .await;
    }
    if ["v0.7.0", "head"].contains(&release) {
        let released = fleet.server("released", "Released", "Off").await;
        stage.patch(&released, json!({"spec": {"reclaimPolicy": "Retain", "serverClaimRef": {"namespace": "default", "name": "gone"}}})).await;
        let parked = fleet.claimed("parked", "On", "Off", "Ready").await;
        stage.patch(&parked, annotation("metal.ironcore.dev/parked", "true")).await;
        stage.set_status(&parked, json!({"state": "Parked"})).await;
    }
    fleet
}

#[tokio::test]
async fn r01_a_fleet_at_rest_stays_so_on_each_releases_crds_and_on_ours() {
    for release in ["v0.7.0", "v0.4.0", "v0.1.0", "head"] {
        let stage = on_release(release).await;
        let fleet = fleet_at_rest(&stage, release).await;
        let before = bindings(&stage).await;
        for crds in [Vec::new(), metal_crds()] {
            stage.replace_crds(&crds).await;
            let mut operator = stage.operator(&[DEBUG, "--enforce-power-off", "--holder-grace-period=0s"]);
            for (kind, plugin) in [(BMC, "bmc"), (BMC, "bmc-reset"), (SERVER, "server"), (CLAIM, "server-claim")] {
                reconciles_all(&stage, &operator, &kind, plugin).await;
            }
            assert!(operator.process.terminate().await.unwrap().success());
            assert_eq!(bindings(&stage).await, before, "{release}");
            for (name, machine) in &fleet.machines {
                assert_eq!(commands_to(machine), [Value::Null; 0], "{name} on {release}");
            }
        }
    }
}

#[tokio::test]
async fn r02_discovery_goes_on_with_each_form_of_registration() {
    for release in ["v0.7.0", "v0.1.0"] {
        let stage = on_release(release).await;
        let mut fleet = Baseline { stage: &stage, machines: Vec::new() };
        let initial = fleet.server("initial", "Initial", "Off").await;
        fleet.in_discovery("booting", "On", "Ready").await;
        let (_operator, _boot) = (stage.operator(&[]), stage.boot_controller());

        // The simulated probe has the form from before the first release.
        let found = stage.reach(&initial, state("Available", "Off")).await["status"]["networkInterfaces"][0].take();
        assert_has(&found, if release == "v0.1.0" { json!({"ip": "10.0.0.1"}) } else { json!({"ips": ["10.0.0.1"]}) });

        let booting = SERVER.named("booting-system-0");
        let uuid = stage.reach_reason(&booting, "AlreadyRunning").await["spec"]["systemUUID"].take();
        assert_eq!(commands_to(&fleet.machines[1].1), [Value::Null; 0]);
        let data = json!({
            "networkInterfaces": [
                {"name": "eth0", "macAddress": "02:00:00:00:00:01", "ipAddresses": ["192.0.2.1", "2001:db8::1"], "carrierStatus": "up"},
                {"name": "eth1", "macAddress": "02:00:00:00:00:02", "ipAddresses": null, "carrierStatus": "down"},
            ],
            "lldp": [{"name": "eth0", "neighbors": [{"chassisId": "02:00:00:00:00:fe", "portId": "Ethernet4", "systemName": "leaf"}]}],
            "pciDevices": vec![json!({"product": "x".repeat(1000)}); 205],
            "timestamp": "1970-01-01T00:00:00Z",
        });
        let (url, body) =
            (format!("http://{}/register", stage.registry), json!({"systemUUID": uuid, "data": data}).to_string());
        assert!(body.len() > 200 << 10);
        assert_eq!(request("POST", &url, &[], body).await.unwrap().0, 201);
        let interfaces = stage.reach(&booting, state("Available", "Off")).await["status"]["networkInterfaces"].take();
        if release == "v0.1.0" {
            assert_has(&interfaces[0], json!({"ip": "192.0.2.1"}));
        } else {
            let neighbor = json!({"macAddress": "02:00:00:00:00:fe", "portID": "Ethernet4", "systemName": "leaf"});
            assert_has(
                &interfaces[0],
                json!({"ips": ["192.0.2.1", "2001:db8::1"], "carrierStatus": "up", "neighbors": [neighbor]}),
            );
            assert_has(&interfaces[1], json!({"name": "eth1", "ips": null, "carrierStatus": "down"}));
        }
        assert_eq!(commands_to(&fleet.machines[1].1), [json!({"ResetType": "GracefulShutdown"})]);
    }
}

#[tokio::test]
async fn r03_a_release_under_way_ends_only_once_the_machine_is_off() {
    let stage = on_release("v0.7.0").await;
    let mut fleet = Baseline { stage: &stage, machines: Vec::new() };
    let mut cases = Vec::new();
    for (name, policy, end) in [("recycled", "Recycle", "Available"), ("retained", "Retain", "Released")] {
        let server = fleet.server(name, "Reserved", "On").await;
        let spec =
            json!({"power": "Off", "reclaimPolicy": policy, "serverClaimRef": {"namespace": "default", "name": name}});
        stage.patch(&server, json!({"spec": spec})).await;
        stage.set_status(&server, json!({"conditions": conditions(&["WaitingForPowerOff/WaitingForPowerOff"])})).await;
        cases.push((server, end));
    }
    fleet.machines.iter().for_each(|(_, machine)| machine.with(|service| service.set_ignores_shutdown(true)));
    let _operator = stage.operator(&[]);
    for ((server, end), (_, machine)) in cases.iter().zip(&fleet.machines) {
        let waiting = stage.reach_reason(server, "WaitingForPower").await;
        assert_eq!(waiting["status"]["state"], "Reserved");
        machine.with(|service| service.set_power(0, davit_sim::PowerState::Off));
        stage.reach(server, state(end, "Off")).await;
    }
}

#[tokio::test]
async fn r03_a_machines_whole_life_works_on_each_release_and_pruning_causes_no_writes() {
    for release in ["v0.1.0", "v0.4.0", "v0.7.0"] {
        let stage = on_release(release).await;
        let (mut operator, _boot) = (stage.operator(&[DEBUG]), stage.boot_controller());
        let (_machine, server) = stage.available(Default::default()).await;
        let claim = stage.apply(claim("claim", naming(&server))).await;
        stage.reach(&server, state("Reserved", "On")).await;
        let work = stage.apply(maintenance("work", &server, json!({"policy": "Enforced", "serverPower": "Off"}))).await;
        stage.reach(&server, state("Maintenance", "Off")).await;

        let versions = async || {
            let mut versions = Vec::new();
            for object in [&BMC.named("bmc"), &server, &claim, &work] {
                versions.push(stage.get(object).await["metadata"]["resourceVersion"].take());
            }
            versions
        };
        // The first restart may finish a write that the stop cut short. A pruned field would be written at every one.
        eventually(async || {
            operator.process.terminate().await.unwrap();
            let before = versions().await;
            operator = stage.operator(&[DEBUG]);
            for (kind, plugin) in
                [(BMC, "bmc"), (SERVER, "server"), (CLAIM, "server-claim"), (MAINTENANCE, "server-maintenance")]
            {
                reconciles_all(&stage, &operator, &kind, plugin).await;
            }
            (versions().await == before).then_some(()).ok_or(format!("every start writes on {release}"))
        })
        .await;

        stage.delete(&work).await;
        stage.reach(&server, state("Reserved", "On")).await;
        stage.delete(&claim).await;
        stage.reach(&server, state("Available", "Off")).await;
    }
}

#[tokio::test]
async fn a_dry_run_reads_v0_7_0s_servers_and_lists_a_claim_whose_older_approval_would_be_removed() {
    let stage = on_release("v0.7.0").await;
    let mut fleet = Baseline { stage: &stage, machines: Vec::new() };
    fleet.claimed("stopping", "Off", "On", "Ready").await;
    let server = fleet.claimed("approved", "On", "On", "Ready").await;
    fleet.maintenance("work", &server, json!({"policy": "OwnerApproval", "serverPower": "Off"}), "Pending").await;
    stage.patch(&local(&CLAIM, "approved"), annotation(APPROVAL, "true")).await;
    let operator = stage.operator(&["--dry-run"]);
    operator.logs(1, json!({"message": "dry run totals", "power": 1, "failed": 0})).await;
    let claim = local(&CLAIM, "approved").to_string();
    operator.logs(1, json!({"message": "dry run", "plugin": "server-maintenance", "object": claim, "next": format!("patch {claim}")})).await;
    drop(operator);

    let _operator = stage.operator(&[]);
    stage.reach(&local(&CLAIM, "approved"), annotation(APPROVAL, Value::Null)).await;
    assert_has(&stage.get(&server).await, state("Reserved", "On"));
}
