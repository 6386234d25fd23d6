//! The DNS record template, events and metrics, the metadata service and `/bootstate`.

use davit_dev::free_port;
use davit_sim::{BmcConfig, PowerState, Scheme, Vendor};
use davit_tests::{eventually, firmware::made_by};

use super::*;

const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: dns-{{ .Name }}
  labels:
    {{- range $key, $value := .Labels }}
    {{ $key }}: {{ $value }}
    {{- end }}
data:
  host: {{ .Hostname }}
  ip: {{ .IP }}
";

fn free_address() -> String {
    format!("127.0.0.1:{}", free_port().unwrap())
}

#[tokio::test]
async fn r12_a_template_gives_an_owned_object_that_follows_its_bmc() {
    let stage = on_release("v0.7.0").await;
    let start = |template: &str| stage.operator(&["--dns-record-template-path", &stage.file("template", template)]);
    let (operator, simulated) = (start("{{ range }"), stage.simulate(BmcConfig::default(), Scheme::Http).await);
    let addresses = stage.apply(endpoint("bmc", "02:00:00:00:00:01")).await;
    let (labels, spec) = (
        json!({"rack": "07", "row": "a"}),
        json!({"access": null, "endpointRef": {"name": "bmc"}, "hostname": "bmc.example"}),
    );
    let bmc = stage
        .apply(bmc("bmc", simulated.address().port()).with(json!({"metadata": {"labels": labels}, "spec": spec})))
        .await;
    stage.until(&bmc, "a complaint", |bmc| condition(bmc, "DNSRecordApplied")["reason"] == "InvalidTemplate").await;
    stage.reach_count(&SERVER, 1, |_| true).await;
    drop(operator);

    let (operator, record) = (start(TEMPLATE), local(&CONFIG_MAP, "dns-bmc"));
    let made = stage
        .reach(&record, json!({"metadata": {"labels": labels}, "data": {"host": "bmc.example", "ip": "127.0.0.1"}}))
        .await;
    assert!(is_owned_by(&made, &stage.get(&bmc).await));
    let _moved = davit_tests::relay::Relay::at(([127, 0, 0, 2], simulated.address().port()).into(), &simulated).await;
    stage.patch(&addresses, json!({"spec": {"ip": "127.0.0.2"}})).await;
    stage.reach(&record, json!({"data": {"ip": "127.0.0.2"}})).await;
    drop(operator);

    let _operator = start(&TEMPLATE.replace("dns-", "renamed-"));
    stage.reach(&record, Value::Null).await;
    assert!(!stage.get(&local(&CONFIG_MAP, "renamed-bmc")).await.is_null());
}

#[tokio::test]
async fn r13_events_wake_a_server_on_any_replica_and_become_metrics() {
    let (stage, events, metrics) = (on_release("v0.7.0").await, free_address(), free_address());
    let url = format!("--event-url=http://{events}");
    let start = |events: &str, metrics: &str| {
        stage.operator(&[
            &url,
            "--event-bind-address",
            events,
            "--metrics-bind-address",
            metrics,
            "--metrics-secure=false",
            "--server-resync-interval=1h",
            "--leader-elect",
            "--registry-bind-address",
            if metrics == "0" { "127.0.0.1:0" } else { &stage.registry },
        ])
    };
    let (mut operator, _boot) = (start(&events, &metrics), stage.boot_controller());
    let mut machines = Vec::new();
    for (index, vendor) in [(0, Vendor::Dell), (1, Vendor::Hpe)] {
        machines.push(stage.add_machine(&format!("m{index}"), BmcConfig { index, ..made_by(vendor) }).await);
    }
    let links = ["eventsSubscriptionLink", "metricsReportSubscriptionLink"];
    stage.reach_count(&BMC, 2, |bmc| links.iter().all(|link| bmc["status"][link].is_string())).await;
    let server = SERVER.named("m0-system-0");
    stage.patch(&server, annotation(OPERATION, "park")).await;
    stage.reach(&server, state("Parked", "Off")).await;

    // The next poll is an hour away, so only the event can bring the change.
    machines[0].with(|service| service.set_power(0, PowerState::On));
    stage.reach(&server, state("Parked", "On")).await;
    machines[0].with(|service| service.raise_alert("Fan.1.0.Failed", "Critical", "/redfish/v1/Chassis/1/Fans/3"));
    (40..)
        .zip(&machines)
        .for_each(|(value, machine)| machine.with(|service| service.report_metrics(&[("CpuTemp", value)])));
    let reading = |bmc: &str, value: u8| {
        format!(
            r#"redfish_monitor_reading{{hostname="{bmc}",metric_id="CpuTemp",type="Temperature",unit="seconds",origin_context=""}} {value}.0"#
        )
    };
    let series = [
        &reading("m0", 40),
        &reading("m1", 41),
        r#"redfish_event_alert_total{hostname="m0",severity="Critical",message_id="Fan.1.0.Failed",component="3"} 1.0"#,
        r#"metal_server_state{server="m0-system-0",state="Parked"} 1.0"#,
        r#"metal_server_state{server="m0-system-0",state="Available"} 0.0"#,
        r#"metal_server_power_state{server="m0-system-0",power_state="On"} 1.0"#,
        r#"metal_server_condition_status{server="m1-system-0",condition_type="Ready",status="True"} 1.0"#,
        r#"metal_server_reconciliation_total{result="success"} "#,
    ];
    eventually(async || {
        let (_, page) = request("GET", &format!("http://{metrics}/metrics"), &[], String::new()).await?;
        series
            .iter()
            .find(|series| !page.contains(**series))
            .map_or(Ok(()), |missing| Err(format!("no {missing} in {page}")))
    })
    .await;
    for (method, path, body, status) in
        [("POST", "alerts/nobody", "{}", 404), ("POST", "alerts/m0", "{", 400), ("GET", "metricsreport/m0", "", 405)]
    {
        assert_eq!(
            request(method, &format!("http://{events}/serverevents/{path}"), &[], body.into()).await.unwrap().0,
            status
        );
    }

    // A new leader adds no subscription, and hears of the events that reach a standby.
    operator.process.terminate().await.unwrap();
    let leader = stage.operator(&[
        &url,
        "--event-bind-address=127.0.0.1:0",
        "--server-resync-interval=1h",
        "--leader-elect",
        "--zap-log-level=debug",
    ]);
    for (kind, plugin) in [(BMC, "bmc-events"), (SERVER, "server")] {
        reconciles_all(&stage, &leader, &kind, plugin).await;
    }
    let standby = start(&events, "0");
    standby.runs("bmc-events", 1).await;
    machines[0].with(|service| service.set_power(0, PowerState::Off));
    stage.reach(&server, state("Parked", "Off")).await;
    assert!(machines.iter().all(|machine| machine.with(|service| service.subscriptions().len()) == 2));
    stage.delete(&BMC.named("m1")).await;
    assert_eq!(machines[1].with(|service| service.subscriptions()), [Value::Null; 0]);
}

#[test]
fn a_dropped_or_outdated_subscription_is_replaced_and_alerts_need_no_metric_reports() {
    let lab = Lab::default();
    lab.plug_in(BmcConfig::default());
    lab.service(|service| service.set_metric_reports(false));
    let destinations =
        || Vec::from_iter(lab.service(|service| service.subscriptions()).iter().map(|it| it["Destination"].clone()));
    for url in ["http://old.example", "http://new.example/"] {
        lab.start_also("bmc-events", &[("event-url", url)]);
        lab.settle();
    }
    let expected = ["http://new.example/serverevents/alerts/bmc"];
    assert_eq!(destinations(), expected);
    lab.service(|service| service.drop_subscriptions());
    lab.pass_seconds(1900);
    assert_eq!(destinations(), expected);
}

#[tokio::test]
async fn r15_a_machine_gets_its_own_data_and_reports_its_boot() {
    let (stage, address) = (on_release("v0.7.0").await, free_address());
    let plugins = "--plugins=bmc,server,boot-configuration,server-claim,metaldata";
    let flags =
        [plugins, "--metaldata-bind-address", &address, "--static-metadata=region=eu", "--static-metadata=zone=a=1"];
    let (_operator, _boot) = (stage.operator(&flags), stage.boot_controller());
    let (_machine, server) = stage.available(BmcConfig::default()).await;
    let claim = stage.apply(claim("claim", json!({"userDataRef": {"name": "data"}}))).await;
    let uuid = stage.reach(&server, state("Reserved", "On")).await["spec"]["systemUUID"].take();
    let flavor = ("Metadata-Flavor", "IronCore Metal");
    let get = async |path: &str, headers: &[(&str, &str)]| {
        request("GET", &format!("http://{address}/v1/{path}"), headers, String::new()).await
    };
    let answers = async |path: &str, status: u16| {
        eventually(async || {
            get(path, &[flavor])
                .await
                .and_then(|it| if it.0 == status { Ok(it.1) } else { Err(format!("{path}: {it:?}")) })
        })
        .await
    };
    assert_eq!(get("", &[]).await.unwrap().0, 403);
    assert_eq!(get("", &[flavor, ("davit-peer-address", "10.0.0.1")]).await.unwrap().0, 404);

    let on_loopback =
        json!({"networkInterfaces": [{"name": "eth0", "macAddress": "02:00:00:00:00:01", "ips": ["127.0.0.1"]}]});
    stage.patch(&server, json!({"metadata": {"labels": {"metadata.metal.ironcore.dev/region": "us"}}})).await;
    stage.set_status(&server, on_loopback.clone()).await;
    assert_eq!(answers("zone", 200).await, "a=1");
    answers("user-data", 404).await;
    let secret = |r#type: &str| {
        object(&local(&SECRET, "data"), Value::Null)
            .with(json!({"spec": null, "type": r#type, "stringData": {"token": "t0k"}}))
    };
    let wrong = stage.apply(secret("Opaque")).await;
    assert!(!answers("", 500).await.contains("t0k"));
    stage.delete(&wrong).await;
    stage.apply(secret("metal.ironcore.dev/user-data")).await;
    assert_eq!(answers("user-data/token", 200).await, "t0k");
    let all = json!({"region": "us", "zone": "a=1", "server-name": server.name, "user-data": {"token": "t0k"}});
    assert_eq!(answers("", 200).await.parse::<Value>().unwrap(), all);

    let twin = stage.try_create(&ignored_server("twin").with(json!({"spec": {"systemUUID": "twin"}}))).await.unwrap();
    stage.set_status(&target_of(&twin), on_loopback).await;
    answers("user-data/token", 404).await;

    let url = format!("http://{}/bootstate", stage.registry);
    for (uuid, status) in [(json!("unknown"), 404), (uuid, 200)] {
        assert_eq!(
            request("POST", &url, &[], json!({"systemUUID": uuid, "booted": true}).to_string()).await.unwrap().0,
            status
        );
    }
    assert_has(
        condition(&stage.get(&local(&BOOT, &claim.name)).await, "BootStateReceived"),
        json!({"status": "True", "observedGeneration": 1}),
    );
}
