//! Tests of `davit import` and `davit servers`.

use std::time::Instant;

use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, eventually, objects::*};
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::DAVIT;

async fn import(stage: &Stage, rows: &str) -> Result<String, String> {
    let file = stage.file("rack.csv", format!("Rack 1\r\nName;BMC IP;Port;Scheme;User;Password;Rack\r\n{rows}"));
    stage.davit(&["import", &file, "--apply"]).await
}

#[tokio::test]
async fn o01_o02_a_sheet_becomes_servers_whose_health_and_size_can_be_asked_for() {
    let stage = Stage::new(DAVIT).await;
    let _boot = stage.boot_controller();
    let _operator = stage.operator(&[]);
    let mut rows = String::new();
    let mut simulated = Vec::new();
    for index in 0..2 {
        let bmc = stage.simulate(BmcConfig { index, ..BmcConfig::default() }, Scheme::Http).await;
        rows += &format!("node-{index};127.0.0.1;{};http;foo;bar;r1\r\n", bmc.url().rsplit(':').next().unwrap());
        simulated.push(bmc);
    }
    simulated[0].with(|service| service.set_health("/redfish/v1/Systems/1/Storage/1/Drives/1", "Critical"));
    assert!(import(&stage, &rows).await.unwrap().starts_with("BMCs added: 2."));
    stage
        .reach_reason(
            &SERVER.named("node-0-system-0"),
            "Available: the machine is off, and only a claim that tolerates",
        )
        .await;
    let claim = stage.apply(claim("claim", json!({"serverSelector": {"matchLabels": {"rack": "r1"}}}))).await;
    assert_eq!(stage.reach_reason(&claim, "Bound: ").await["spec"]["serverRef"]["name"], "node-1-system-0");
    let listed = stage.davit(&["servers", "--health", "critical", "-o", "json"]).await.unwrap();
    let expected = json!([{"name": "node-0-system-0", "cores": 32, "memoryGiB": 128, "disks": 2, "gpus": 0}]);
    assert_has(&serde_json::from_str(&listed).unwrap(), expected);

    let selected = async |query: ListParams| {
        let found = stage.of(&SERVER, None).list(&query).await.unwrap();
        Vec::from_iter(found.into_iter().filter_map(|server| server.metadata.name))
    };
    let large = ListParams::default().labels("davit.dev/memory-gib>127,davit.dev/architecture=amd64");
    assert_eq!(selected(large.clone()).await, ["node-0-system-0", "node-1-system-0"]);
    assert_eq!(selected(large.fields("status.state=Reserved")).await, ["node-1-system-0"]);
}

#[tokio::test]
async fn an_idle_healthy_machine_costs_at_most_eleven_requests_in_ten_intervals() {
    let stage = Stage::new(DAVIT).await;
    let _boot = stage.boot_controller();
    let _operator = stage.operator(&["--server-resync-interval=100ms"]);
    let (bmc, server) = stage.available(BmcConfig { request_log: 10_000, ..BmcConfig::default() }).await;
    stage.until(&server, "a health", |it| it["status"]["conditions"].to_string().contains("reports no fault")).await;
    let after = async |count: usize| {
        let sent = || bmc.with(|service| service.requests().len());
        let goal = sent() + count;
        eventually(async || Some(sent()).filter(|sent| *sent >= goal).ok_or("too few requests".into())).await
    };
    let (before, started) = (after(20).await, Instant::now());
    let (requests, intervals) = (after(120).await - before, started.elapsed().as_millis() as usize / 100 + 1);
    assert!(requests * 10 <= intervals * 11 + 10, "{requests} requests in {intervals} intervals");
}

#[tokio::test]
async fn an_import_can_be_repeated_and_writes_nothing_if_one_row_would_do_harm() {
    let stage = Stage::new(DAVIT).await;
    let row = |name: &str, port: u16| format!("{name};127.0.0.1;{port};;root;hunter2;r1\r\n");
    let everything = async || [stage.list(&BMC).await, stage.list(&BMC_SECRET).await].concat();
    import(&stage, &row("a", 1)).await.unwrap();
    let first = everything().await;
    assert!(import(&stage, &row("a", 1)).await.unwrap().starts_with("BMCs added: 0."));
    assert_eq!(everything().await, first);

    stage.patch(&BMC_SECRET.named("a-login"), json!({"data": {"password": "bmV3"}})).await;
    let rotated = everything().await;
    for (second, cause) in [
        (row("a", 3), "row 4: the BMC a has another spec.protocol.port"),
        (row("c", 1), "row 4: the BMC a already has this address"),
        (row("a", 1), "row 4: its BMCSecret a-login"),
    ] {
        let message = import(&stage, &(row("b", 2) + &second)).await.unwrap_err();
        assert!(message.contains(cause) && !message.contains("hunter2") && !message.contains("aHVudGVy"), "{message}");
        assert_eq!(everything().await, rotated);
    }

    let sheet = stage.file("old.csv", "name,ip,port,user,password,rack\na,127.0.0.1,1,root,hunter2,r1\n");
    stage.davit(&["import", &sheet, "--apply", "--overwrite"]).await.unwrap();
    assert_eq!(stage.get(&BMC_SECRET.named("a-login")).await["data"], first[1]["data"]);

    let later_login = json!({"spec": {"bmcSecretRef": {"name": "rotated"}}});
    stage.patch(&BMC.named("a"), later_login.clone()).await;
    assert!(import(&stage, &(row("b", 2) + &row("a", 1))).await.unwrap().contains("that they keep: 1."));
    assert_has(&stage.get(&BMC.named("a")).await, later_login);
}

#[tokio::test]
async fn o02_servers_are_found_by_their_hardware_and_no_exported_cell_is_a_formula() {
    let stage = Stage::new(DAVIT).await;
    let machines =
        [("n-9", "1Ti", "2.9", "=cmd();@x"), ("n-10", "128Gi", "2.10", "R750"), ("n-2", "64Gi", "1.0", "R750")];
    for (name, memory, bios, model) in machines {
        let server = stage.apply(object(&SERVER.named(name), json!({"systemUUID": name}))).await;
        stage.set_status(&server, json!({"totalSystemMemory": memory, "biosVersion": bios, "model": model})).await;
    }
    let names = async |flags: &[&str]| {
        let printed = stage.davit(&[&["servers", "-o", "json"], flags].concat()).await.unwrap();
        let listed: Vec<Value> = serde_json::from_str(&printed).unwrap();
        listed.iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(&[]).await, "n-2 n-9 n-10");
    assert_eq!(names(&["--min-memory", "128", "--sort", "memory", "--reverse"]).await, "n-9 n-10");
    assert_eq!(names(&["--bios-below", "2.10"]).await, "n-2 n-9");
    assert_eq!(names(&["--bios-below", "2.10", "--model", "r75"]).await, "n-2");
    assert_eq!(names(&["-l", "rack=none"]).await, "");
    let sheet = stage.davit(&["servers", "--min-memory", "1024", "-o", "csv"]).await.unwrap();
    assert_eq!(sheet.lines().nth(1), Some("n-9,,,,,'=cmd();'@x,,2.9,0,1024,0,0,,"));
    assert!(stage.davit(&["servers"]).await.unwrap().starts_with("NAME  STATE"));
}
