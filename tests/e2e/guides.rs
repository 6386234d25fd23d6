//! Runs the commands of `docs/guides` with kubectl, and checks what each section makes Davit send to the machines.

mod first_days;
mod reader;

use std::cell::Cell;

use davit_contract::{Kind, ObjectRef};
use davit_dev::{BootController, davit_crds, fleet, free_port, metal_crds};
use davit_sim::{BmcConfig, RunningBmc, Scheme};
use davit_tests::{
    Operator, Stage, commands_to, eventually,
    objects::*,
    openshift::{bare, namespace},
    relay::Relay,
};
use serde_json::{Value, json};

use self::reader::Reader;
use crate::DAVIT;

const NOTHING: [&str; 0] = [];
/// A short polling interval, since a change at a BMC is noticed only at the next poll.
const FLAGS: [&str; 2] = ["--server-resync-interval=500ms", "--firmware-polling-interval=100ms"];

struct Machine {
    simulated: RunningBmc,
    server: ObjectRef,
    /// How many of the machine's commands `take_commands` has already returned.
    seen: Cell<usize>,
}

impl Machine {
    /// Returns the reset types and boot targets that the machine has been sent since the last call.
    fn take_commands(&self) -> Vec<String> {
        let all = commands_to(&self.simulated);
        let describe = |body: &Value| {
            let gist = body["ResetType"].as_str().or(body["Boot"]["BootSourceOverrideTarget"].as_str());
            gist.map_or(body.to_string(), String::from)
        };
        all[self.seen.replace(all.len())..].iter().map(describe).collect()
    }
}

/// The guides' cluster: the login `rack1`, the namespace `shop`, and a running operator.
struct Site {
    operator: Operator,
    _boot_controller: BootController,
    stage: Stage,
}

impl Site {
    async fn new() -> Self {
        Self::on(Stage::new(DAVIT).await).await
    }

    async fn with_garbage_collector() -> Self {
        let mut stage = Stage::bare(DAVIT).await;
        stage.install(&[davit_crds(), metal_crds()].concat()).await;
        stage.plane().start_garbage_collector().unwrap();
        Self::on(stage).await
    }

    async fn on(stage: Stage) -> Self {
        stage.apply_all([namespace("shop"), login().with(json!({"metadata": {"name": "rack1"}}))]).await;
        Self { operator: stage.operator(&FLAGS), _boot_controller: stage.boot_controller(), stage }
    }

    fn reader(&self, guide: &str) -> Reader {
        Reader::of(guide, &self.stage.kubeconfig())
    }

    /// Simulates the BMC `r1-u<unit>`, without creating its BMC object.
    async fn rack(&self, unit: u32) -> Machine {
        let simulated = self.stage.simulate(BmcConfig { index: unit, ..BmcConfig::default() }, Scheme::Http).await;
        Machine { simulated, server: SERVER.named(&format!("r1-u{unit}-system-0")), seen: Cell::new(0) }
    }

    async fn discover(&self, machine: &Machine, changes: Value) {
        let bmc = fleet::bmc(machine.server.name.trim_end_matches("-system-0"), &machine.simulated);
        self.stage.apply(bmc.with(json!({"spec": {"bmcSecretRef": {"name": "rack1"}}})).with(changes)).await;
        self.stage.reach(&machine.server, state("Available", "Off")).await;
        machine.take_commands();
    }

    async fn claim(&self, machine: &Machine, name: &str) -> ObjectRef {
        let claim = claim(name, naming(&machine.server)).with(json!({"metadata": {"namespace": "shop"}}));
        let claim = self.stage.apply(claim).await;
        self.stage.reach_reason(&claim, "Bound: ").await;
        machine.take_commands();
        claim
    }

    /// Brings up a machine that runs for a claim in `shop`.
    async fn tenant(&self, unit: u32, name: &str) -> (Machine, ObjectRef) {
        let machine = self.rack(unit).await;
        self.discover(&machine, json!({})).await;
        let claim = self.claim(&machine, name).await;
        (machine, claim)
    }

    /// The kubeconfig of an account that may only read and patch the claims in `shop`.
    async fn tenants_kubeconfig(&self) -> String {
        let rbac = |kind| Kind::new("rbac.authorization.k8s.io/v1", kind).object(Some("shop"), "tenant");
        let verbs = ["get", "list", "watch", "patch"];
        let rule = json!({"apiGroups": ["metal.ironcore.dev"], "resources": ["serverclaims"], "verbs": verbs});
        let subjects = json!([{"kind": "ServiceAccount", "namespace": "default", "name": "tenant"}]);
        let binding = json!({"roleRef": {"kind": "Role", "name": "tenant"}, "subjects": subjects});
        for (kind, fields) in [("Role", json!({"rules": [rule]})), ("RoleBinding", binding)] {
            self.stage.apply(bare(&rbac(kind), fields)).await;
        }
        self.stage.reach_permission("tenant", Some("shop"), &rule).await;
        self.stage.kubeconfig_of("tenant").await
    }
}

#[tokio::test]
async fn a_tenant_reimages_and_restarts_its_machine_with_its_own_rights() {
    let site = Site::new().await;
    let (machine, claim) = site.tenant(7, "database").await;
    let mut guide = Reader::of("reimage", &site.tenants_kubeconfig().await);

    guide.follow("Name the new image").await;
    assert_eq!(machine.take_commands(), NOTHING);
    guide.follow("Boot it").await;
    assert_eq!(machine.take_commands(), ["GracefulShutdown", "Pxe", "On"]);
    let boot = site.stage.get(&BOOT.object(Some("shop"), "database")).await;
    assert_has(&boot, json!({"spec": {"image": "os:2"}, "status": {"state": "Ready"}}));

    guide.follow("Restart the machine").await;
    let restart = json!({"ResetType": "GracefulRestart"});
    eventually(async || commands_to(&machine.simulated).contains(&restart).then_some(()).ok_or("no restart".into()))
        .await;
    assert_eq!(machine.take_commands(), ["Pxe", "GracefulRestart"]);
    site.stage.reach_reason(&claim, "Bound: ").await;
    assert_eq!(machine.take_commands(), NOTHING);
}

#[tokio::test]
async fn a_machine_is_returned_by_its_tenant_or_released_by_hand() {
    let site = Site::new().await;
    let ((returned, _), (orphaned, vanishing)) = tokio::join!(site.tenant(7, "database"), site.tenant(8, "cache"));
    let mut guide = site.reader("return-a-machine");

    guide.follow("Keep it from the next tenant").await;
    assert_eq!(returned.take_commands(), NOTHING);
    guide.follow("Delete the claim").await;
    assert_eq!(returned.take_commands(), ["GracefulShutdown"]);
    guide.follow("Put it back in the pool").await;

    site.stage.vanish(&vanishing).await;
    guide.follow("If the claim has vanished").await;
    assert_eq!(orphaned.take_commands(), NOTHING);
    guide.follow("Release it by hand").await;
    assert_eq!(orphaned.take_commands(), ["GracefulShutdown"]);
    assert_eq!(returned.take_commands(), NOTHING);
}

#[tokio::test]
async fn a_bmc_moves_under_a_running_tenant() {
    let site = Site::with_garbage_collector().await;
    let (machine, port) = (site.rack(7).await, free_port().unwrap());
    let old_address = Relay::at(([127, 0, 0, 7], port).into(), &machine.simulated).await;
    site.discover(&machine, old_address.access()).await;
    let claim = site.claim(&machine, "database").await;
    let before = full_ref(&site.stage.get(&machine.server).await);
    let mut guide = site.reader("move-a-bmc");
    guide.replace("10.0.8.7", "127.0.8.7");
    guide.replace("scheme: https, port: 443", &format!("scheme: http, port: {port}"));

    old_address.close().await;
    let _new_address = Relay::at(([127, 0, 8, 7], port).into(), &machine.simulated).await;
    guide.follow("Change the address on the BMC").await;
    guide.follow("Tell Davit").await;
    guide.follow("On metal-operator's CRDs").await;
    site.stage.reach_reason(&claim, "Bound: ").await;
    assert_eq!(machine.take_commands(), NOTHING);
    assert_eq!(Vec::from_iter(site.stage.list(&SERVER).await.iter().map(full_ref)), [before]);

    // An edit of the claim reaches the machine at its new address.
    site.stage.patch(&claim, json!({"spec": {"power": "Off"}})).await;
    site.stage.reach(&machine.server, state("Reserved", "Off")).await;
    assert_eq!(machine.take_commands(), ["GracefulShutdown"]);
}

#[tokio::test]
async fn a_new_board_is_sent_nothing_until_it_is_accepted_and_then_serves_the_same_claim() {
    let site = Site::new().await;
    let (old, new) = (site.rack(7).await, site.rack(70).await);
    // The relay stands for the address in the rack, which passes from the old board to the new one.
    let address = ([127, 0, 0, 1], free_port().unwrap()).into();
    let cable = Relay::at(address, &old.simulated).await;
    site.discover(&old, cable.access()).await;
    let claim = site.claim(&old, "database").await;
    let mut guide = site.reader("replace-a-board");
    let uuid = new.simulated.with(|service| service.machines().remove(0).host_uuid);
    guide.replace("4c4c4544-0051-3510-8052-b4c04f4e3233", &uuid);

    guide.follow("Ask for a maintenance").await;
    assert_eq!(old.take_commands(), NOTHING);
    guide.follow("Get the tenant's approval").await;
    assert_eq!(old.take_commands(), ["GracefulShutdown"]);

    cable.close().await;
    let _cable = Relay::at(address, &new.simulated).await;
    guide.follow("Change the board").await;
    site.stage.reach_reason(&old.server, &uuid).await;
    guide.follow("Accept the new board").await;
    assert_eq!(new.take_commands(), NOTHING);
    guide.follow("End the maintenance").await;
    site.stage.reach_reason(&claim, "Bound: ").await;
    assert_eq!(new.take_commands(), ["Pxe", "On"]);
}

#[tokio::test]
async fn a_machine_is_retired_once_its_tenant_has_left() {
    let site = Site::with_garbage_collector().await;
    let (machine, _) = site.tenant(7, "database").await;
    let mut guide = site.reader("retire-a-machine");

    guide.follow("Stop new claims").await;
    assert_eq!(machine.take_commands(), NOTHING);
    guide.follow("Wait for the tenant to leave").await;
    assert_eq!(machine.take_commands(), ["GracefulShutdown"]);
    site.stage.reach_reason(&site.stage.apply(claim("next", json!({}))).await, "NoServerAvailable").await;
    guide.follow("Delete the BMC").await;
    assert_eq!(machine.take_commands(), NOTHING);
}

#[tokio::test]
async fn a_backup_is_restored_under_a_running_operator_and_no_machine_notices() {
    let mut site = Site::with_garbage_collector().await;
    let free = site.rack(8).await;
    let ((tenant, claim), ()) = tokio::join!(site.tenant(7, "database"), site.discover(&free, json!({})));
    site.stage.reach_count(&BOOT, 1, |_| true).await;
    let mut guide = site.reader("backup-and-restore");
    guide.follow("Back up").await;

    assert!(site.operator.process.terminate().await.unwrap().success());
    site.stage.wipe().await;
    site.operator = site.stage.operator(&FLAGS);
    for plugin in ["bmc", "server", "server-claim"] {
        site.operator.runs(plugin, 1).await;
    }
    guide.follow("Restore").await;
    guide.follow("Check the result").await;
    assert_eq!([tenant.take_commands(), free.take_commands()], [NOTHING; 2]);

    // The restored claim is in charge of its machine again.
    site.stage.delete(&claim).await;
    site.stage.reach(&tenant.server, state("Available", "Off")).await;
    assert_eq!(tenant.take_commands(), ["GracefulShutdown"]);
    assert_eq!(free.take_commands(), NOTHING);
}
