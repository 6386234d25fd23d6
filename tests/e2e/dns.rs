//! Tests of cluster DNS. In a test's name, `a` and a number is the scenario that the test covers.

use std::{cell::Cell, sync::Arc};

use davit_tests::{Operator, Stage, copy_plugin, dns::*, eventually, fixtures, objects::*};
use hickory_proto::{
    op::{Edns, Message, OpCode, ResponseCode},
    rr::{DNSClass, RData, Record, rdata::A},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, UdpSocket},
    sync::Mutex,
    task::JoinSet,
};

use crate::{DAVIT, request};

const API_SERVICE: [&str; 3] = ["kubernetes.default.svc", "A", "10.96.0.1"];

async fn serve(stage: &Stage, flags: &[&str]) -> (Operator, Resolver) {
    let resolver = Resolver::on_a_free_port();
    let operator = stage.operator(&[&["--plugins=cluster-dns", &resolver.flag()], flags].concat());
    let [name, r#type, address] = API_SERVICE;
    resolver.reach(name, r#type, address).await;
    (operator, resolver)
}

async fn with_shop() -> Stage {
    let stage = Stage::bare(DAVIT).await;
    for object in shop() {
        stage.apply(object).await;
    }
    stage
}

async fn assert_names(resolver: Resolver) {
    let srv = |weight, port, target| format!("10 {weight} {port} {target}.cluster.local.");
    let names = [
        ("web.shop.svc", "A", "10.96.0.7"),
        ("web.shop.svc", "AAAA", "NODATA"),
        ("web.shop.svc", "SRV", "NODATA"),
        ("_http._tcp.web.shop.svc", "SRV", &srv(100, 80, "web.shop.svc")),
        ("_http._tcp.web.shop.svc", "A", "NODATA"),
        (&reverse("10.96.0.7"), "PTR", "web.shop.svc.cluster.local."),
        ("a.b.web.shop.svc", "A", "10.96.0.7"),
        ("web-1.web.shop.svc", "A", "10.96.0.7"),
        ("WEB.Shop.svc", "A", "10.96.0.7"),
        ("_nope._tcp.web.shop.svc", "SRV", "NXDOMAIN"),
        ("_udp.web.shop.svc", "SRV", "NXDOMAIN"),
        ("a._other.web.shop.svc", "A", "NXDOMAIN"),
        ("nope.shop.svc", "A", "NXDOMAIN"),
        ("*.shop.svc", "A", "NXDOMAIN"),
        ("web\\.shop.svc", "A", "NXDOMAIN"),
        ("shop.svc", "A", "NODATA"),
        ("shop.endpoints", "A", "NODATA"),
        ("nope.svc", "A", "NXDOMAIN"),
        ("svc", "A", "NODATA"),
        ("nope.pod", "A", "NODATA"),
        ("cluster.local.", "A", "NODATA"),
        ("_endpoints.web.shop.svc", "A", "10.1.0.5, 10.1.0.6"),
        ("web.shop.endpoints", "A", "10.1.0.5, 10.1.0.6"),
        ("10-1-0-5.web.shop.endpoints", "A", "10.1.0.5"),
        ("dd890b2e.web.shop.endpoints", "A", "10.1.0.5"),
        (
            "_http._tcp.web.shop.endpoints",
            "SRV",
            &[srv(50, 8080, "10-1-0-5.web.shop.endpoints"), srv(50, 8080, "web-1.web.shop.endpoints")].join(", "),
        ),
        (&reverse("10.1.0.5"), "PTR", "REFUSED"),
        ("db.shop.svc", "A", "10.2.0.1, 10.2.0.2"),
        (
            "_http._tcp.db.shop.svc",
            "SRV",
            &[srv(50, 8080, "db-0.db.shop.svc"), srv(50, 8080, "db-1.db.shop.svc")].join(", "),
        ),
        ("db-1.db.shop.svc", "A", "10.2.0.2"),
        ("db-2.db.shop.svc", "A", "NXDOMAIN"),
        ("x.db-1.db.shop.svc", "A", "NXDOMAIN"),
        (&reverse("10.2.0.1"), "PTR", "db-0.db.shop.svc.cluster.local."),
        (&reverse("10.2.0.3"), "PTR", "REFUSED"),
        ("empty.shop.svc", "A", "NXDOMAIN"),
        ("orphan.shop.endpoints", "A", "NXDOMAIN"),
        ("dual.shop.svc", "A", "10.96.0.8"),
        ("dual.shop.svc", "AAAA", "fd00:96::8"),
        ("_tcp.dual.shop.svc", "SRV", &[srv(50, 80, "dual.shop.svc"), srv(50, 81, "dual.shop.svc")].join(", ")),
        (&reverse("10.96.0.8"), "PTR", "dual.shop.svc.cluster.local."),
        (&reverse("fd00:96::8"), "PTR", "dual.shop.svc.cluster.local."),
        ("six.shop.svc", "A", "NODATA"),
        ("2001-db8--1.six.shop.svc", "AAAA", "2001:db8::1"),
        (&reverse("2001:db8::"), "PTR", "2001-db8--0.six.shop.svc.cluster.local."),
        ("outside.shop.svc", "A", "www.example.org."),
        ("x.outside.shop.svc", "TXT", "www.example.org."),
        ("inside.shop.svc", "A", "10.96.0.7, web.shop.svc.cluster.local."),
        ("circle.shop.svc", "A", "circle.shop.svc.cluster.local."),
        ("10-1-2-3.x.pod", "A", "10.1.2.3"),
        ("2001-db8--5.x.pod", "AAAA", "2001:db8::5"),
        ("10-1-2-300.x.pod", "A", "NXDOMAIN"),
        ("a.10-1-2-3.x.pod", "A", "NXDOMAIN"),
        ("dns-version", "TXT", "1.1.0"),
        ("openshift.default.svc", "A", "10.96.0.1"),
        ("local.dns", "A", "10.96.0.1"),
        ("www.example.org.", "A", "REFUSED"),
    ];
    for (name, r#type, expected) in names {
        assert_eq!(resolver.look_up(name, r#type).await.unwrap(), expected, "{name} {type}");
    }
}

async fn assert_headers_and_sections(resolver: Resolver) {
    let found = resolver.send(&query("_http._tcp.WEB.shop.svc", "SRV")).await.unwrap();
    assert!(found.authoritative && !found.recursion_available && found.edns.is_none());
    let names = [&found.queries[0].name, &found.answers[0].name].map(ToString::to_string);
    assert_eq!(names, ["_http._tcp.WEB.shop.svc.cluster.local."; 2]);
    assert_eq!((found.answers[0].ttl, data_of(&found.additionals)), (30, vec!["10.96.0.7".into()]));

    let apex = resolver.send(&query("cluster.local.", "SOA")).await.unwrap().answers.remove(0);
    let RData::SOA(soa) = &apex.data else { panic!("{apex}") };
    assert_eq!((apex.ttl, soa.serial % 3600), (3600, 0));
    assert_eq!(
        soa.to_string(),
        format!("ns.dns.cluster.local. hostmaster.cluster.local. {} 28800 7200 604800 30", soa.serial)
    );
    for name in ["web.shop.svc", "nope.shop.svc"] {
        let negative = resolver.send(&query(name, "AAAA")).await.unwrap();
        assert!(
            negative.authoritative
                && matches!(&negative.authorities[..], [Record { ttl: 30, data: RData::SOA(_), .. }]),
            "{negative}"
        );
    }
}

async fn assert_sizes(resolver: Resolver) {
    let with_room = |mut message: Message, bytes| {
        message.edns = Some(Edns::new().set_max_payload(bytes).clone());
        message
    };
    let many = query("many.shop.svc", "A");
    let packet = resolver.exchange(&[&many.to_vec().unwrap()]).await.unwrap();
    let cut = Message::from_vec(&packet).unwrap();
    // After 45 bytes of header and question, 29 compressed records fit.
    assert_eq!((packet.len(), cut.truncation, cut.answers.len()), (45 + 29 * 16, true, 29));
    let mut connection = resolver.connect().await;
    let roomy = resolver.send(&with_room(many.clone(), 4096)).await.unwrap();
    assert!(roomy.edns.is_some());
    for whole in [connection.send(&many).await, connection.send(&many).await, roomy] {
        assert_eq!((whole.truncation, whole.answers.len()), (false, 100));
    }

    let ports = query("_http._tcp.many.shop.svc", "SRV");
    assert_eq!(connection.send(&ports).await.additionals.len(), 100);
    let cut = resolver.send(&with_room(ports, 65_000)).await.unwrap();
    assert!(cut.truncation && cut.additionals.is_empty() && cut.edns.is_some() && cut.answers.len() > 50);
}

#[tokio::test]
async fn a01_to_a08_a10_names_follow_services_and_their_slices() {
    let stage = with_shop().await;
    let (operator, resolver) = serve(&stage, &[]).await;
    assert_names(resolver).await;
    assert_headers_and_sections(resolver).await;
    assert_sizes(resolver).await;

    // Seven SRV records fit into 512 bytes, but not together with their address records.
    let few = (1..=7).map(|host| json!({"addresses": [format!("10.5.0.{host}")]}));
    stage.apply(slice("many", "many", few.collect())).await;
    resolver.reach("10-5-0-1.many.shop.svc", "A", "10.5.0.1").await;
    let trimmed = resolver.send(&query("_http._tcp.many.shop.svc", "SRV")).await.unwrap();
    assert_eq!((trimmed.truncation, trimmed.answers.len(), trimmed.additionals.len()), (false, 7, 0));

    let shop = |kind: davit_contract::Kind, name| kind.object(Some("shop"), name);
    stage.patch(&shop(SERVICE, "db"), json!({"spec": {"publishNotReadyAddresses": true}})).await;
    resolver.reach("db.shop.svc", "A", "10.2.0.1, 10.2.0.2, 10.2.0.3").await;
    stage.patch(&shop(SERVICE, "db"), json!({"spec": {"publishNotReadyAddresses": false}})).await;
    stage.delete(&shop(SLICE, "db-a")).await;
    resolver.reach("db.shop.svc", "A", "10.2.0.2").await;
    stage
        .patch(
            &shop(SLICE, "db-b"),
            json!({"endpoints": [{"addresses": ["10.2.0.2"], "conditions": {"ready": false}}]}),
        )
        .await;
    resolver.reach("db.shop.svc", "A", "NXDOMAIN").await;
    stage
        .patch(&shop(SERVICE, "db"), annotation("service.alpha.kubernetes.io/tolerate-unready-endpoints", "true"))
        .await;
    resolver.reach("db.shop.svc", "A", "10.2.0.2").await;

    stage.delete(&shop(SERVICE, "web")).await;
    resolver.reach("web.shop.svc", "A", "NXDOMAIN").await;
    resolver.reach("web.shop.endpoints", "A", "NXDOMAIN").await;
    resolver.reach(&reverse("10.96.0.7"), "PTR", "REFUSED").await;
    assert_eq!(operator.entries(json!({"level": "ERROR"})), [Value::Null; 0]);

    let (_operator, other) = serve(&stage, &["--dns-wildcard=false"]).await;
    for name in ["a.dual.shop.svc", "a.outside.shop.svc"] {
        assert_eq!(other.look_up(name, "A").await.unwrap(), "NXDOMAIN");
    }
    drop(operator);
    let _operator = stage.operator(&["--plugins=cluster-dns", "--dns-zone=Example.", &resolver.flag()]);
    resolver.reach(&reverse("10.96.0.8"), "PTR", "dual.shop.svc.example.").await;
    assert_eq!(resolver.look_up("dual.shop.svc", "A").await.unwrap(), "REFUSED");
}

#[tokio::test]
async fn a_flood_of_misses_changes_no_answer_and_hides_no_new_service() {
    let stage = with_shop().await;
    let (_operator, resolver) = serve(&stage, &[]).await;
    for parent in ["shop.svc", "default.svc", "shop.endpoints", "new.svc", "x.pod"] {
        for number in 0..150 {
            assert_eq!(resolver.look_up(&format!("www.miss{number}.{parent}"), "A").await.unwrap(), "NXDOMAIN");
        }
    }
    assert_names(resolver).await;
    assert_headers_and_sections(resolver).await;

    stage.apply(service("miss7", json!({"clusterIP": "10.96.0.77"}))).await;
    resolver.reach("www.miss7.shop.svc", "A", "10.96.0.77").await;
    stage.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "new"}})).await;
    let moved = json!({"metadata": {"namespace": "new"}});
    stage.apply(service("miss7", json!({"clusterIP": "10.96.0.78"})).with(moved)).await;
    resolver.reach("www.miss7.new.svc", "A", "10.96.0.78").await;

    let mut listing = query("shop.svc", "A");
    listing.queries[0].query_type = davit_contract::dns::types::CHILDREN.into();
    assert_eq!(resolver.send(&listing).await.unwrap().response_code, ResponseCode::Refused);
}

/// Starts an upstream server that answers 192.0.2.1 over UDP and 192.0.2.2 over TCP, unless the name starts with
/// `silent`. Returns the names that it is asked for.
async fn stub_upstream(Resolver(address): Resolver, tasks: &mut JoinSet<()>) -> Arc<Mutex<Vec<String>>> {
    let answer = |packet: &[u8], host| {
        let mut reply = Message::from_vec(packet).unwrap().into_response();
        let name = reply.queries[0].name.clone();
        reply.answers.push(Record::from_rdata(name.clone(), 5, RData::A(A::new(192, 0, 2, host))));
        (name.to_string(), reply.to_vec().unwrap())
    };
    let (udp, tcp) = (UdpSocket::bind(address).await.unwrap(), TcpListener::bind(address).await.unwrap());
    let asked = Arc::new(Mutex::new(Vec::new()));
    let names = asked.clone();
    tasks.spawn(async move {
        let mut packet = [0; 512];
        while let Ok((length, client)) = udp.recv_from(&mut packet).await {
            let (name, reply) = answer(&packet[..length], 1);
            names.lock().await.push(name.clone());
            if !name.starts_with("silent") {
                udp.send_to(&reply, client).await.unwrap();
            }
        }
    });
    tasks.spawn(async move {
        while let Ok((mut client, _)) = tcp.accept().await {
            let mut packet = vec![0; client.read_u16().await.unwrap().into()];
            client.read_exact(&mut packet).await.unwrap();
            let (_, reply) = answer(&packet, 2);
            client.write_u16(reply.len().try_into().unwrap()).await.unwrap();
            client.write_all(&reply).await.unwrap();
        }
    });
    asked
}

#[tokio::test]
async fn a06_a09_foreign_names_go_upstream_only_with_recursion() {
    let (stage, mut tasks) = (with_shop().await, JoinSet::new());
    let (dead, upstream) = (Resolver::on_a_free_port(), Resolver::on_a_free_port());
    let asked = stub_upstream(upstream, &mut tasks).await;
    let upstreams = format!("--dns-upstreams={}, {}", dead.0, upstream.0);

    let (_operator, closed) = serve(&stage, &[&upstreams]).await;
    assert_eq!(closed.look_up("www.example.org.", "A").await.unwrap(), "REFUSED");
    assert_eq!(closed.look_up("outside.shop.svc", "A").await.unwrap(), "www.example.org.");
    assert_eq!(*asked.lock().await, [""; 0]);

    let (_operator, open) = serve(&stage, &[&upstreams, "--dns-allow-recursive-queries"]).await;
    let relayed = open.send(&query("one.", "A")).await.unwrap();
    assert_eq!(
        (relayed.recursion_available, relayed.authoritative, data_of(&relayed.answers)),
        (true, false, vec!["192.0.2.1".into()])
    );
    assert_eq!(data_of(&open.connect().await.send(&query("two.", "A")).await.answers), ["192.0.2.2"]);
    for (name, expected) in
        [("outside.shop.svc", "192.0.2.1, www.example.org."), ("nope.shop.svc", "NXDOMAIN"), ("silent.", "SERVFAIL")]
    {
        assert_eq!(open.look_up(name, "A").await.unwrap(), expected);
    }
    // Ignore repeats, because a late reply makes the server ask its upstream again.
    asked.lock().await.dedup();
    assert_eq!(*asked.lock().await, ["one.", "www.example.org.", "silent."]);
}

#[tokio::test]
async fn a10_names_fail_before_the_first_lists_and_last_through_an_outage() {
    let (mut stage, resolver, [name, r#type, address]) =
        (Stage::bare(DAVIT).await, Resolver::on_a_free_port(), API_SERVICE);
    stage.plane().stop_api_server();
    let operator = stage.operator(&["--plugins=cluster-dns", &resolver.flag()]);
    resolver.reach(name, r#type, "SERVFAIL").await;
    stage.plane().start_api_server().await.unwrap();
    resolver.reach(name, r#type, address).await;
    stage.plane().stop_api_server();
    operator.logs(1, json!({"message": "watch interrupted"})).await;
    assert_eq!(resolver.look_up(&format!("new.{name}"), r#type).await.unwrap(), address);
}

#[tokio::test]
async fn a11_malformed_packets_get_their_code_and_leave_the_server_answering() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, resolver) = serve(&stage, &[]).await;
    let good = query(API_SERVICE[0], "A");
    let edited = |edit: fn(&mut Message)| {
        let mut message = good.clone();
        edit(&mut message);
        message.to_vec().unwrap()
    };
    let whole = edited(|_| {});
    for (packet, code) in [
        (whole[..20].to_vec(), ResponseCode::FormErr),
        ([&whole[..12], b"\xc0\x0c\0\x01\0\x01"].concat(), ResponseCode::FormErr),
        (edited(|message| message.queries.clear()), ResponseCode::FormErr),
        (edited(|message| message.queries.push(message.queries[0].clone())), ResponseCode::FormErr),
        (edited(|message| message.metadata.op_code = OpCode::Status), ResponseCode::NotImp),
        (edited(|message| message.queries[0].query_class = DNSClass::CH), ResponseCode::Refused),
        (query("cluster.local.", "ANY").to_vec().unwrap(), ResponseCode::Refused),
        (query("cluster.local.", "AXFR").to_vec().unwrap(), ResponseCode::Refused),
    ] {
        assert_eq!(
            Message::from_vec(&resolver.exchange(&[&packet]).await.unwrap()).unwrap().response_code,
            code,
            "{packet:?}"
        );
    }
    let unasked = query("other", "A").into_response().to_vec().unwrap();
    let reply = Message::from_vec(&resolver.exchange(&[b"", &whole[..11], &unasked, &whole]).await.unwrap()).unwrap();
    assert_eq!((reply.id, data_of(&reply.answers)), (good.id, vec![API_SERVICE[2].into()]));
}

#[tokio::test]
async fn a11_an_occupied_port_or_a_bad_address_leaves_the_other_plugins_running() {
    let (stage, resolver) = (Stage::new(DAVIT).await, Resolver::on_a_free_port());
    let occupant = UdpSocket::bind(resolver.0).await.unwrap();
    let start = async |flag: &str, complaint: &str| {
        let health = format!("127.0.0.1:{}", davit_dev::free_port().unwrap());
        let operator =
            stage.operator(&["--plugins=cluster-dns,boot-configuration", flag, "--health-probe-bind-address", &health]);
        operator.runs("boot-configuration", 1).await;
        eventually(async || match request("GET", &format!("http://{health}/readyz"), "").await? {
            (503, body) if body.contains(complaint) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await;
        operator
    };
    start("--dns-bind-address=nonsense", "cluster-dns waits: the DNS address \"nonsense\" is not ip:port").await;
    start("--dns-bind-network=udp", "\"udp\" is not tcp, tcp4 or tcp6").await;
    start("--dns-zone=a..b", "\"a..b\" is not a domain").await;
    let _operator = start(&resolver.flag(), "cluster-dns waits: cannot listen on").await;
    drop(occupant);
    resolver.reach(API_SERVICE[0], API_SERVICE[1], API_SERVICE[2]).await;

    let mut alone = stage.operator(&["--plugins=cluster-dns", "--dns-upstreams=resolver.example"]);
    assert_eq!(alone.process.exited().await.unwrap().code(), Some(1));
}

#[tokio::test]
async fn a_swap_under_load_loses_no_query() {
    let stage = Stage::new(DAVIT).await;
    let (operator, resolver) = serve(&stage, &[]).await;
    let (is_over, asked) = (Cell::new(false), Cell::new(0));
    // Every name is new, so each query reaches the plugin.
    let next = || query(&format!("q{}.{}", asked.replace(asked.get() + 1), API_SERVICE[0]), "A");
    let keep_asking = async |over_tcp: bool| {
        let mut connection = resolver.connect().await;
        while !is_over.get() {
            let reply = if over_tcp { connection.send(&next()).await } else { resolver.send(&next()).await.unwrap() };
            assert_eq!(data_of(&reply.answers), [API_SERVICE[2]]);
        }
    };
    let swap = async {
        let bundled = fixtures::bundled("cluster-dns");
        for (run, component) in (2..).zip([fixtures::rebuilt(bundled), bundled.into(), fixtures::rebuilt(bundled)]) {
            let before = asked.get();
            copy_plugin(&stage.plugin_dir(), "cluster-dns", &component);
            operator.runs("cluster-dns", run).await;
            eventually(async || (asked.get() > before).then_some(()).ok_or("no query is answered".into())).await;
        }
        is_over.set(true);
    };
    tokio::join!(swap, futures::future::join_all([true, false, false, false].map(keep_asking)));
    assert_eq!(operator.entries(json!({"message": "listed", "kind": "Service (v1)"})).len(), 1);
}
