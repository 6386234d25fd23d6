//! Tests of the `bios-version` and `bmc-version` plugins.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_sim::ImageCredentials;
use davit_tests::firmware::{
    Flow::{BiosVersion, BmcVersion},
    *,
};

use super::*;

const SIMPLE_UPDATE: &str = "SimpleUpdate";

fn each_update(config: &BmcConfig) -> impl Iterator<Item = Bench> {
    Flow::UPDATES.into_iter().map(|flow| Bench::new(flow, config.clone()))
}

#[test]
fn s12_a_version_that_is_running_already_needs_nothing() {
    for bench in each_update(&dell()) {
        bench.start(bench.flow.no_change());
        assert_eq!(baseline_types(&bench.finishes()["status"]["conditions"]), [""; 0]);
        bench.delete(&bench.key);
        bench.reach(&bench.key, Value::Null);
        assert!(
            bench.take_effects().iter().all(|it| matches!(it, Effect::Cluster(write) if write.target == bench.key))
        );
    }
}

#[test]
fn s13_s14_f5_f6_every_vendors_update_is_submitted_followed_and_started_q30() {
    for vendor in Vendor::ALL {
        for bench in each_update(&machine(vendor, &[])) {
            bench.start(json!({"updatePolicy": "Force", "image": {"transferProtocol": "HTTPS"}}));
            let running = bench.says("the task is Running");
            let maintenance = bench.list(&MAINTENANCE).remove(0);
            assert_eq!(bench.flow.maintenances(&running), [full_ref(&maintenance)]);
            assert_has(&running, bench.flow.running());
            assert_has(&bench.get(&bench.server), state("Maintenance", "On"));

            let flow = bench.succeeds();
            assert_has(
                &flow["status"]["upgradeTask"],
                json!({"state": "Completed", "status": "OK", "percentageComplete": 100}),
            );
            assert!(flow["status"]["upgradeTask"]["URI"].as_str().unwrap().starts_with("/redfish/v1/TaskService/"));
            let (steps, restarts) = match bench.flow {
                BiosVersion => (&["Issued", "Completed", "PowerOff", "PowerOn", "Verification"][..], (1, 0)),
                _ => (&["Issued", "Completed", "Reboot", "Verification"][..], (0, 1)),
            };
            let expected: Vec<_> = steps.iter().map(|step| format!("VersionUpgrade{step}")).collect();
            assert_eq!(baseline_types(&flow["status"]["conditions"]), expected);
            assert_eq!(((bench.reboots(), bench.resets()), bench.submissions()), (restarts, 1));
            let apply_time = (vendor == Vendor::Dell).then_some("Immediate");
            let body = json!({"ForceUpdate": true, "TransferProtocol": "HTTPS", "Targets": null, "@Redfish.OperationApplyTime": apply_time});
            assert_has(&bench.take_redfish_bodies()[0], body);
        }
    }
}

#[test]
fn s15_a_claimed_machine_is_updated_only_with_approval() {
    for bench in each_update(&dell()) {
        bench.start(asking());
        bench.says("to annotate it with");
        bench.pass_seconds(3600);
        assert_eq!(bench.submissions(), 0);
        bench.approve();
        bench.succeeds();
    }
}

#[test]
fn f1_an_image_whose_request_was_interrupted_is_found_and_not_sent_again() {
    for vendor in Vendor::ALL {
        let bench = Bench::new(BiosVersion, machine(vendor, &[]));
        bench.spoil(SIMPLE_UPDATE, Mishap::CrashAfter);
        bench.start(json!({}));
        assert!(bench.succeeds()["status"]["upgradeTask"]["URI"].is_string());
        assert_eq!(bench.submissions(), 1);
    }
}

#[test]
fn f1_a_request_that_may_have_been_lost_is_not_repeated_even_by_a_retry_policy() {
    let bench = Bench::new(BmcVersion, dell());
    bench.spoil(SIMPLE_UPDATE, Mishap::RequestLost);
    bench.start(json!({"retryPolicy": {"maxAttempts": 3}}));
    bench.fails("UpgradeIssueFailed: the request for the update may not have arrived");
    bench.pass_seconds(600);
    assert_eq!((bench.submissions(), bench.resets(), bench.maintenances()), (0, 0, 1));
}

#[test]
fn f1_nothing_is_sent_on_the_word_of_a_stale_cache() {
    let bench = Bench::new(BiosVersion, dell());
    bench.service(|service| service.stage_image("bios-other.bin"));
    bench.start(json!({}));
    bench.says("WaitingForOtherUpdate");
    bench.stall_watches();
    bench.patch(&bench.key, annotation(OPERATION, "abort"));
    bench.service(|service| service.set_power(0, davit_sim::PowerState::Off));
    bench.service(|service| service.set_power(0, davit_sim::PowerState::On));
    bench.pass_seconds(60);
    assert!(bench.log().iter().any(|line| line.contains("has been modified")));
    bench.resume_watches();
    bench.fails("Aborted");
    assert_eq!(bench.submissions(), 0);
}

#[test]
fn a_task_that_is_unnamed_late_or_forgotten_is_settled_by_what_it_leaves_q30_q31() {
    use Quirk::{Q30a, Q30b, Q31a, Q31b};
    for quirks in [&[Q30a][..], &[Q30b], &[Q31a], &[Q31b], &[Q30a, Q31a, Q31b]] {
        for bench in each_update(&machine(Vendor::Hpe, quirks)) {
            bench.start(json!({}));
            bench.succeeds();
            let resets = usize::from(bench.flow == BmcVersion && !quirks.contains(&Q31a));
            assert_eq!((bench.submissions(), bench.resets()), (1, resets), "{quirks:?}");
        }
    }
}

#[test]
fn a_bad_image_fails_and_keeps_the_machine_without_restarting_it_q31_q32() {
    let told = "The image is corrupt";
    let cases = Vendor::ALL.map(|vendor| (vendor, None, told));
    let quirky = [(Vendor::Dell, Some(Quirk::Q32), told), (Vendor::Hpe, Some(Quirk::Q31a), "TaskVanished")];
    for (vendor, quirk, complaint) in cases.into_iter().chain(quirky) {
        for bench in each_update(&machine(vendor, quirk.as_slice())) {
            bench.start(bench.flow.update_to("corrupt"));
            bench.fails(complaint);
            assert_eq!([bench.submissions(), bench.maintenances(), bench.reboots(), bench.resets()], [1, 1, 0, 0]);
        }
    }
}

#[test]
fn f7_a_staged_image_is_started_if_it_is_ours_and_waited_for_if_not() {
    for vendor in Vendor::ALL {
        for bench in each_update(&machine(vendor, &[])) {
            let stage = |version| {
                let image = bench.flow.update_to(version);
                bench.service(|service| service.stage_image(image["image"]["URI"].as_str().unwrap()));
            };
            stage("other");
            bench.start(json!({}));
            bench.says(r#"the version "other" is staged"#);
            stage(NEW);
            bench.succeeds();
            assert_eq!(bench.submissions(), 0);
        }
    }
}

#[test]
fn f7_f10_an_unreadable_inventory_or_an_unreported_power_state_blocks_nothing() {
    let bench = Bench::new(BmcVersion, machine(Vendor::Hpe, &[Quirk::Q06, Quirk::Q34]));
    bench.start(json!({}));
    bench.succeeds();
}

#[test]
fn f8_the_images_login_reaches_the_bmc_and_nothing_else() {
    let (username, password) = ("image-reader", "correct horse");
    let image_credentials = Some(ImageCredentials { username: username.into(), password: password.into() });
    let bench = Bench::new(BiosVersion, BmcConfig { image_credentials, ..dell() });
    bench.start(json!({"image": {"secretRef": {"name": "images"}}}));
    bench.fails("Secret default/images does not exist");
    let data = json!({"username": BASE64_STANDARD.encode(username), "password": BASE64_STANDARD.encode(password)});
    bench.create(object(&local(&SECRET, "images"), Value::Null).with(json!({"data": data})));
    bench.ask("retry");
    bench.succeeds();
    assert!(bench.service(|service| service.updates()[0].credentials_matched));
    let seen = format!("{:?} {:?}", bench.take_effects(), bench.log());
    assert!(seen.contains("ImageURI") && !seen.contains(username) && !seen.contains(password));
}

#[test]
fn f9_a_hung_task_a_wrong_version_and_a_silent_acceptance_all_end() {
    let bench = Bench::new(BiosVersion, dell());
    bench.service(|service| service.set_tasks_hang(true));
    bench.start(json!({}));
    bench.fails("TimedOut: gave up after 480s (WaitingForTask): the task is Running, at 20 percent");

    let bench = Bench::new(BmcVersion, dell());
    bench.start(json!({"version": "3.0"}));
    bench.fails(r#"the machine runs "3.0.0", not "3.0""#);
    assert_eq!((bench.submissions(), bench.resets()), (1, 1));

    let bench = Bench::new(BiosVersion, dell());
    bench.service(|service| service.set_update_status(Some(204)));
    bench.start(json!({}));
    let flow = bench.fails("the BMC shows no sign of the update");
    assert_eq!(condition(&flow, "VersionUpgradeIssued")["reason"], "UpgradeIssueFailed");
    assert_eq!(bench.take_redfish_bodies().len(), 1);
}

#[test]
fn f9_a_refusal_gives_the_machine_back_and_a_busy_bmc_is_asked_again() {
    let bench = Bench::new(BiosVersion, dell());
    bench.service(|service| service.set_update_status(Some(400)));
    bench.start(json!({}));
    bench.fails("UpgradeIssueFailed: the BMC answered POST");
    bench.reach(&bench.server, state("Reserved", "On"));

    bench.service(|service| service.set_update_status(Some(409)));
    bench.ask("retry");
    bench.says("Busy");
    bench.service(|service| service.set_update_status(None));
    bench.succeeds();
}

#[test]
fn an_update_that_the_bmc_cannot_take_fails_before_anything_is_asked_for() {
    for (changes, complaint) in [
        (json!({"updatePolicy": "force"}), r#"updatePolicy takes only Force, not "force""#),
        (json!({"image": {"transferProtocol": "Pigeon"}}), "image.transferProtocol takes one of HTTP"),
        (json!({"image": {"URI": ""}}), "must not be empty"),
    ] {
        let bench = Bench::new(BmcVersion, dell());
        bench.start(changes);
        bench.fails(complaint);
        assert!(
            bench
                .take_effects()
                .iter()
                .all(|it| matches!(it, Effect::Cluster(write) if write.target.kind != MAINTENANCE))
        );
    }
}

#[test]
fn a_version_that_is_edited_in_mid_flash_follows_the_first_one() {
    for bench in each_update(&dell()) {
        bench.apply_admission(false);
        bench.start(bench.flow.update_to("2.5"));
        bench.says("the task is Running");
        bench.edit(bench.flow.template());
        bench.succeeds();
        assert_eq!((bench.submissions(), bench.reboots() + bench.resets()), (2, 2));
    }
}

#[test]
fn f24_a_bios_image_goes_only_to_its_own_node_wherever_that_is_listed_q35() {
    let bench = Bench::unclaimed(BiosVersion, two_nodes());
    bench.start(json!({"serverRef": {"name": "bmc-system-1"}}));
    bench.finishes();
    bench.service(|service| {
        [davit_sim::PowerState::Off, davit_sim::PowerState::On].map(|power| service.set_power(0, power))
    });
    assert_eq!(bench.service(|service| [0, 1].map(|system| service.bios_version(system))), [OLD_BIOS, NEW]);

    // This BMC lists a baseboard and an auxiliary manager before the real system and manager.
    let lab = Lab::default();
    lab.plug_in(machine(Vendor::Standard, &[Quirk::Q35]));
    lab.reach(&SERVER.named("bmc-system-1"), state("Available", "Off"));
    lab.reach_reason(&lab.create(BmcVersion.object("flow", "bmc", json!({}))), "Completed: ");
    assert!(lab.service(|service| BmcVersion.is_met(service)));
}

#[test]
fn f29_a_machine_without_a_boot_mode_is_discovered_again_after_its_update_q23a() {
    let bench = Bench::unclaimed(BiosVersion, machine(Vendor::Standard, &[Quirk::Q23a]));
    bench.start(json!({}));
    bench.succeeds();
    bench.reach(&bench.server, state("Available", "Off"));
    let bodies = bench.take_redfish_bodies();
    let overrides: Vec<_> = bodies.iter().filter_map(|body| body.get("Boot")).collect();
    assert_has(overrides[0], json!({"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideMode": null}));
}
