//! Tests of informers and version reporting, and of plugins that are built on them.

use std::time::Duration;

use davit_contract::dns::{Answer, Data, Record, types};
use davit_testkit::Rig;
use davit_tests::{dns, fixtures, objects::*, volumes::*};
use serde_json::{Value, json};

fn rig_with(component: &[u8], settings: &[(&str, &str)]) -> Rig {
    let rig = Rig::default();
    rig.start(component, settings).unwrap();
    rig
}

fn lines(rig: &Rig, start: &str) -> Vec<String> {
    rig.settle();
    rig.log().into_iter().filter(|line| line.starts_with(start)).collect()
}

#[test]
fn events_come_in_order_starting_with_what_exists_and_an_idle_cluster_makes_none() {
    let rig = Rig::default();
    let early = rig.create(volume("v", json!({"round": "1"})));
    rig.start(fixtures::built("witness"), &[]).unwrap();
    rig.patch(&early, json!({"metadata": {"labels": {"round": "2"}}}));
    rig.delete(&early);
    rig.run_for(Duration::from_secs(86_400));
    // The cache already reflects the deletion when each of the three events is delivered.
    assert_eq!(
        lines(&rig, "first"),
        ["add 1", "update 1 to 2", "delete 2 stale=false"].map(|event| format!("first v {event} listed=false"))
    );
}

#[test]
fn an_informer_that_fails_holds_up_neither_the_other_nor_its_other_objects() {
    let rig = rig_with(fixtures::built("witness"), &[]);
    rig.create(volume("bad", json!({"fail": "yes"})));
    rig.create(volume("good", json!({})));
    rig.run_for(Duration::from_secs(1));
    assert_eq!((lines(&rig, "first").len(), lines(&rig, "second").len()), (1, 2));
    assert!(lines(&rig, "PersistentVolume bad: it was told to fail").len() > 2);
}

#[test]
fn a_follower_of_versions_wakes_after_the_last_set_and_for_an_equal_one() {
    let rig = rig_with(fixtures::built("witness"), &[("operator-image-version", "7")]);
    let mut expected = vec!["versions []"];
    assert_eq!(lines(&rig, "versions"), expected);
    for (number, (order, seen)) in [
        (json!({"set-up-to": "100"}), Some(r#"versions ["operand=100"]"#)),
        (json!({"set-up-to": "100"}), Some(r#"versions ["operand=100"]"#)),
        (json!({"unset": "absent"}), None),
        (json!({"set-own": "", "unset": "operand"}), Some(r#"versions ["operator=7"]"#)),
    ]
    .into_iter()
    .enumerate()
    {
        rig.create(volume(&format!("order-{number}"), order));
        expected.extend(seen);
        assert_eq!(lines(&rig, "versions"), expected);
    }
}

#[test]
fn the_greatest_of_several_versions_of_an_image_counts() {
    let rig = rig_with(fixtures::built("witness"), &[]);
    rig.create(mapping(json!({"4.10.0": "img-a", "4.9.0": "img-a", "5.0.0": "img-ab"})));
    rig.create(volume("order", json!({"map": "img-a"})));
    assert_eq!(lines(&rig, "img-a"), [r#"img-a is "4.9.0""#]);
}

#[test]
fn the_example_follows_each_of_its_four_kinds_and_then_rests() {
    for last in 0..4 {
        let (rig, mut objects) = (rig_with(fixtures::built("volume-usage"), &[]), one_volume_in_use());
        objects.swap(last, 3);
        let created = objects.map(|object| (rig.create(object), rig.settle()).0);
        let volume = VOLUME.named("volume");
        assert_has(&rig.get(&volume), annotation(USED_BY, r#"{"nodes":["node"],"pods":["default/pod"]}"#));
        rig.take_effects();
        rig.start(fixtures::built("volume-usage"), &[]).unwrap();
        rig.run_for(Duration::from_secs(3600));
        assert_eq!(rig.take_effects(), []);

        rig.delete(&created[3]);
        rig.settle();
        let left = if last == 3 { json!(r#"{"nodes":[],"pods":["default/pod"]}"#) } else { Value::Null };
        assert_eq!(rig.get(&volume)["metadata"]["annotations"][USED_BY], left);
    }
}

#[test]
fn dns_gives_an_address_in_two_headless_services_a_pointer_for_each_and_writes_nothing() {
    let rig = rig_with(fixtures::bundled("cluster-dns"), &[]);
    for name in ["a", "b"] {
        rig.create(dns::service(name, json!({"clusterIP": "None"})));
        rig.create(dns::slice(name, name, json!([{"addresses": ["172.0.0.2"]}])));
    }
    // Restored, since a Service that is created gets its address at once.
    rig.restore(dns::service("pending", json!({}))).unwrap();
    let found = |data: &[Data]| Answer::Found {
        answers: data.iter().map(|data| Record { name: None, ttl: 30, data: data.clone() }).collect(),
        additional: Vec::new(),
    };
    let pointers = ["a", "b"].map(|name| Data::Ptr(format!("172-0-0-2.{name}.shop.svc.cluster.local.")));
    assert_eq!(rig.resolve(&dns::reverse("172.0.0.2"), types::PTR), found(&pointers));
    assert_eq!(rig.resolve("e33b015.a.shop.svc.cluster.local", types::A), found(&[Data::A([172, 0, 0, 2].into())]));
    assert!(matches!(rig.resolve("pending.shop.svc.cluster.local", types::A), Answer::NoSuchName { .. }));
    rig.run_for(Duration::from_secs(3600));
    assert_eq!(rig.take_effects(), []);
}
