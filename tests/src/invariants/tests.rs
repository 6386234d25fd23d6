//! Tests that each invariant catches a bad history, and accepts the most similar good one.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::{BmcConfig, PowerState};
use serde_json::json;

use super::{Author::*, *};

const SYSTEM: &str = "/redfish/v1/Systems/1";
const RESET: &str = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";

/// One BMC, which answers at every address.
impl Fleet for Service {
    fn bmc_at(&self, _: &str, _: u16) -> Option<usize> {
        Some(0)
    }

    fn with_service<T>(&self, _: usize, look: impl FnOnce(&Service) -> T) -> Option<T> {
        Some(look(self))
    }
}

struct History {
    invariants: Invariants,
    service: Service,
    now: Duration,
}

fn server() -> ObjectRef {
    SERVER.named("s")
}

fn held_by(field: &str, name: &str) -> Value {
    json!({"spec": {field: {"namespace": "default", "name": name}}})
}

impl History {
    /// Starts a history in which the Server `s` is bound to the claim `c`, and its machine is off.
    fn bound() -> Self {
        let limits = Limits { lateness: Duration::from_secs(10), holder_grace_period: None, power_budget: 5 };
        let service = Service::new(BmcConfig::default());
        let mut history = Self { invariants: Invariants::new(limits), service, now: Duration::ZERO };
        history.add_server("s");
        history.write(Person, &local(&CLAIM, "c"), claim("c", naming(&server())));
        history.write(Controller, &server(), held_by("serverClaimRef", "c"));
        history
    }

    fn running() -> Self {
        let mut history = Self::bound();
        history.boot("os:1");
        history
    }

    fn add_server(&mut self, name: &str) {
        let uuid = self.service.machines().remove(0).host_uuid;
        self.write(Person, &SERVER.named(name), inline_server(name, 8000, &uuid));
    }

    /// Merges `patch` into the object, and lets the operator catch up.
    fn write(&mut self, author: Author, target: &ObjectRef, patch: Value) {
        let object = self.invariants.ledger.get(target).clone().with(patch);
        self.invariants.written(&self.service, self.now, author, target, &object);
        self.invariants.settled();
    }

    fn boot(&mut self, image: &str) {
        let login = format!("Basic {}", BASE64_STANDARD.encode("foo:bar"));
        let request =
            http::Request::patch(SYSTEM).header("authorization", login).header("content-type", "application/json");
        self.service.handle(request.body(pxe().to_string().into()).unwrap(), self.now);
        self.service.set_network_image(0, Some(image));
        [PowerState::Off, PowerState::On].into_iter().for_each(|power| self.service.set_power(0, power));
    }

    fn complaints(&mut self) -> String {
        std::mem::take(&mut self.invariants.violations).join("\n")
    }

    fn permits(&mut self, path: &str, body: Value) -> bool {
        self.invariants.requested(&self.service, self.now, 0, path, &body);
        self.complaints().is_empty()
    }

    fn permits_reset(&mut self, r#type: &str) -> bool {
        self.permits(RESET, json!({"ResetType": r#type}))
    }

    fn ask(&mut self, name: &str, policy: &str) {
        self.write(Person, &local(&MAINTENANCE, name), maintenance(name, &server(), json!({"policy": policy})));
    }

    fn may_take(&mut self, name: &str) -> bool {
        self.write(Controller, &server(), held_by("serverMaintenanceRef", name));
        self.complaints().is_empty()
    }

    fn may_say_ready(&mut self) -> bool {
        let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
        self.write(Controller, &local(&CLAIM, "c"), ready);
        self.complaints().is_empty()
    }
}

fn pxe() -> Value {
    json!({"Boot": {"BootSourceOverrideEnabled": "Once", "BootSourceOverrideTarget": "Pxe"}})
}

#[test]
fn a_running_tenant_gets_only_what_its_claim_asks_for() {
    let mut history = History::bound();
    assert!(history.permits(SYSTEM, pxe()) && history.permits_reset("On"));
    history.boot("os:1");
    assert!(!history.permits(SYSTEM, pxe()));
    assert!(!history.permits_reset("GracefulShutdown") && !history.permits_reset("ForceRestart"));
    assert!(!history.permits("/redfish/v1/UpdateService/Actions/UpdateService.SimpleUpdate", json!({"ImageURI": "x"})));
    assert!(history.permits(SYSTEM, json!({"IndicatorLED": "Lit"})));
    history.write(Person, &local(&CLAIM, "c"), json!({"spec": {"power": "Off"}}));
    assert!(history.permits_reset("GracefulShutdown") && !history.permits_reset("On"));
}

#[test]
fn another_system_under_a_claim_may_be_shut_down() {
    let mut history = History::running();
    history.boot("wipe:1");
    assert!(history.permits_reset("GracefulShutdown"));
}

#[test]
fn a_tenancy_outlives_its_objects_until_a_person_ends_it() {
    let mut history = History::running();
    [server(), local(&CLAIM, "c")].iter().for_each(|target| history.write(Person, target, Value::Null));
    history.add_server("s");
    assert!(!history.permits_reset("GracefulShutdown"));
    history.write(Person, &server(), annotation(OPERATION, "release"));
    assert!(history.permits_reset("GracefulShutdown"));
}

#[test]
fn an_approval_covers_what_the_claim_listed_and_ends_with_it() {
    let asked = |answer: &str| {
        let mut history = History::running();
        ["listed", "unlisted"].into_iter().for_each(|name| history.ask(name, "OwnerApproval"));
        let requests = json!([{"id": "a1", "maintenance": "default/listed"}]).to_string();
        history.write(Controller, &local(&CLAIM, "c"), annotation("davit.dev/maintenance-requests", requests));
        history.write(Person, &local(&CLAIM, "c"), annotation(APPROVAL, answer));
        history
    };
    assert!(
        !asked("false").may_take("listed") && !asked("true").may_take("unlisted") && asked("a1").may_take("listed")
    );

    let mut history = asked("true");
    assert!(history.may_take("listed") && history.permits_reset("GracefulShutdown"));
    history.write(Person, &local(&MAINTENANCE, "listed"), json!({"metadata": {"deletionTimestamp": "now"}}));
    history.write(Controller, &server(), json!({"spec": {"serverMaintenanceRef": null}}));
    history.write(Controller, &local(&MAINTENANCE, "listed"), Value::Null);
    assert!(!history.permits_reset("GracefulShutdown"));
    history.ask("listed", "OwnerApproval");
    assert!(!history.may_take("listed"));
    history.ask("urgent", "Enforced");
    assert!(history.may_take("urgent"));
}

#[test]
fn a_second_owner_is_noticed_through_a_second_server() {
    let mut history = History::running();
    history.add_server("twin");
    history.write(Person, &local(&CLAIM, "d"), claim("d", json!({})));
    history.write(Controller, &SERVER.named("twin"), held_by("serverClaimRef", "d"));
    assert_eq!(
        history.complaints(),
        "Server twin was given to ServerClaim default/d, and ServerClaim default/c holds its machine"
    );
}

#[test]
fn a_ready_claim_must_run_its_own_image() {
    let mut from_disk = History::bound();
    from_disk.service.set_power(0, PowerState::On);
    assert!(!from_disk.may_say_ready());

    let mut history = History::running();
    assert!(history.may_say_ready());
    history.boot("wipe:1");
    [Duration::ZERO, READY_LAG].into_iter().for_each(|now| history.invariants.check(&history.service, now));
    assert!(history.complaints().ends_with("runs wipe:1"));
}

#[test]
fn repeats_have_a_budget_that_a_person_refills() {
    let mut history = History::bound();
    assert_eq!((0..20).position(|_| !history.permits_reset("On")), Some(12));
    history.write(Person, &server(), annotation(OPERATION, "retry"));
    assert!((0..12).all(|_| history.permits_reset("On")));

    (0..500).for_each(|round| history.write(Controller, &server(), json!({"status": {"model": round}})));
    assert_eq!(history.complaints(), "Server s was written more than 400 times in an hour");
}
