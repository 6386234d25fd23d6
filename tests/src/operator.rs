//! Runs the operator as a child process, and reads its log.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use davit_dev::{Process, Scratch};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{eventually, objects::has};

/// Compiles a binary's bundled plugins into `DAVIT_COMPILE_CACHE`, so that no timed wait includes compiling them.
pub fn precompile(davit: &Path) {
    static COMPILED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut compiled = COMPILED.lock();
    if compiled.insert(davit.into()) {
        let output = Command::new(davit).args(["plugin", "inspect"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// A `davit run` or `davit dev` process and its log.
pub struct Operator {
    pub process: Process,
    log: PathBuf,
    _folder: Scratch,
}

impl Operator {
    /// Starts `davit`. A logging flag is appended, so `arguments` must end where flags of `davit run` are accepted.
    pub fn start(davit: &Path, arguments: &[String]) -> Self {
        let folder = Scratch::new().unwrap();
        let log = folder.path().join("log");
        let file = File::create(&log).unwrap();
        let process = Process::spawn(davit, |command| {
            // A `TMPDIR` of its own keeps the operator from finding a webhook certificate by accident.
            command.args(arguments).arg("--zap-encoder=json").env("TMPDIR", folder.path());
            command.stdout(file.try_clone().unwrap()).stderr(file)
        });
        Self { process: process.unwrap(), log, _folder: folder }
    }

    /// Waits for the kubeconfig path that `davit dev` prints. Panics at once if the process exits first.
    pub async fn kubeconfig(&mut self) -> PathBuf {
        eventually(async || {
            assert_eq!(self.process.exit_status().unwrap(), None, "davit dev has ended");
            let text = self.text();
            let printed = text.lines().find_map(|line| line.strip_prefix("export KUBECONFIG="));
            printed.map(PathBuf::from).ok_or("no kubeconfig is printed".into())
        })
        .await
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Returns the log entries that have these fields.
    pub fn entries(&self, expected: Value) -> Vec<Value> {
        self.text()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .filter(|entry| has(entry, &expected))
            .collect()
    }

    /// Waits for the `nth` log entry with these fields, counting from one.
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
            eprintln!("The end of the operator's log:\n{}", lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}

/// Runs a command to its end. Returns its stdout, or an error with its stdout and stderr if it failed.
pub async fn run(command: &mut tokio::process::Command) -> Result<String, String> {
    let output = command.kill_on_drop(true).output().await.unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [printed, complained] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(printed) } else { Err(printed + &complained) }
}
