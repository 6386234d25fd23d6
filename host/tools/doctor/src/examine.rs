//! Tries each feature on a simulated copy of a BMC, and words the outcome.

use anyhow::Result;
use davit_sim::{BootSource, Tree};
use serde_json::{Value, json};

use crate::{
    Finding, Verdict,
    crawl::Capture,
    rehearsal::{NAME, Rehearsal, kind, message},
};

/// An attribute that no BIOS has. To refuse it by name, Davit must have read the attributes and their registry.
const NO_ATTRIBUTE: &str = "NoSuchAttribute";
const IMAGE: &[u8] = b"";
const IMAGE_DIGEST: &str = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

pub fn all(capture: &Capture) -> Result<Vec<Finding>> {
    let tree = Tree::from_capture(&serde_json::to_vec(capture)?)?;
    let (rehearsal, server) = discover(&tree)?;
    let Some(server) = server else {
        return Ok(vec![Finding::new("Find machines", Err(message(&rehearsal.0.get(&kind("BMC").named(NAME)))))]);
    };
    let (status, writes) = (&server["status"], rehearsal.take_writes());
    let model = Vec::from_iter(["manufacturer", "model"].iter().filter_map(|field| status[field].as_str())).join(" ");
    let count = rehearsal.0.list(&kind("Server")).len();
    let mut resets = writes.iter().filter_map(|(_, body)| body["ResetType"].as_str());
    let (on, off) = (resets.clone().next(), resets.find(|reset| !reset.ends_with("On")));
    let by = |how: Option<&str>| how.map(|how| format!("by {how}")).ok_or_else(|| message(&server));
    let has_booted =
        rehearsal.service(|service| service.machines().iter().any(|it| it.boots.contains(&BootSource::Network)));
    let arming = writes.iter().find(|(_, body)| body["Boot"]["BootSourceOverrideTarget"] == "Pxe");
    let boot = has_booted.then(|| arming.map_or("the override that is set", |(request, _)| request));
    let mut findings = vec![
        Finding::new("Find machines", Ok(format!("{count}; the rest is about the first, whose model is {model:?}"))),
        Finding::new("Boot from the network", by(boot)),
        Finding::new("Power on", by(on)),
        Finding::new("Shut down", by(off.filter(|_| status["powerState"] == "Off"))),
        Finding::new("Change BIOS settings", bios_settings(&rehearsal, &server)?),
    ];
    for (part, flow) in [("BIOS", "BIOSVersion"), ("BMC", "BMCVersion")] {
        for (source, digest) in [("a URL", None), ("a checked image", Some(IMAGE_DIGEST))] {
            findings.push(Finding::new(&format!("Update the {part} from {source}"), update(&tree, flow, digest)?));
        }
    }
    findings.push(Finding::new("List other firmware", inventory(status)));
    for (feature, link) in [
        ("Use virtual media", "VirtualMedia"),
        ("Manage accounts", "AccountService"),
        ("Receive events", "EventService"),
    ] {
        let linked = capture.values().find_map(|body| body[link]["@odata.id"].as_str());
        findings.push(Finding::new(
            feature,
            linked.map(|path| format!("the BMC links {path}; not tried")).ok_or(format!("the BMC links no {link}")),
        ));
    }
    Ok(findings)
}

/// Returns the first Server, once its discovery has ended or come to a halt.
fn discover(tree: &Tree) -> Result<(Rehearsal, Option<Value>)> {
    let rehearsal = Rehearsal::new(tree)?;
    let first = || rehearsal.0.list(&kind("Server")).into_iter().next();
    rehearsal.run(|| {
        first().is_some_and(|it| it["status"]["state"] == "Available" && it["status"]["powerState"] == "Off")
    })?;
    let server = first();
    Ok((rehearsal, server))
}

fn bios_settings(rehearsal: &Rehearsal, server: &Value) -> Result<Verdict> {
    let spec = json!({
        "serverRef": {"name": server["metadata"]["name"]},
        "version": server["status"]["biosVersion"].as_str().unwrap_or_default(),
        "settingsFlow": [{"name": NAME, "priority": 1, "settings": {NO_ATTRIBUTE: "1"}}],
    });
    let flow = rehearsal.create("BIOSSettings", spec)?;
    let has_read = rehearsal.run(|| message(&rehearsal.0.get(&flow)).contains(NO_ATTRIBUTE))?;
    Ok(has_read
        .then(|| "its attributes can be read and checked".into())
        .ok_or_else(|| message(&rehearsal.0.get(&flow))))
}

fn update(tree: &Tree, flow: &str, digest: Option<&str>) -> Result<Verdict> {
    let (rehearsal, server) = discover(tree)?;
    let (url, server) = ("http://images.invalid/firmware.bin", server.unwrap_or_default());
    rehearsal.0.publish(url, IMAGE);
    let mut spec =
        json!({"version": NAME, "image": {"URI": url, "digest": digest}, "serverMaintenancePolicy": "Enforced"});
    match flow {
        "BMCVersion" => spec["bmcRef"] = json!({"name": NAME}),
        _ => spec["serverRef"] = json!({"name": server["metadata"]["name"]}),
    }
    let (flow, is_sent) =
        (rehearsal.create(flow, spec)?, || rehearsal.service(|service| !service.updates().is_empty()));
    rehearsal.run(|| is_sent() || rehearsal.0.get(&flow)["status"]["state"] == "Failed")?;
    Ok(match rehearsal.take_writes().pop().filter(|_| is_sent()) {
        Some((request, body)) if digest.is_some() && body.get("ImageURI").is_some() => {
            Ok(format!("by {request}, with --firmware-url"))
        }
        Some((request, _)) => Ok(format!("by {request}")),
        None => Err(message(&rehearsal.0.get(&flow))),
    })
}

fn inventory(status: &Value) -> Verdict {
    let entries = status["firmware"].as_array().ok_or("the BMC shows no firmware inventory")?;
    let updateable = entries.iter().filter(|entry| entry["updateable"] == true).count();
    Ok(format!("{} entries, of which the BMC can update {updateable}", entries.len()))
}
