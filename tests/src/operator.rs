use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use davit_dev::{Process, Scratch};
use serde_json::{Value, json};

use crate::{eventually, objects::has};

/// A `davit run` process and its log.
pub struct Operator {
    pub process: Process,
    log: PathBuf,
    _folder: Scratch,
}

impl Operator {
    pub fn start(davit: &Path, flags: &[String]) -> Self {
        let folder = Scratch::new().unwrap();
        let log = folder.path().join("log");
        let file = File::create(&log).unwrap();
        // With a temporary folder of its own, it finds no webhook certificate by accident.
        let process = Process::spawn(davit, |run| {
            run.args(["run", "--zap-encoder=json"]).args(flags).env("TMPDIR", folder.path()).stderr(file)
        });
        Self { process: process.unwrap(), log, _folder: folder }
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The entries that have these fields.
    pub fn entries(&self, expected: Value) -> Vec<Value> {
        self.text()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|entry| has(entry, &expected))
            .collect()
    }

    /// Waits for the `nth` entry with these fields, counting from one.
    pub async fn logs(&self, nth: usize, expected: Value) -> Value {
        eventually(async || {
            self.entries(expected.clone())
                .into_iter()
                .nth(nth - 1)
                .ok_or(format!("entry {nth} of {expected} is not logged"))
        })
        .await
    }

    /// Waits until the plugin has been started for the `nth` time.
    pub async fn runs(&self, plugin: &str, nth: usize) -> Value {
        self.logs(nth, json!({"message": "plugin running", "plugin": plugin})).await
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let text = self.text();
            let lines: Vec<_> = text.lines().collect();
            eprintln!("The end of the operator's log:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}
