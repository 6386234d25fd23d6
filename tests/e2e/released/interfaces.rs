//! Checks that a release's commands, flags, schema fields, chart values, routes and metrics are all still there.

use std::collections::{BTreeMap, BTreeSet};

use axum::{Router, routing::put};
use davit_dev::{davit_crds, free_port, metal_crds, openshift_crds};
use davit_sim::BmcConfig;
use davit_tests::{
    Stage, chart, copy_plugin, eventually,
    objects::*,
    policies::denying_redfish,
    released::{RELEASES, frozen_order},
};
use serde_json::{Value, json};

use super::davit;
use crate::{DAVIT, http_client, request, serve};

/// This flag has no default, so that a timer frees a tenant's machine only where an administrator has asked for that.
const DROPPED_DEFAULT: (&str, &str) = ("--holder-grace-period <DURATION>", "default: 15s");

/// Splits a usage line or a flag into words, without the names of values, which scripts cannot depend on.
fn shape(text: &str) -> Vec<String> {
    let without_name = |word: &str| {
        let (flag, value) = word.split_at(word.find(['<', '[']).unwrap_or(word.len()));
        flag.to_owned() + &value.replace(|c| !"<>[]".contains(c), "") + if value.contains("...") { "..." } else { "" }
    };
    text.split_whitespace().filter(|word| *word != "[OPTIONS]").map(without_name).collect()
}

/// Whether a help page has what a line of `commands.txt` says after the command's name.
fn offers(help: &str, wanted: &str, notes: &[&str]) -> bool {
    if wanted.starts_with("Usage:") {
        let usage = shape(help.lines().find(|line| line.starts_with("Usage:")).unwrap_or_default());
        let added = usage.strip_prefix(&shape(wanted)[..]);
        return added.is_some_and(|added| added.iter().all(|word| word.starts_with('[')));
    }
    let is_flag = |line: &&str| line.trim_start().starts_with('-') && !line.starts_with("       ");
    let is_wanted = |line: &&str| shape(line.trim_start().split("  ").next().unwrap()).ends_with(&shape(wanted));
    let mut lines = help.lines().skip_while(|line| !(is_flag(line) && is_wanted(line)));
    let Some(first) = lines.next() else { return false };
    let entry = first.to_owned() + &lines.take_while(|line| !is_flag(line)).collect::<String>();
    notes.iter().all(|note| {
        let (label, values) = note.split_once(": ").unwrap();
        let current = entry.split(&format!("[{label}: ")).nth(1).and_then(|rest| rest.split([']', '=']).next());
        current.is_some_and(|current| values.split(", ").all(|value| current.split(", ").any(|it| it == value)))
    })
}

#[tokio::test]
async fn every_command_and_flag_remains_with_its_default() {
    let (mut pages, mut missing) = (BTreeMap::new(), Vec::new());
    for release in RELEASES {
        for line in release.text("commands.txt").lines() {
            let [command, wanted, notes @ ..] = &Vec::from_iter(line.split(" | "))[..] else { panic!("{line}") };
            if !pages.contains_key(*command) {
                pages.insert(command.to_string(), davit(command.split(' ').skip(1).chain(["--help"])).await);
            }
            let notes = Vec::from_iter(notes.iter().copied().filter(|note| (*wanted, *note) != DROPPED_DEFAULT));
            missing.extend((!offers(&pages[*command], wanted, &notes)).then(|| line.to_owned()));
        }
    }
    assert!(missing.is_empty(), "these are gone or have changed: {missing:#?}");
}

/// Adds the lines that `fields.txt` would have for this schema.
fn describe_schema(path: &str, schema: &Value, lines: &mut BTreeSet<String>) {
    lines.insert(format!("{path} {}", schema["type"].as_str().unwrap_or("any")));
    let required = schema["required"].as_array().into_iter().flatten();
    lines.extend(required.map(|name| format!("{path}.{} required", name.as_str().unwrap())));
    for (name, child) in schema["properties"].as_object().into_iter().flatten() {
        describe_schema(&format!("{path}.{name}"), child, lines);
    }
    for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".*")] {
        if schema[keyword].is_object() {
            describe_schema(&format!("{path}{suffix}"), &schema[keyword], lines);
        }
    }
}

fn describe_definition(spec: &Value, lines: &mut BTreeSet<String>) {
    let [kind, scope, group] = [&spec["names"]["kind"], &spec["scope"], &spec["group"]].map(|it| it.as_str().unwrap());
    for name in spec["names"]["shortNames"].as_array().into_iter().flatten().chain([&spec["names"]["plural"]]) {
        lines.insert(format!("{kind} {scope} {}.{group}", name.as_str().unwrap()));
    }
    for version in spec["versions"].as_array().unwrap().iter().filter(|version| version["served"] == true) {
        let root = format!("{kind}/{}", version["name"].as_str().unwrap());
        lines.extend(version["subresources"].as_object().into_iter().flatten().map(|(it, _)| format!("{root} /{it}")));
        describe_schema(&root, &version["schema"]["openAPIV3Schema"], lines);
    }
}

#[test]
fn every_field_of_the_definitions_keeps_its_type_and_none_becomes_required() {
    let mut current = BTreeSet::new();
    for definition in [davit_crds(), metal_crds(), openshift_crds()].concat() {
        describe_definition(&definition["spec"], &mut current);
    }
    for release in RELEASES {
        let kept = BTreeSet::from_iter(release.text("fields.txt").lines().map(String::from));
        let missing = Vec::from_iter(kept.difference(&current).filter(|line| !line.ends_with(" required")));
        assert!(missing.is_empty(), "these fields of {release:?} are gone or have another type: {missing:#?}");

        // A field may be required inside an object that is new itself.
        let binds_old_objects = |line: &&String| {
            let parent = line.strip_suffix(" required").and_then(|path| path.rsplit_once('.'));
            parent.is_some_and(|(parent, _)| kept.contains(&format!("{parent} object")))
        };
        let required = Vec::from_iter(current.difference(&kept).filter(binds_old_objects));
        assert!(required.is_empty(), "{release:?} did not require these: {required:#?}");
    }
}

/// Adds the path of each released value that the current values lack, or have with another type.
fn find_lost_values(path: &str, released: &Value, current: &Value, lost: &mut Vec<String>) {
    if std::mem::discriminant(released) != std::mem::discriminant(current) {
        return lost.push(path.into());
    }
    for (name, value) in released.as_object().into_iter().flatten() {
        find_lost_values(&format!("{path}.{name}"), value, &current[name], lost);
    }
}

#[tokio::test]
async fn every_chart_value_remains_and_the_released_values_render() {
    let current = std::fs::read_to_string(format!("{}/values.yaml", chart::CHART)).unwrap();
    for release in RELEASES {
        let [released, current] =
            [&release.text("values.yaml"), &current].map(|it| serde_saphyr::from_str(it).unwrap());
        let mut lost = Vec::new();
        find_lost_values("", &released, &current, &mut lost);
        assert!(lost.is_empty(), "these values of {release:?} are gone or have another type: {lost:?}");
        chart::render(&[&format!("--values={}", release.path("values.yaml").display())]).await.unwrap();
    }
}

/// Whether a page of metrics has a series with the name, the type and the labels in a line of `metrics.txt`.
fn has_series(page: &str, line: &str) -> bool {
    let [name, r#type, labels @ ..] = &Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
    let mut families =
        page.split("# TYPE ").filter(|family| family.lines().next().unwrap_or_default().ends_with(r#type));
    let is_wanted = |series: &str| {
        let has_label = |label| ['{', ','].iter().any(|before| series.contains(&format!("{before}{label}=\"")));
        series.split(['{', ' ']).next() == Some(name) && labels.iter().all(has_label)
    };
    families.any(|family| family.lines().skip(1).any(is_wanted))
}

#[tokio::test]
async fn every_route_answers_and_every_metric_keeps_its_type_and_labels() {
    let stage = Stage::new(DAVIT).await;
    let [health, metrics] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    let (relay, _service) = serve(Router::new().route("/", put(async || ()))).await;
    copy_plugin(&stage.plugin_dir(), "frozen", &RELEASES[0].component("frozen"));
    let _operator = stage.operator(&[
        "--leader-elect",
        "--metrics-secure=false",
        &format!("--metrics-bind-address={metrics}"),
        &format!("--health-probe-bind-address={health}"),
        &format!("--set=frozen.relay={}", relay.rsplit(':').next().unwrap()),
        // The plugin `frozen` expects its order to be the only ConfigMap in the namespace `default`.
        "--manager-namespace=kube-public",
    ]);
    let _boot_controller = stage.boot_controller();
    // Some series exist only once a machine is known, an operand has a version, and a Policy holds something.
    let (bmc, _) = stage.available(BmcConfig::default()).await;
    stage.apply(frozen_order("everything", &bmc.url(), &format!("http://{relay}/"))).await;
    let scrape = async || Ok::<_, String>(request("GET", &format!("http://{metrics}/metrics"), "").await?.1);
    eventually(async || scrape().await?.find("\ndavit_operand_version{").ok_or("no operand has a version".into()))
        .await;
    stage.reach_reason(&stage.apply(denying_redfish("true")).await, "Valid").await;
    stage.apply(claim("claim", json!({}))).await;

    let origins = BTreeMap::from([
        ("health", format!("http://{health}")),
        ("metrics", format!("http://{metrics}")),
        ("registry", format!("http://{}", stage.registry)),
        ("webhook", format!("https://127.0.0.1:{}", stage.webhook_port())),
    ]);
    // The webhooks' certificate names the chart's Service, and not loopback.
    let client = http_client().tls_danger_accept_invalid_certs(true).build().unwrap();
    for release in RELEASES {
        for line in release.text("routes.jsonl").lines() {
            let route: Value = serde_json::from_str(line).unwrap();
            let [listener, method, path] = ["listener", "method", "path"].map(|it| route[it].as_str().unwrap());
            let body = if route["body"].is_null() { String::new() } else { route["body"].to_string() };
            eventually(async || {
                let request = client.request(method.parse().unwrap(), format!("{}{path}", origins[listener]));
                let status = request.body(body.clone()).send().await.map_err(|error| error.to_string())?.status();
                (route["status"] == status.as_u16()).then_some(()).ok_or(format!("{line} is answered with {status}"))
            })
            .await;
        }
        let kept = release.text("metrics.txt");
        eventually(async || {
            let page = scrape().await?;
            let missing = Vec::from_iter(kept.lines().filter(|line| !has_series(&page, line)));
            missing.is_empty().then_some(()).ok_or(format!("these metrics of {release:?} are gone: {missing:#?}"))
        })
        .await;
    }
}
