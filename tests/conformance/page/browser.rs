//! Drives headless Chromium on the page of a `davit ui` of its own. Screenshots go to `target/screenshots`.

use std::{path::Path, process::Stdio};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_dev::{Process, free_port};
use davit_tests::{Stage, eventually};
use serde_json::{Value, json};

use crate::DAVIT;

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const END: &str = "\u{e010}";
pub const RIGHT: &str = "\u{e014}";

pub struct Browser {
    client: reqwest::Client,
    session: String,
    pub url: String,
    pub ui: Process,
    _driver: Process,
}

impl Browser {
    pub async fn open(stage: &Stage) -> Self {
        Self::open_as(stage, &stage.kubeconfig()).await
    }

    pub async fn open_as(stage: &Stage, kubeconfig: &str) -> Self {
        let (ui, mut lines) = stage.follow(&["ui", "--kubeconfig", kubeconfig]);
        let (url, port) = (lines.next().unwrap(), free_port().unwrap());
        let driver =
            Process::spawn("chromedriver", |driver| driver.arg(format!("--port={port}")).stdout(Stdio::null()))
                .unwrap();
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
            --disable-component-update --disable-sync --window-size=1280,900";
        let mut flags = Vec::from_iter(flags.split(' ').map(String::from));
        flags.extend([
            format!("--user-data-dir={}/browser", stage.folder.path().display()),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into(),
        ]);
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        let session = format!("http://127.0.0.1:{port}/session");
        let mut browser = Self { client: crate::http_client(), session, url, ui, _driver: driver };
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}});
        let session = eventually(async || browser.send("", Some(wanted.clone())).await).await;
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.go("").await;
        browser
    }

    pub async fn send(&self, path: &str, body: Option<Value>) -> Result<Value, String> {
        let url = format!("{}{path}", self.session);
        let request = body.map_or_else(|| self.client.get(&url), |body| self.client.post(&url).json(&body));
        let value =
            request.send().await.map_err(|error| error.to_string())?.json::<Value>().await.unwrap()["value"].take();
        if value["error"].is_string() { Err(value.to_string()) } else { Ok(value) }
    }

    /// Loads the page's address with this at its end.
    pub async fn go(&self, end: &str) {
        self.send("/url", Some(json!({"url": format!("{}{end}", self.url)}))).await.unwrap();
    }

    pub async fn evaluate(&self, expression: &str) -> Result<Value, String> {
        self.send("/execute/sync", Some(json!({"script": format!("return {expression}"), "args": []}))).await
    }

    pub async fn text(&self, id: &str) -> String {
        self.evaluate(&format!("document.getElementById('{id}').innerText")).await.unwrap().as_str().unwrap().into()
    }

    /// Clicks the first link with this text that no dialog covers.
    pub async fn click(&self, text: &str) {
        let path = format!("(//dialog[@open] | //body[not(dialog[@open])])//a[contains(., {text:?})]");
        eventually(async || {
            let found = self.send("/element", Some(json!({"using": "xpath", "value": path}))).await?;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            self.send(&format!("/element/{id}/click"), Some(json!({}))).await
        })
        .await;
    }

    /// Waits until the filter shows exactly these servers for this text.
    pub async fn finds(&self, text: &str, servers: &[&str]) {
        self.go(&format!("#filter={}", text.replace('=', "%3D"))).await;
        self.reach("[...document.querySelectorAll('#grid button')].map(it => it.value)", json!(servers)).await;
    }

    pub async fn reach(&self, expression: &str, expected: Value) {
        eventually(async || {
            let value = self.evaluate(expression).await?;
            if value == expected { Ok(()) } else { Err(format!("{expression} is {value}")) }
        })
        .await;
    }

    pub async fn shows(&self, id: &str, text: &str) {
        self.reach(
            &format!("(text => text.includes({text:?}) || text)(document.getElementById('{id}').innerText)"),
            json!(true),
        )
        .await;
    }

    pub async fn press(&self, keys: &str) {
        let strokes: Value =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key}))).collect();
        self.send("/actions", Some(json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})))
            .await
            .unwrap();
    }

    pub async fn screenshot(&self, name: &str) {
        let folder = Path::new(DAVIT).parent().unwrap().with_file_name("screenshots");
        let png = BASE64_STANDARD.decode(self.send("/screenshot", None).await.unwrap().as_str().unwrap()).unwrap();
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join(name).with_extension("png"), png))
            .unwrap();
    }
}
