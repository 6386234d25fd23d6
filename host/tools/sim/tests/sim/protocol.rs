//! ETags, encodings, error shapes, the request log and the quirk catalogue.

use davit_sim::{BmcConfig, Delivery, MAX_REQUEST_BYTES, Quirk, RequestTotals};
use serde_json::{Value, json};

use crate::support::*;

fn light(bmc: &mut Bmc, tag: Option<&str>) -> Answer {
    let header = tag.map(|tag| ("if-match", tag));
    bmc.authorized("PATCH", SYSTEM, header.as_slice(), r#"{"IndicatorLED":"Lit"}"#)
}

fn gunzip(answer: &Answer) -> Value {
    assert_eq!(answer.header("content-encoding"), "gzip");
    serde_json::from_reader(flate2::read::GzDecoder::new(&answer.0.body()[..])).unwrap()
}

#[test]
fn an_etag_holds_until_the_resource_changes() {
    let mut bmc = Bmc::with(&[]);
    let read = bmc.get(SYSTEM);
    let tag = read.header("etag");
    assert_eq!(read.json()["@odata.etag"], tag);
    assert_eq!(bmc.authorized("GET", SYSTEM, &[("if-none-match", tag)], "").status(), 304);
    assert_eq!(light(&mut bmc, Some(tag)).status(), 204);
    assert_eq!(bmc.authorized("GET", SYSTEM, &[("if-none-match", tag)], "").status(), 200);
    light(&mut bmc, Some(tag)).assert(412, "PreconditionFailed");
}

#[test]
fn q08_and_q09_each_accept_their_own_forms_of_the_etag() {
    // The `If-Match` forms are: the tag as issued, the strong tag, the tag without quotes, `*`, and no header.
    for (quirk, expected) in [
        (Quirk::Q08, [204, 204, 412, 204, 428]),
        (Quirk::Q09a, [412, 204, 412, 204, 204]),
        (Quirk::Q09b, [412, 412, 204, 204, 204]),
        (Quirk::Q09c, [412, 412, 412, 412, 204]),
    ] {
        let read = Bmc::with(&[quirk]).get(SYSTEM);
        let issued = read.header("etag");
        let strong = issued.trim_start_matches("W/");
        let forms = [Some(issued), Some(strong), Some(strong.trim_matches('"')), Some("*"), None];
        assert_eq!(forms.map(|tag| light(&mut Bmc::with(&[quirk]), tag).status()), expected, "{quirk}");
    }
}

#[test]
fn q10a_registries_exist_only_compressed() {
    let mut bmc = Bmc::with(&[Quirk::Q10a]);
    let path = "/redfish/v1/Registries";
    assert_eq!(link(&gunzip(&bmc.get(path))), path);
    for refusal in ["identity", "gzip;q=0"] {
        assert_eq!(bmc.authorized("GET", path, &[("accept-encoding", refusal)], "").status(), 406);
    }
    assert_eq!(bmc.read(SYSTEM)["Id"], "1");
}

#[test]
fn q10b_the_etag_of_a_compressed_reply_is_refused() {
    let mut bmc = Bmc::with(&[Quirk::Q10b]);
    let read = bmc.authorized("GET", SYSTEM, &[("accept-encoding", "br, gzip")], "");
    assert_eq!(gunzip(&read), bmc.read(SYSTEM));
    assert_eq!(light(&mut bmc, Some(read.header("etag"))).status(), 412);
    assert_eq!(light(&mut bmc, Some(&read.header("etag").replace("-gzip", ""))).status(), 204);
}

#[test]
fn q12_errors_come_in_other_shapes() {
    let missing = |quirk| Bmc::with(&[quirk]).get("/nowhere");
    let page = missing(Quirk::Q12a);
    assert_eq!((page.status(), page.header("content-type")), (404, "application/xhtml+xml"));
    let id = "Base.1.16.ResourceMissingAtURI";
    assert_eq!(missing(Quirk::Q12b).messages()["MessageId"], id);
    assert_eq!(missing(Quirk::Q12c).messages(), json!([{ "MessageID": id, "MessageArgs": ["/nowhere"] }]));
}

#[test]
fn q13a_success_comes_in_the_error_envelope() {
    let mut bmc = Bmc::with(&[Quirk::Q13a]);
    bmc.reset("On").assert(200, "Success");
    assert_eq!(bmc.read(SYSTEM)["PowerState"], "On");
}

#[test]
fn q14_some_host_headers_are_refused() {
    let hosts = ["127.0.0.1:80", "[::1]:80", "::1:80", "localhost:80"];
    for (quirk, expected) in [(Quirk::Q14a, [200, 200, 400, 200]), (Quirk::Q14b, [200, 200, 400, 400])] {
        let mut bmc = Bmc::with(&[quirk]);
        assert_eq!(hosts.map(|host| bmc.send("GET", ROOT, &[("host", host)], "").status()), expected);
    }
}

#[test]
fn q16_a_write_takes_effect_long_before_its_reply() {
    let mut bmc = Bmc::new(BmcConfig { latency: secs(1), ..quirky(&[Quirk::Q16]) });
    assert_eq!(bmc.log_in("bar").delivery(), Delivery::After(secs(14)));
    assert_eq!(bmc.log_in("bar").delivery(), Delivery::After(secs(1)));
    assert_eq!(light(&mut bmc, None).delivery(), Delivery::After(secs(66)));
    assert_eq!(bmc.read(SYSTEM)["IndicatorLED"], "Lit");
}

#[test]
fn a_bad_request_names_its_cause() {
    let mut bmc = Bmc::with(&[]);
    bmc.authorized("PATCH", SYSTEM, &[], "{").assert(400, "MalformedJSON");
    bmc.authorized("PATCH", SYSTEM, &[], "[]").assert(400, "MalformedJSON");
    bmc.authorized("PATCH", SYSTEM, &[("content-type", "text/plain")], "{}").assert(415, "HeaderInvalid");
    bmc.send("POST", SESSIONS, &[], &" ".repeat(MAX_REQUEST_BYTES + 1)).assert(413, "PayloadTooLarge");
    bmc.send("POST", SESSIONS, &[], "{}").assert(400, "PropertyMissing");
    let refused = bmc.patch(MANAGER, json!({ "Model": "x" }));
    assert_eq!((refused.status(), refused.header("allow")), (405, "GET, HEAD"));
}

#[test]
fn polling_cannot_push_a_write_out_of_the_log() {
    let mut bmc = Bmc::new(BmcConfig { request_log: 2, ..BmcConfig::default() });
    bmc.log_in("wrong");
    for _ in 0..10 {
        bmc.wait(1);
        bmc.read(SYSTEM);
    }
    let log = bmc.service.requests();
    let seen: Vec<_> = log.iter().map(|it| (it.at, &*it.path, it.status.as_u16())).collect();
    assert_eq!(seen, [(secs(0), SESSIONS, 401), (secs(9), SYSTEM, 200), (secs(10), SYSTEM, 200)]);
    assert_eq!(log[0].body, Some(json!({ "UserName": "foo" })));
    assert_eq!(bmc.service.request_totals(), RequestTotals { reads: 10, writes: 1, unauthorized: 1 });
}

#[test]
fn traces_hold_requests_and_no_secrets() {
    let file = tempfile::NamedTempFile::new().unwrap();
    // The subscriber is global, because tracing caches per call site whether anybody listens, and other tests reach the
    // same call site from other threads.
    tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).with_ansi(false).init();
    let mut bmc = Bmc::new(BmcConfig { index: 4711, password: "hunter2".into(), ..quirky(&[]) });
    let login = bmc.log_in("hunter2");
    bmc.in_session(&login, "GET", SYSTEM);

    let trace = std::fs::read_to_string(file).unwrap();
    let line = format!("INFO davit_sim::request: bmc=4711 method=GET path={SYSTEM} status=200");
    assert!(trace.contains(&line), "{trace}");
    assert!(!trace.contains("hunter2") && !trace.contains(login.header("x-auth-token")));
}

#[test]
fn quirks_parse_by_id_and_an_unknown_id_lists_them() {
    let error = "Q09".parse::<Quirk>().unwrap_err().to_string();
    assert!(error.starts_with("unknown quirk \"Q09\""), "{error}");
    for quirk in Quirk::ALL {
        assert_eq!(quirk.to_string().parse::<Quirk>().unwrap(), *quirk);
        assert!(error.contains(quirk.id()));
    }
}

#[test]
fn the_manual_describes_every_quirk() {
    let manual = include_str!("../../../../../docs/simulator.md");
    for quirk in Quirk::ALL {
        assert!(manual.contains(&format!("\n| {quirk} |")), "{quirk} is not in the table");
    }
}

#[test]
fn an_asset_tag_is_text_that_is_kept() {
    let mut bmc = Bmc::with(&[]);
    bmc.patch(SYSTEM, json!({ "AssetTag": "r12" }));
    bmc.patch(SYSTEM, json!({ "AssetTag": 12 })).assert(400, "PropertyValueTypeError");
    assert_eq!(bmc.read(SYSTEM)["AssetTag"], "r12");
}

#[test]
fn a_peek_sees_what_a_read_sees_with_or_without_a_final_slash() {
    let mut service = davit_sim::Service::new(BmcConfig::default());
    service.set_serial_number(0, "new");
    let serials =
        [SYSTEM, &format!("{SYSTEM}/")].map(|path| service.peek(path, secs(0)).unwrap()["SerialNumber"].take());
    assert_eq!(serials, ["new", "new"]);
}
