//! Takes over firmware flows after each step, in each generation of metal-operator's conditions.

use davit_sim::{BmcConfig, Vendor};
use davit_tests::firmware::{
    Flow::{self, *},
    NEW, in_state, made_by, steps,
};

use super::*;

/// The conditions of a BIOSVersion in each generation: image sent, task ended, seen off and seen on.
const BIOS_STEPS: [[&str; 4]; 3] = [
    [
        "BIOSVersionUpgradeIssued/UpgradeIssued",
        "BIOSVersionUpgradeCompleted/taskCompleted",
        "BIOSVersionUpgradePowerOff/RebootPowerOff",
        "BIOSVersionUpgradePowerOn/RebootPowerOn",
    ],
    [
        "BIOSUpgradeIssued/UpgradeIssued",
        "BIOSUpgradeCompleted/UpgradeTaskCompleted",
        "BIOSUpgradePowerOff/RebootPowerOff",
        "BIOSUpgradePowerOn/RebootPowerOn",
    ],
    [
        "VersionUpgradeIssued/UpgradeIssued",
        "VersionUpgradeCompleted/UpgradeTaskCompleted",
        "VersionUpgradePowerOff/RebootPowerOff",
        "VersionUpgradePowerOn/RebootPowerOn",
    ],
];
/// The same for a BMCVersion: image sent, task ended and BMC reset.
const BMC_STEPS: [[&str; 3]; 3] = [
    [
        "BMCVersionUpgradeIssued/UpgradeIssued",
        "BMCVersionUpgradeCompleted/taskCompleted",
        "BMCVersionUpgradeReboot/RebootOfBMCTriggered",
    ],
    [
        "VersionUpgradeIssued/UpgradeIssued",
        "VersionUpgradeCompleted/TaskCompleted",
        "!VersionUpgradeReboot/BMCResetIssued",
    ],
    [
        "VersionUpgradeIssued/UpgradeIssued",
        "VersionUpgradeCompleted/UpgradeTaskCompleted",
        "!VersionUpgradeReboot/ResetIssued",
    ],
];
/// The same for an entry of a BIOSSettings: clock started, seen on, reboot decided and values written.
const SETTING_STEPS: [[&str; 4]; 3] = [
    ["SettingUpdateStartTime", "TurnServerOnCondition", "SkipServerRebootPostSettingUpdate", "IssueSettingsUpdate"],
    [
        "BIOSSettingUpdateStartTime",
        "ServerPowerOnCondition",
        "ServerRebootPostUpdateHasBeenIssued",
        "SettingsUpdateIssued",
    ],
    ["SettingsUpdateStartTime", "ServerPowerOn", "RebootPostUpdate", "SettingsUpdateIssued"],
];
const RESET_BEFORE: &str = "ResetIssued/ResetIssued";

/// Plays metal-operator for a flow that has its maintenance, and that Davit ignores until [`Self::hand_over`].
pub struct Upstream {
    pub lab: Lab,
    flow: Flow,
    pub key: ObjectRef,
    server: ObjectRef,
    maintenance: ObjectRef,
    task: Value,
}

impl Upstream {
    pub fn new(flow: Flow, changes: Value) -> Self {
        let lab = Lab::default();
        lab.start_also("bmc-reset", &[]);
        let (server, _) =
            lab.reserved(BmcConfig { task_time: std::time::Duration::from_secs(30), ..made_by(Vendor::Dell) });
        let key =
            lab.create(flow.object("flow", "bmc", changes).with(annotation(OPERATION, "ignore")).with(flow.running()));
        let own = maintenance("own", &server, json!({"policy": "Enforced", "serverPower": "On"}));
        let maintenance = lab.create(own.with(owned_by(&lab.get(&key))));
        lab.reach(&server, state("Maintenance", "On"));
        lab.apply_admission(false);
        lab.patch(&key, json!({"spec": flow.referring_to(json!({"namespace": "default", "name": "own"}))}));
        lab.take_effects();
        Self { lab, flow, key, server, maintenance, task: Value::Null }
    }

    /// Sends a request past Davit, and returns the `Location` of the reply.
    fn send(&self, method: &str, path: &str, body: Value) -> Value {
        let request = axum::http::Request::builder().method(method).uri(format!("/redfish/v1/{path}"));
        let request = request.header("content-type", "application/json").header("authorization", "Basic Zm9vOmJhcg==");
        let now = self.lab.elapsed();
        let reply = self.lab.service(|service| service.handle(request.body(body.to_string().into()).unwrap(), now));
        assert!(reply.status().is_success(), "{path}: {reply:?}");
        json!(reply.headers().get("location").map(|link| link.to_str().unwrap()))
    }

    pub fn send_image(&mut self) {
        let body =
            json!({"ImageURI": self.flow.update_to(NEW)["image"]["URI"], "@Redfish.OperationApplyTime": "Immediate"});
        self.task = json!({"URI": self.send("POST", "UpdateService/Actions/UpdateService.SimpleUpdate", body)});
    }

    fn switch(&self, power: &str) {
        self.lab.patch(&self.maintenance, json!({"spec": {"serverPower": power}}));
        self.lab.reach(&self.server, state("Maintenance", power));
    }

    fn reset_bmc(&self) {
        self.send("POST", "Managers/BMC/Actions/Manager.Reset", json!({"ResetType": "GracefulRestart"}));
    }

    pub fn hand_over(&self, status: Value) {
        self.lab.patch(&self.key, annotation(OPERATION, Value::Null).with(json!({"status": status})));
    }

    /// Waits for the end, and returns how many images, reboots and BMC resets there were, counting upstream's.
    #[track_caller]
    pub fn finish(&self) -> [usize; 3] {
        self.lab.reach(&self.key, in_state(self.flow.end()));
        self.lab.reach(&self.server, state("Reserved", "On"));
        self.lab.pass_seconds(300);
        self.lab.service(|service| [service.updates().len(), service.boot_count(0) - 2, service.manager_resets()])
    }

    fn patches(&self) -> usize {
        self.lab.take_redfish_bodies().iter().filter(|body| !body["Attributes"].is_null()).count()
    }
}

#[test]
fn r04_a_bios_update_resumes_after_each_step() {
    for (column, done) in BIOS_STEPS.into_iter().flat_map(|column| (1..=4_usize).map(move |done| (column, done))) {
        let mut upstream = Upstream::new(BiosVersion, json!({}));
        upstream.send_image();
        upstream.lab.pass_seconds(if done > 1 { 60 } else { 0 });
        ["Off", "On"].iter().take(done.saturating_sub(2)).for_each(|power| upstream.switch(power));
        upstream.hand_over(json!({"conditions": conditions(&column[..done]), "upgradeTask": upstream.task}));
        assert_eq!(upstream.finish(), [1, 1, 0], "{:?}", &column[..done]);
    }
}

#[test]
fn r04_a_bmc_update_resumes_after_each_step() {
    for (generation, done) in (0..3).flat_map(|generation| (1..=3).map(move |done| (generation, done))) {
        let mut upstream = Upstream::new(BmcVersion, json!({}));
        upstream.send_image();
        upstream.lab.pass_seconds(if done > 1 { 60 } else { 0 });
        match (done, generation) {
            (3, 0) => upstream.reset_bmc(),
            (3, _) => upstream.lab.patch(&BMC.named("bmc"), annotation(OPERATION, "graceful-restart-bmc")),
            _ => {}
        }
        let task = if done < 3 { upstream.task.clone() } else { Value::Null };
        upstream.hand_over(json!({"conditions": conditions(&BMC_STEPS[generation][..done]), "upgradeTask": task}));
        assert_eq!(upstream.finish(), [1, 0, 1], "{:?}", &BMC_STEPS[generation][..done]);
    }
}

#[test]
fn r04_a_failed_task_stays_failed() {
    for (flow, sent, ended) in [
        (BiosVersion, BIOS_STEPS[0][0], "BIOSVersionUpgradeCompleted/BiosUpgradeTaskFailed"),
        (BiosVersion, BIOS_STEPS[1][0], "BIOSUpgradeCompleted/UpgradeTaskFailed"),
        (BmcVersion, BMC_STEPS[0][0], "BMCVersionUpgradeCompleted/BMCUpgradeTaskFailed"),
        (BmcVersion, BMC_STEPS[2][0], "VersionUpgradeCompleted/UpgradeTaskFailed"),
    ] {
        let upstream = Upstream::new(flow, json!({}));
        upstream.hand_over(json!({"conditions": conditions(&[sent, ended])}));
        upstream.lab.pass_seconds(600);
        assert_has(&upstream.lab.get(&upstream.key), in_state("Failed"));
        assert_eq!(upstream.lab.take_redfish_bodies(), [Value::Null; 0], "{ended}");
    }
}

#[test]
fn r04_an_image_that_was_sent_and_not_recorded_is_not_sent_again() {
    for (flow, seconds) in Flow::UPDATES.into_iter().flat_map(|flow| [(flow, 0), (flow, 60)]) {
        let mut upstream = Upstream::new(flow, json!({}));
        upstream.send_image();
        upstream.lab.pass_seconds(seconds);
        upstream.hand_over(json!({"conditions": conditions(&[RESET_BEFORE])}));
        assert_eq!(
            upstream.finish(),
            if flow == BiosVersion { [1, 1, 0] } else { [1, 0, 1] },
            "{flow:?} after {seconds}s"
        );
    }
}

#[test]
fn r05_bios_settings_resume_after_each_step() {
    for (column, reboots) in SETTING_STEPS.into_iter().flat_map(|column| [(column, true), (column, false)]) {
        let (name, value) = if reboots { ("fooreboot", json!(7)) } else { ("abc", json!("new")) };
        let decision = if reboots {
            format!("!{}/RebootPostSettingUpdate", column[2])
        } else {
            format!("{}/SkipServerReboot", column[2])
        };
        let [started, on, _, written] = column.map(|step| format!("{step}/Done"));
        let all = [
            &started,
            &on,
            &decision,
            &written,
            "RebootPowerOff/PowerOffCompletedDuringReboot",
            "RebootPowerOn/PowerOnCompletedDuringReboot",
        ];
        for done in 1_usize..=if reboots { 6 } else { 4 } {
            let upstream =
                Upstream::new(BiosSettings, steps(&[("only", 1, json!({name: value.to_string().trim_matches('"')}))]));
            if done >= 4 {
                let system = upstream.lab.machine().uri.replace("/redfish/v1/", "");
                let apply_time = json!({"ApplyTime": "OnReset"});
                upstream.send(
                    "PATCH",
                    &format!("{system}/Bios/Settings"),
                    json!({"Attributes": {name: value}, "@Redfish.SettingsApplyTime": apply_time}),
                );
            }
            ["Off", "On"].iter().take(done.saturating_sub(4)).for_each(|power| upstream.switch(power));
            let entry = json!({"name": "only", "priority": 1, "flowState": "InProgress", "conditions": conditions(&all[..done])});
            upstream.hand_over(json!({"conditions": conditions(&[RESET_BEFORE]), "flowState": [entry]}));
            assert_eq!(
                (upstream.finish(), upstream.patches()),
                ([0, usize::from(reboots), 0], usize::from(done < 4)),
                "{:?}",
                &all[..done]
            );
            assert_eq!(upstream.lab.service(|service| service.bios_attribute(0, name)), Some(value.clone()));
        }
    }
}

#[test]
fn r05_bmc_settings_get_their_one_reset() {
    for (reset, is_requested, was_sent) in [
        ("!ResetPostSettingApply/ResetRequired", false, false),
        ("!ResetPostSettingApply/ResetIssued", true, false),
        ("!ResetPostSettingApply/ResetIssued", false, true),
        ("ResetPostSettingApply/NoResetRequired", false, false),
    ] {
        let needs_reset = reset.starts_with('!');
        let changes = if needs_reset { json!({}) } else { json!({"settings": {"fooreboot": null, "abc": "new"}}) };
        let upstream = Upstream::new(BmcSettings, changes);
        let values = if needs_reset { json!({"fooreboot": 7}) } else { json!({"abc": "new"}) };
        let body = json!({"Attributes": values, "@Redfish.SettingsApplyTime": {"ApplyTime": "Immediate"}});
        upstream.send("PATCH", "Managers/BMC/Oem/Dell/DellAttributes/iDRAC.Embedded.1/Settings", body);
        if is_requested {
            upstream.lab.patch(&BMC.named("bmc"), annotation(OPERATION, "graceful-restart-bmc"));
        }
        if was_sent {
            upstream.reset_bmc();
        }
        let finalizers = ["metal.ironcore.dev/bmcsettings", "firmware.ironcore.dev/out-of-band-management"];
        upstream.lab.patch(&upstream.key, json!({"metadata": {"finalizers": finalizers}}));
        upstream.hand_over(json!({"conditions": conditions(&[RESET_BEFORE, "ChangesIssued/ChangesIssued", reset])}));
        assert_eq!((upstream.finish(), upstream.patches()), ([0, 0, usize::from(needs_reset)], 0), "{reset}");
        upstream.lab.delete(&upstream.key);
        upstream.lab.reach(&upstream.key, Value::Null);
    }
}

#[test]
fn r16_a_flash_has_the_conditions_from_which_upstream_resumes() {
    for (flow, mirrored) in [(BiosVersion, "BIOSUpgradeIssued"), (BmcVersion, "VersionUpgradeIssued")] {
        let lab = Lab::default();
        lab.available(made_by(Vendor::Lenovo));
        lab.service(|service| service.set_tasks_hang(true));
        let key = lab.create(flow.object("flow", "bmc", json!({})));
        lab.reach_reason(&key, "WaitingForTask");
        let object = lab.get(&key);
        for r#type in ["ResetIssued", "BMCResetIssued", "VersionUpgradeIssued", mirrored] {
            assert_eq!(condition(&object, r#type)["status"], "True", "{type}");
        }
        assert_has(&object, in_state("InProgress"));
        assert!(object["status"]["upgradeTask"]["URI"].is_string() && flow.maintenances(&object).len() == 1);
    }
}
