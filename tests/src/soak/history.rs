//! Reads every write to a metal object, in order, straight from etcd, so that no API server fault can hide one.

use std::{
    io::{BufRead, BufReader},
    sync::Arc,
    time::Instant,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_dev::{ControlPlane, Process};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value;

use super::observer::Ledger;

const PREFIX: &str = "/registry/metal.ironcore.dev/";

pub struct History {
    ledger: Arc<Mutex<Ledger>>,
    reader: std::thread::JoinHandle<()>,
    _etcdctl: Process,
}

impl History {
    pub fn follow(plane: &ControlPlane) -> Self {
        let (lines, output) = std::io::pipe().unwrap();
        let _etcdctl = plane.etcdctl(&["watch", "--prefix", PREFIX, "--rev=1", "--write-out=json"], output).unwrap();
        let ledger = Arc::<Mutex<Ledger>>::default();
        let kept = ledger.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(lines).lines().map_while(Result::ok) {
                let response: Value = serde_json::from_str(&line).unwrap_or_default();
                for event in response["Events"].as_array().into_iter().flatten() {
                    let decode = |field: &str| Some(BASE64_STANDARD.decode(event["kv"][field].as_str()?).unwrap());
                    let key = String::from_utf8(decode("key").unwrap()).unwrap();
                    let object = decode("value").map(|json| serde_json::from_slice(&json).unwrap());
                    let mut ledger = kept.lock();
                    ledger.revision = event["kv"]["mod_revision"].as_u64().unwrap();
                    ledger.apply(Instant::now(), &key[PREFIX.len()..], object);
                }
            }
        });
        Self { ledger, reader, _etcdctl }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        assert!(!self.reader.is_finished(), "the observer has lost its watch");
        self.ledger.lock()
    }
}
