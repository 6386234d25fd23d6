//! The model test's deliberate acts: what tenants and administrators do on purpose.

use davit_contract::ObjectRef;
use davit_tests::{firmware::Flow, objects::*};
use serde_json::{Value, json};

use super::site::{Outcome, Site};

pub fn claim_a_server(site: &mut Site) -> Outcome {
    let server = site.any_server();
    let wanted = site.rng.bool().then_some(&server);
    add_claim(site, wanted);
    Ok(())
}

/// Creates a claim with an image of its own, so that the boot log tells whose system runs.
pub fn add_claim(site: &mut Site, server: Option<&ObjectRef>) {
    let (name, power) = (site.fresh_name("c"), site.pick(&["On", "On", "On", "Off"]));
    let spec = server.map_or(json!({}), naming).with(json!({"image": format!("{name}:1"), "power": power}));
    site.tell(format!("the claim {name} is made with {spec}"));
    site.lab.create(claim(&name, spec));
}

pub fn delete_a_claim(site: &mut Site) -> Outcome {
    if let Some(claim) = site.any(&CLAIM).as_ref().map(target_of) {
        site.tell(format!("{claim} is deleted by its owner"));
        site.lab.delete(&claim);
    }
    Ok(())
}

fn edit_a_claim(site: &mut Site, patch: impl FnOnce(&mut Site, &Value) -> Value) -> Outcome {
    if let Some(claim) = site.any(&CLAIM) {
        let patch = patch(site, &claim);
        site.tell(format!("{} gets {patch}", target_of(&claim)));
        site.lab.patch(&target_of(&claim), patch);
    }
    Ok(())
}

pub fn flip_power(site: &mut Site) -> Outcome {
    edit_a_claim(site, |_, claim| json!({"spec": {"power": if claim["spec"]["power"] == "On" { "Off" } else { "On" }}}))
}

pub fn restart_or_reimage(site: &mut Site) -> Outcome {
    edit_a_claim(site, |site, _| {
        let token = site.rng.bool().then(|| site.fresh_name("t"));
        let operation = site.pick(&["GracefulRestart", "PowerCycle", "reimage", "reimage"]);
        annotation(OPERATION, operation).with(match token {
            Some(token) => annotation(OPERATION_TOKEN, token),
            None => json!({}),
        })
    })
}

pub fn change_image(site: &mut Site) -> Outcome {
    edit_a_claim(
        site,
        |site, claim| json!({"spec": {"image": site.fresh_name(&format!("{}:v", target_of(claim).name))}}),
    )
}

pub fn request_maintenance(site: &mut Site) -> Outcome {
    let (server, name) = (site.any_server(), site.fresh_name("w"));
    let policy = site.pick(&[Some("OwnerApproval"), Some("OwnerApproval"), Some("Enforced"), None]);
    let power = site.pick(&[Some("On"), Some("On"), Some("Off"), None]);
    let template = json!({"name": name, "spec": naming(&server).with(json!({"image": "rescue:1"}))});
    let template = site.rng.bool().then_some(template);
    site.tell(format!(
        "the maintenance {name} asks for {server}: {policy:?}, power {power:?}, image {}",
        template.is_some()
    ));
    let spec = json!({"policy": policy, "serverPower": power, "serverBootConfigurationTemplate": template});
    site.lab.create(maintenance(&name, &server, spec));
    Ok(())
}

pub fn end_maintenance(site: &mut Site) -> Outcome {
    let is_a_persons = |maintenance: &Value| maintenance["metadata"]["ownerReferences"].is_null();
    if let Some(maintenance) = site.any_that(&MAINTENANCE, is_a_persons).as_ref().map(target_of) {
        site.tell(format!("{maintenance} is deleted"));
        site.lab.delete(&maintenance);
    }
    Ok(())
}

/// Answers a claim's maintenance request. More work often follows at once, which the answer must not cover.
pub fn answer_a_request(site: &mut Site) -> Outcome {
    let is_asked = |claim: &Value| !claim["metadata"]["annotations"][MAINTENANCE_NEEDED].is_null();
    let unasked = if site.one_in(6) { site.any(&CLAIM) } else { None };
    let Some(claim) = site.any_that(&CLAIM, is_asked).or(unasked) else { return Ok(()) };
    let listed = claim["metadata"]["annotations"][MAINTENANCE_REQUESTS]
        .as_str()
        .and_then(|list| serde_json::from_str(list).ok());
    let listed: Vec<Value> = listed.unwrap_or_default();
    let id = site.rng.choice(&listed).and_then(|request| request["id"].as_str()).unwrap_or("unknown");
    let answer = site.pick(&["true", "true", "Yes", id, id, "false"]);
    site.tell(format!("{} answers {answer:?} to {}", target_of(&claim), json!(listed)));
    site.lab.patch(&target_of(&claim), annotation(APPROVAL, answer));
    if site.rng.bool() {
        site.pause()?;
        end_maintenance(site)?;
        request_maintenance(site)?;
    }
    Ok(())
}

pub fn start_a_rollout(site: &mut Site) -> Outcome {
    let flow = site.flow;
    let (name, policy) = (site.fresh_name("r"), site.pick(&["OwnerApproval", "OwnerApproval", "Enforced"]));
    site.tell(format!("the {}Set {name} is made with {policy}", flow.name()));
    site.lab.create(flow.set(&name, json!({flow.template_field(): {"serverMaintenancePolicy": policy}})));
    Ok(())
}

pub fn revert_a_rollout(site: &mut Site) -> Outcome {
    let flow = site.flow;
    let Some(set) = site.any(&flow.set_kind()).as_ref().map(target_of) else { return Ok(()) };
    if Flow::UPDATES.contains(&flow) && site.rng.bool() {
        site.tell(format!("{set} gets another version"));
        site.lab.patch(&set, json!({"spec": {flow.template_field(): flow.update_to("4.0.0")}}));
    } else {
        site.tell(format!("{set} is deleted"));
        site.lab.delete(&set);
    }
    Ok(())
}
