//! The schemas in `wit/schemas`, as Python's `jsonschema` reads them, must agree with the contract's Rust types.
//!
//! Two differences are left out. serde also reads a struct from a list and `"itself"` from `{"itself": null}`, which
//! the schemas do not offer. JSON Schema counts `1.0` as an integer, which serde does not.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use davit_contract::{
    BmcAccess, CredentialsRef, Fetch, ListOptions, Manifest, Members, Mutation, Page, PatchOptions, Preconditions,
    Projection, Query, ReadOptions, Row, Sample, SecretRef, SendOptions, Setting, SettingType, Settings, SshCommand,
    Verdict,
    blob::{Blob, BlobBody, Repository, WebFile},
    dns,
};
use serde_json::{Value, json};

/// Documents for one schema, and the Rust code that must judge them as the schema does.
struct Cases {
    schema: &'static str,
    parse: fn(&[u8]) -> Result<(), String>,
    good: Vec<Value>,
    bad: Vec<Value>,
}

macro_rules! deserializer {
    ($type:ty) => {
        |json| serde_json::from_slice::<$type>(json).map(drop).map_err(|error| error.to_string())
    };
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..").join(path)
}

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(in_repository(path)).unwrap()).unwrap()
}

/// The validator's objection to each document, or `None` for a valid one.
fn validate(schema: &str, documents: &[&Value]) -> Vec<Option<String>> {
    let python = std::env::var_os("DAVIT_PYTHON").expect("run this through `make conformance`");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!(documents).to_string()).unwrap();
    let paths = ["tests/conformance/check_schema.py", &format!("wit/schemas/{schema}.json")].map(in_repository);
    let output = Command::new(python).args(paths).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let objections: Vec<_> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(objections.len(), documents.len());
    objections
}

impl Cases {
    fn check(&self) {
        let documents: Vec<_> = self.good.iter().chain(&self.bad).collect();
        for (position, (document, by_schema)) in documents.iter().zip(validate(self.schema, &documents)).enumerate() {
            let (is_good, by_rust) = (position < self.good.len(), (self.parse)(document.to_string().as_bytes()).err());
            assert!(
                by_schema.is_none() == is_good && by_rust.is_none() == is_good,
                "this {} should be {}: {document}\nthe schema objects: {by_schema:?}\nRust objects: {by_rust:?}",
                self.schema,
                if is_good { "accepted" } else { "refused" },
            );
        }
    }
}

#[test]
fn the_bundled_and_the_frozen_manifests_match_the_schema() {
    let mut good = read_json("host/bundle/manifests.json").as_array().unwrap().clone();
    assert!(!good.is_empty());
    good.push(read_json("tests/released/0.1.0/plugins/frozen/src/manifest.json"));
    Cases { good, bad: Vec::new(), ..manifests() }.check();
}

#[test]
fn every_schema_accepts_and_refuses_the_same_documents_as_its_rust_type() {
    let tables = [
        manifests(),
        queries(),
        patch_options(),
        preconditions(),
        bmc_targets(),
        read_options(),
        send_options(),
        credentials_refs(),
        secret_refs(),
        ssh_commands(),
        samples(),
        fetches(),
        verdicts(),
        mutations(),
        list_options(),
        pages(),
        dns_answers(),
        dns_questions(),
        members(),
        settings(),
        repositories(),
        blobs(),
        blob_bodies(),
        web_files(),
        projections(),
        rows(),
    ];
    let files = fs::read_dir(in_repository("wit/schemas")).unwrap();
    let files: BTreeSet<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(files, tables.iter().map(|cases| format!("{}.json", cases.schema)).collect());
    tables.iter().for_each(Cases::check);
}

fn kind() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret"})
}

fn object() -> Value {
    json!({"kind": kind(), "namespace": "default", "name": "a"})
}

fn credentials(encoding: &str) -> Value {
    let field = |pointer| json!([{"pointer": pointer, "encoding": encoding}]);
    json!({"object": object(), "username": field("/data/username"), "password": field("/data/password")})
}

/// The host reads a manifest with `Manifest::parse`. Its checks across fields are beyond a schema, so they pass here.
fn manifests() -> Cases {
    let with = |field: &str, value: Value| {
        let mut manifest = json!({"format": 1, "name": "a", "watches": [{"kind": kind()}]});
        manifest["settings"] = json!([{"name": "insecure", "type": "boolean", "help": ""}]);
        manifest[field] = value;
        manifest
    };
    let keys = |keys: Value| {
        with("controllers", json!([{"kind": kind(), "standing": ["a"], "triggers": [{"kind": kind(), "keys": keys}]}]))
    };
    Cases {
        schema: "manifest",
        parse: |json| Manifest::parse(json).map(drop).map_err(|error| error.to_string()),
        good: vec![
            json!({"format": 1, "name": "a"}),
            with("name", json!("a".repeat(63))),
            with("dns", json!(null)),
            with("requires", json!(["redfish-poll"])),
            with("secretKinds", json!([kind()])),
            with("secretKinds", json!(null)),
            with("warnings", json!([{"setting": "insecure", "value": true, "message": "TLS is not verified"}])),
            with("essential", json!(true)),
            with("offByDefault", json!(true)),
            with("definitions", json!([{"anything": 1}])),
            with("watches", json!([{"kind": kind(), "indexes": [["/a", "/a"], ["fold:/b/*"]]}])),
            with("listeners", json!([{"name": "a", "address": ":80", "maxBodyBytes": u32::MAX}])),
            keys(json!("owner")),
            keys(json!({"named": "a"})),
        ],
        bad: vec![
            json!({}),
            json!({"format": 1}),
            json!({"name": "a"}),
            with("format", json!(2)),
            with("name", json!("A")),
            with("name", json!("a".repeat(64))),
            with("novelty", json!(1)),
            with("sets_verbosity", json!(true)),
            with("objects", json!(null)),
            with("requires", json!("redfish-poll")),
            with("essential", json!("true")),
            with("warnings", json!([{"setting": "insecure", "message": ""}])),
            with("settings", json!([{"name": "a", "type": "float", "help": ""}])),
            with("settings", json!([{"name": "a", "type": "number", "help": "", "default": 1}])),
            with("objects", json!([{"kind": kind(), "verbs": ["get"]}])),
            with("redfish", json!([{"method": "get", "path": "/**"}])),
            with("http", json!([{"origin": "https://example.com"}])),
            with("watches", json!([{"kind": "Secret"}])),
            with("watches", json!([{"kind": kind(), "indexes": ["/a"]}])),
            with("controllers", json!([{"kind": kind()}])),
            with("listeners", json!([{"name": "a", "address": ":80", "maxBodyBytes": 1_u64 << 32}])),
            with("admission", json!([{"kind": kind(), "operations": ["CONNECT"]}])),
            with("informers", json!([{"kind": kind()}])),
            with("dns", json!({"address": ":53", "network": "tcp", "recursion": false, "upstreams": ""})),
            keys(json!("named")),
            keys(json!({"named": "a", "referencedAt": "/a"})),
        ],
    }
}

fn queries() -> Cases {
    let selecting = |selector: Value| json!({"kind": kind(), "selector": selector});
    Cases {
        schema: "query",
        parse: deserializer!(Query),
        good: vec![
            json!({"kind": kind()}),
            json!({"kind": kind(), "namespace": null, "limit": null}),
            json!({"kind": kind(), "namespace": "a", "fields": {"/type": ""}, "offset": u32::MAX, "limit": 0}),
            selecting(json!({"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "Exists"}]})),
            selecting(json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]})),
            // A selector is also part of CRDs, and like their other types it ignores unknown fields.
            selecting(json!({"novelty": 1})),
        ],
        bad: vec![
            json!({}),
            json!({"kind": {"kind": "Secret"}}),
            json!({"kind": {"apiVersion": "v1", "kind": "Secret", "group": ""}}),
            json!({"kind": kind(), "novelty": 1}),
            json!({"kind": kind(), "fields": {"/spec/replicas": 1}}),
            json!({"kind": kind(), "offset": -1}),
            json!({"kind": kind(), "offset": null}),
            json!({"kind": kind(), "limit": 1_u64 << 32}),
            json!({"kind": kind(), "limit": 1.5}),
            selecting(json!("a=b")),
            selecting(json!(null)),
            selecting(json!({"matchLabels": {"a": 1}})),
            selecting(json!({"matchExpressions": [{"key": "a"}]})),
        ],
    }
}

fn patch_options() -> Cases {
    Cases {
        schema: "patch-options",
        parse: deserializer!(PatchOptions),
        good: vec![json!({}), json!({"status": true, "applyAs": null}), json!({"applyAs": "a"})],
        bad: vec![json!(null), json!({"status": null}), json!({"applyAs": true}), json!({"apply_as": "a"})],
    }
}

fn preconditions() -> Cases {
    Cases {
        schema: "preconditions",
        parse: deserializer!(Preconditions),
        good: vec![json!({}), json!({"uid": null}), json!({"uid": "a", "resourceVersion": "7"})],
        bad: vec![json!(null), json!({"resourceVersion": 7}), json!({"generation": 1})],
    }
}

fn bmc_targets() -> Cases {
    let origin = "https://bmc.example:443";
    Cases {
        schema: "bmc-target",
        parse: deserializer!(BmcAccess),
        good: vec![
            json!({"origin": origin}),
            json!({"origin": origin, "legacyTls": true}),
            json!({"origin": origin, "credentials": null, "certificateSha256": null}),
            json!({"origin": origin, "credentials": credentials("base64"), "certificateSha256": "ab".repeat(32)}),
        ],
        bad: vec![
            json!({}),
            json!({"origin": origin, "password": "a"}),
            json!({"origin": origin, "credentials": credentials("hex")}),
            json!({"origin": origin, "credentials": {"object": object()}}),
        ],
    }
}

fn read_options() -> Cases {
    Cases {
        schema: "read-options",
        parse: deserializer!(ReadOptions),
        good: vec![
            json!({}),
            json!({"maxAgeMs": u64::MAX, "members": true, "poll": null}),
            json!({"poll": {"intervalMs": 1000, "fields": ["/PowerState"]}}),
        ],
        bad: vec![
            json!({"maxAgeMs": -1}),
            json!({"maxAgeMs": 1e20}),
            json!({"maxAgeMs": "1s"}),
            json!({"expand": true}),
            json!({"poll": {"intervalMs": 1000}}),
            json!({"poll": {"intervalMs": 1000, "fields": [], "novelty": 1}}),
        ],
    }
}

fn credentials_refs() -> Cases {
    Cases {
        schema: "credentials-ref",
        parse: deserializer!(CredentialsRef),
        good: vec![credentials("text")],
        bad: vec![credentials("hex"), json!({"object": object()})],
    }
}

fn secret_refs() -> Cases {
    Cases {
        schema: "secret-ref",
        parse: deserializer!(SecretRef),
        good: vec![json!({"object": object(), "fields": [{"pointer": "/data/a", "encoding": "base64"}]})],
        bad: vec![json!({"object": object()}), json!({"object": object(), "fields": ["/data/a"]})],
    }
}

fn ssh_commands() -> Cases {
    let on = |port: u32| json!({"command": "racreset", "port": port, "timeoutMs": 1000});
    Cases {
        schema: "ssh-command",
        parse: deserializer!(SshCommand),
        good: vec![on(22)],
        bad: vec![on(65536), json!({"command": "racreset"})],
    }
}

fn repository() -> Value {
    json!({"registry": "r.example", "path": "os"})
}

fn repositories() -> Cases {
    let with = |secret: Value| json!({"registry": "r.example", "path": "os", "pullSecret": secret});
    Cases {
        schema: "repository",
        parse: deserializer!(Repository),
        good: vec![repository(), with(object())],
        bad: vec![with(json!("login")), json!({"path": "os"})],
    }
}

fn blob(size: i64) -> Value {
    json!({"source": {"repository": repository()}, "digest": format!("sha256:{:064}", 0), "size": size})
}

fn blobs() -> Cases {
    Cases { schema: "blob", parse: deserializer!(Blob), good: vec![blob(1 << 40)], bad: vec![blob(-1), repository()] }
}

fn blob_bodies() -> Cases {
    let with = |overlay: Value| json!({"blob": blob(9), "overlay": overlay});
    Cases {
        schema: "blob-body",
        parse: deserializer!(BlobBody),
        good: vec![json!({"blob": blob(9)}), with(json!({"offset": 1, "text": "a"}))],
        bad: vec![blob(9), with(json!({"text": "a"}))],
    }
}

fn web_files() -> Cases {
    let with = |login: Value| json!({"url": "https://example.com/a.bin", "login": login});
    let good = vec![with(Value::Null), with(credentials("base64"))];
    Cases { schema: "web-file", parse: deserializer!(WebFile), good, bad: vec![json!({}), with(object())] }
}

fn projections() -> Cases {
    let with = |among: Value| json!({"kind": kind(), "fields": ["/a"], "labels": ["b"], "among": among});
    Cases {
        schema: "projection",
        parse: deserializer!(Projection),
        good: vec![json!({"kind": kind(), "fields": []}), with(json!({"/a": ["1"]}))],
        bad: vec![json!({"kind": kind()}), with(json!({"/a": "1"}))],
    }
}

fn samples() -> Cases {
    let with = |labels: Value| json!({"metric": "m", "labels": labels, "value": 1.5});
    Cases {
        schema: "sample",
        parse: deserializer!(Sample),
        good: vec![with(json!(["a"]))],
        bad: vec![with(json!({"a": "b"}))],
    }
}

fn send_options() -> Cases {
    Cases {
        schema: "send-options",
        parse: deserializer!(SendOptions),
        good: vec![
            json!({}),
            json!({"subjects": [{"kind": kind(), "name": "a"}], "login": null}),
            json!({"subjects": [object()], "login": credentials("text"), "erases": true}),
            json!({"upload": {"blob": blob(9), "form": {"part": "a", "fileName": "b"}}, "purpose": "c"}),
        ],
        bad: vec![
            json!({"subjects": object()}),
            // The WIT's `object-ref` has this shape, but the JSON documents nest the kind.
            json!({"subjects": [{"apiVersion": "v1", "kind": "Secret", "name": "a"}]}),
            json!({"login": object()}),
            json!({"novelty": 1}),
        ],
    }
}

fn fetches() -> Cases {
    let with = |field: &str, value: Value| {
        let mut request = json!({"method": "GET", "url": "https://example.com/"});
        request[field] = value;
        request
    };
    Cases {
        schema: "fetch",
        parse: deserializer!(Fetch),
        good: vec![
            with("method", json!("DELETE")),
            with("headers", json!([["accept", "a"], ["accept", "b"]])),
            with("authorization", json!({"secret": object(), "scheme": "Bearer"})),
        ],
        bad: vec![
            json!({"method": "GET"}),
            with("method", json!("HEAD")),
            with("body", json!("")),
            with("headers", json!({"accept": "a"})),
            with("headers", json!([["accept"]])),
            with("headers", json!([["accept", "a", "b"]])),
            with("authorization", json!({"secret": object()})),
        ],
    }
}

fn verdicts() -> Cases {
    Cases {
        schema: "verdict",
        parse: deserializer!(Verdict),
        good: vec![
            json!({"verdict": "allow"}),
            json!({"verdict": "allow", "message": "is ignored"}),
            json!({"verdict": "badRequest", "message": "a"}),
            json!({"verdict": "forbid", "message": "a"}),
            json!({"verdict": "invalid", "field": "spec.a", "reason": "FieldValueDuplicate", "message": "a"}),
        ],
        bad: vec![
            json!({}),
            json!("allow"),
            json!({"verdict": "deny", "message": "a"}),
            json!({"verdict": "forbid"}),
            json!({"verdict": "invalid", "message": "a"}),
        ],
    }
}

fn mutations() -> Cases {
    let Cases { mut good, bad, .. } = verdicts();
    good.push(json!({"verdict": "allow", "patch": {"spec": {"a": null}}}));
    Cases { schema: "mutation", parse: deserializer!(Mutation), good, bad }
}

fn list_options() -> Cases {
    Cases {
        schema: "list-options",
        parse: deserializer!(ListOptions),
        good: vec![json!({}), json!({"limit": 5, "continue": "a", "fieldSelector": "metadata.name=a"})],
        bad: vec![json!({"limit": -1}), json!({"limit": "5"}), json!({"novelty": 1})],
    }
}

fn pages() -> Cases {
    Cases {
        schema: "page",
        parse: deserializer!(Page),
        good: vec![json!({"items": []}), json!({"items": [{}], "continue": "a", "novelty": 1})],
        bad: vec![json!({}), json!({"items": [], "continue": 1})],
    }
}

fn dns_answers() -> Cases {
    let found = |data: Value| json!({"found": {"answers": [{"ttl": 5, "data": data}], "additional": []}});
    let srv = |port: u32| json!({"SRV": {"priority": 0, "weight": 100, "port": port, "target": "a.example."}});
    let soa = |refresh: i64| {
        json!({"SOA": {
            "server": "ns.example.", "mailbox": "admin.example.",
            "serial": u32::MAX, "refresh": refresh, "retry": 1, "expire": 1, "minimum": 5,
        }})
    };
    Cases {
        schema: "dns-answer",
        parse: deserializer!(dns::Answer),
        good: vec![
            json!("foreign"),
            json!({"noSuchName": {"authority": [{"name": "example.", "ttl": 5, "data": soa(i32::MAX.into())}]}}),
            json!({"noData": {"authority": []}}),
            found(json!({"A": "192.0.2.1"})),
            found(json!({"AAAA": "2001:db8::1"})),
            found(json!({"CNAME": "a.example."})),
            found(json!({"PTR": "a.example."})),
            found(json!({"TXT": "a"})),
            found(srv(65_535)),
        ],
        bad: vec![
            json!("noData"),
            json!({"found": {"answers": []}}),
            json!({"noData": {"authority": [], "answers": []}}),
            json!({"noData": {"authority": [{"data": {"TXT": "a"}}]}}),
            found(json!({"A": "2001:db8::1"})),
            found(json!({"AAAA": "192.0.2.1"})),
            found(json!({"MX": "a.example."})),
            found(json!({"TXT": ["a"]})),
            found(srv(65_536)),
            found(soa(1 << 31)),
        ],
    }
}

// The host sends the remaining documents and may add fields to them, so each table has a good one with a `novelty`.

fn dns_questions() -> Cases {
    Cases {
        schema: "dns-question",
        parse: deserializer!(dns::Question),
        good: vec![
            json!(dns::Question { labels: vec!["a".into(), "example".into()], r#type: dns::types::AAAA }),
            json!({"labels": [], "type": 65_535, "novelty": 1}),
        ],
        bad: vec![
            json!({"labels": []}),
            json!({"labels": "a.example", "type": 1}),
            json!({"labels": [], "type": "A"}),
            json!({"labels": [], "type": 65_536}),
        ],
    }
}

fn rows() -> Cases {
    Cases {
        schema: "row",
        parse: deserializer!(Row),
        good: vec![json!({"name": "a", "fields": [""], "labels": [null, "b"], "novelty": 1})],
        bad: vec![json!({"name": "a", "fields": [null], "labels": []})],
    }
}

fn members() -> Cases {
    Cases {
        schema: "members",
        parse: deserializer!(Members),
        good: vec![
            json!({"members": [{"Id": "1"}], "failed": ["/redfish/v1/Systems/2"]}),
            json!({"members": [], "failed": [], "novelty": 1}),
        ],
        bad: vec![json!({"members": []}), json!({"members": [], "failed": [{"@odata.id": "/"}]})],
    }
}

/// `Settings` is only ever serialized, so the documents are read as the map that it wraps.
fn settings() -> Cases {
    let declared = [
        Setting::new("text", SettingType::Text, "").or("a"),
        Setting::new("boolean", SettingType::Boolean, "").or("true"),
        Setting::new("number", SettingType::Number, "").or("1"),
        Setting::new("duration", SettingType::Duration, "").or("1s"),
    ];
    Cases {
        schema: "settings",
        parse: deserializer!(BTreeMap<String, Value>),
        good: vec![json!({}), json!(Settings::resolve(&declared, |_| Ok(None)).unwrap()), json!({"novelty": 1})],
        bad: vec![json!(null), json!([["text", "a"]])],
    }
}
