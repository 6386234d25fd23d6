//! Tests that a Policy's mistakes are found, by the operator and by `davit policy check`, and that the examples hold.

use std::fs;

use davit_dev::Scratch;
use davit_tests::{Stage, commands_to, fixtures, objects::*, policies::*, run};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{
    DAVIT,
    grants::{Attempts, RESET, to_bmc},
};

const MEANT: &str = "did you mean {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server}?";

fn on_objects(api_version: &str, kind: &str) -> Value {
    json!({"objects": {"apiVersion": api_version, "kind": kind}, "deny": {}})
}

fn on_redfish(when: &str) -> Value {
    json!({"redfish": {}, "when": when, "deny": {}})
}

/// Rules that never refuse what they were written for, each with a part of the advice.
fn ineffective() -> Vec<(Value, &'static str)> {
    vec![
        (on_objects(&SERVER.api_version, "server"), MEANT),
        (on_objects("v1alpha1", "Server"), MEANT),
        (on_objects("metal.ironcore.de/v1alpha1", "Server"), MEANT),
        (on_redfish("effect.path.endsWith('ComputerSystem.Reset')"), "did you mean 'computersystem.reset'?"),
        (json!({"redfish": {"path": "/redfish/v1/Systems/*/Actions/*Reset"}, "deny": {}}), "a whole segment"),
    ]
}

/// Rules that fail whenever they run.
fn failing() -> Vec<(Value, &'static str)> {
    let limit = json!({"objects": SERVER, "limit": {"max": 1, "counts": "has(object.spec)"}});
    vec![
        (on_redfish("effect.path.endswith('a')"), "there is no function endswith; did you mean endsWith?"),
        (on_redfish("now.getHours('Europe/Berln') == 1"), "unknown time zone Europe/Berln"),
        (limit, "there is no variable object here, only member"),
    ]
}

async fn all_are_reported(stage: &Stage, rules: Vec<(Value, &str)>) {
    for (number, (rule, advice)) in rules.into_iter().enumerate() {
        let policy = guard(rule).with(json!({"metadata": {"name": format!("p{number}")}, "spec": {"mode": "Audit"}}));
        let policy = stage.until(&stage.apply(policy).await, "a status", |it| it["status"].is_object()).await;
        assert!(why(&policy).contains(advice) && condition(&policy, "Ready")["status"] == "False", "{}", why(&policy));
    }
}

#[tokio::test]
async fn h18_a_rule_that_can_never_match_is_reported_with_its_likely_correction() {
    let stage = Stage::new(DAVIT).await;
    let _operator = stage.operator(&["--plugins=none"]);
    all_are_reported(&stage, ineffective()).await;
    stage.reach_reason(&stage.apply(guard(on_objects("metal.ironcore.dev/v9", "Server"))).await, "Valid: ").await;
}

#[tokio::test]
async fn h19_a_rule_that_fails_says_so_in_the_status_in_plain_words_and_a_mistake_changes_no_verdict() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let (stage, bmc) = (&attempts.stage, attempts.bmc().await);
    all_are_reported(stage, failing()).await;
    let audited = denying_redfish("effect.body.Colour == 'red'").with(json!({"spec": {"mode": "Audit"}}));
    let policy = stage.apply(audited).await;
    stage.reach_reason(&policy, "Valid: ").await;
    let post =
        |reset: &str| to_bmc("post", &bmc.url(), RESET).with(json!({"body": json!({"ResetType": reset}).to_string()}));
    attempts.all_end_in([(post("Nmi"), "ok 20")]).await;
    stage.reach_reason(&policy, "No such key: Colour").await;

    let when = "effect.path == 'Never' || effect.body.ResetType.lowerAscii().split('o')[0] == 'f'";
    stage.apply(denying_redfish(when).with(json!({"spec": {"mode": "Enforce"}}))).await;
    stage.reach_reason(&policy, "IneffectiveRule: ").await;
    attempts.all_end_in([(post("ForceOff"), "it denies this"), (post("Nmi"), "ok 20")]).await;
}

#[tokio::test]
async fn h20_the_example_in_the_manual_lets_no_power_cut_reach_a_database() {
    let manual = include_str!("../../docs/policies.md").split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let policy: Value = serde_saphyr::from_str(manual).unwrap();
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let (stage, bmc) = (&attempts.stage, attempts.bmc().await);
    stage.reach_reason(&stage.apply(policy.clone()).await, "Valid: ").await;
    let database = stage.apply(ignored_server("db").with(json!({"metadata": {"labels": {"tier": "db"}}}))).await;
    let web = stage.apply(ignored_server("web")).await;
    let reset = |subject, r#type: Value| {
        let body = json!({}).with(json!({"ResetType": r#type})).to_string();
        to_bmc("post", &bmc.url(), RESET).with(json!({"body": body, "options": {"subjects": [subject]}}))
    };
    let cuts = ["PowerCycle", "ForceOff", "ForceRestart", "FullPowerCycle", "Nmi", "PushPowerButton", "Unheard"];
    let cuts = cuts.map(Value::from).into_iter().chain([Value::Null]);
    attempts.all_end_in(cuts.map(|r#type| (reset(&database, r#type), "databases are shut down gracefully"))).await;
    let allowed = [(&database, "GracefulRestart"), (&web, "ForceOff"), (&database, "On")];
    attempts.all_end_in(allowed.map(|(subject, r#type)| (reset(subject, r#type.into()), "ok 20"))).await;
    assert_eq!((commands_to(&bmc).len(), policy), (3, example("no-power-cut")));
}

async fn check(text: &str) -> Result<String, String> {
    let folder = Scratch::new().unwrap();
    fs::write(folder.path().join("policy.yaml"), text).unwrap();
    run(Command::new(DAVIT).args(["policy", "check", "policy.yaml"]).current_dir(folder.path())).await
}

#[tokio::test]
async fn the_command_finds_the_same_mistakes_and_those_that_the_api_server_would() {
    let refused_by_the_schema = [
        (json!({"redfish": {}, "whenn": "true", "deny": {}}), "spec.rules.0.whenn is not a field"),
        (json!({"redfish": {}}), "exactly one of deny, limit and rate"),
        (json!({"redfish": {"does": ["poweroff"]}, "deny": {}}), "expected one of `power-on`, `power-off`"),
        (json!({"name": "Rule", "http": {}, "deny": {}}), "small letters"),
        (json!({"http": {}, "rate": {"max": 0, "window": "1m"}}), "from 1 to 1,000"),
    ];
    let stage = Stage::new(DAVIT).await;
    for (rule, _) in &refused_by_the_schema {
        stage.try_apply(&guard(rule.clone())).await.unwrap_err();
    }
    for (rule, advice) in [ineffective(), failing(), refused_by_the_schema.into()].concat() {
        let printed = check(&guard(rule).to_string()).await.unwrap_err();
        assert!(printed.starts_with("FAILED  policy.yaml: Policy guard") && printed.contains(advice), "{printed}");
    }
    let misnamed = guard(json!({"redfish": {}, "deny": {}})).with(json!({"kind": "Ploicy"}));
    assert!(check(&misnamed.to_string()).await.unwrap_err().contains("and kind Policy"));
    assert!(check("a: b\nkind:\u{a0}Policy\nc: d").await.unwrap_err().contains("line 2 has a no-break space"));
    assert!(check("kind: ConfigMap").await.unwrap_err().contains("the files have no Policy"));
    let printed = check(&guard(on_objects("apps/v1", "Deployment")).to_string()).await.unwrap();
    assert!(printed.contains("only a cluster can tell whether Deployment (apps/v1) exists"), "{printed}");
}

#[tokio::test]
async fn the_examples_pass_the_command_however_they_are_saved() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../assets/policies")).unwrap();
    let texts: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let together = format!("---\n{}---\n", texts.join("---\n"));
    let items: Vec<Value> = serde_saphyr::from_multiple(&together).unwrap();
    let listed = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    for saved in [format!("\u{feff}{}", together.replace('\n', "\r\n")), listed, together] {
        let printed = check(&saved).await.unwrap();
        assert_eq!(printed.lines().filter(|line| line.starts_with("ok ")).count(), texts.len(), "{printed}");
    }
}
