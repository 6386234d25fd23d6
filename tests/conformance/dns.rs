//! Compares the answers of Davit's cluster DNS with those of CoreDNS, through `dig`.

use davit_dev::Process;
use davit_tests::{Stage, dns::*};

use crate::DAVIT;

/// Runs `dig`, and returns the status and the answers' types and data. Priorities and weights are left out, since the
/// specification lets servers choose them.
async fn dig(Resolver(server): Resolver, name: &str, r#type: &str, transport: &str) -> Vec<String> {
    let mut dig = tokio::process::Command::new("dig");
    dig.args([&format!("@{}", server.ip()), "-p", &server.port().to_string(), "-q", name, "-t", r#type, transport]);
    let output = dig.args(["+noall", "+comments", "+answer"]).output().await.expect("install dig, from bind9-dnsutils");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && !text.contains("malformed") && !text.contains("extra bytes"), "{text}");
    let summarise = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [";;", _, _, _, "status:", status, ..] => Some(status.trim_end_matches(',').to_owned()),
        [_, _, "IN", "SRV", _, _, port, target] => Some(format!("SRV {port} {target}")),
        [_, _, "IN", r#type, data] => Some(format!("{type} {data}")),
        _ => None,
    };
    let mut lines: Vec<_> = text.lines().filter_map(summarise).collect();
    lines.sort();
    lines
}

#[tokio::test]
async fn dig_gets_the_same_from_davit_and_coredns_for_the_names_of_the_kubernetes_specification() {
    let stage = Stage::bare(DAVIT).await;
    for object in shop() {
        stage.apply(object).await;
    }
    let (ours, theirs) = (Resolver::on_a_free_port(), Resolver::on_a_free_port());
    let _operator = stage.operator(&["--plugins=cluster-dns", &ours.flag()]);
    let zones = "cluster.local in-addr.arpa ip6.arpa";
    let corefile = format!(
        ".:{} {{\nbind 127.0.0.1\nkubernetes {zones} {{\nkubeconfig {} davit-dev\n}}\n}}\n",
        theirs.0.port(),
        stage.kubeconfig()
    );
    let corefile = stage.file("Corefile", corefile);
    let _coredns = Process::spawn("coredns", |coredns| coredns.args(["-quiet", "-conf", &corefile])).unwrap();
    for server in [ours, theirs] {
        server.reach("db.shop.svc", "A", "10.2.0.1, 10.2.0.2").await;
    }
    assert_eq!(dig(ours, "web.shop.svc.cluster.local.", "A", "+notcp").await, ["A 10.96.0.7", "NOERROR"]);

    let forward = [
        ("dns-version", "TXT"),
        ("web.shop.svc", "A"),
        ("web.shop.svc", "AAAA"),
        ("_http._tcp.web.shop.svc", "SRV"),
        ("_nope._tcp.web.shop.svc", "SRV"),
        ("dual.shop.svc", "A"),
        ("dual.shop.svc", "AAAA"),
        ("_log._udp.dual.shop.svc", "SRV"),
        ("db.shop.svc", "A"),
        ("db-0.db.shop.svc", "A"),
        ("db-2.db.shop.svc", "A"),
        ("_http._tcp.db.shop.svc", "SRV"),
        ("six.shop.svc", "AAAA"),
        ("2001-db8--1.six.shop.svc", "AAAA"),
        ("many.shop.svc", "A"),
        ("_http._tcp.many.shop.svc", "SRV"),
        ("empty.shop.svc", "A"),
        ("nope.shop.svc", "A"),
        ("outside.shop.svc", "CNAME"),
        ("inside.shop.svc", "A"),
    ];
    let backward = ["10.96.0.7", "10.96.0.8", "fd00:96::8", "10.2.0.1", "10.4.0.9", "2001:db8::1"];
    let forward = forward.map(|(name, r#type)| (format!("{name}.cluster.local."), r#type));
    let mut differences = Vec::new();
    for (name, r#type) in forward.into_iter().chain(backward.map(|address| (reverse(address), "PTR"))) {
        for transport in ["+notcp", "+tcp"] {
            let (davit, coredns) =
                (dig(ours, &name, r#type, transport).await, dig(theirs, &name, r#type, transport).await);
            differences
                .extend((davit != coredns).then(|| format!("{name} {type} {transport}: {davit:?}, not {coredns:?}")));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
