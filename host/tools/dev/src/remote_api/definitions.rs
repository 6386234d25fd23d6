//! Installs CustomResourceDefinitions, and waits until the API server acts on them.

use davit_apiserver::DEFINITION;
use davit_contract::{Change, Error, ErrorKind, Kind, ObjectRef, PatchOptions, Write};
use http::header;
use serde_json::{Value, json};

use super::server::Server;

/// The API server takes this finalizer off a definition once it has removed the definition's objects.
const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

pub struct Installed {
    source: Value,
    /// The last session that asked for this definition.
    pub session: u64,
}

impl Installed {
    pub fn defines(&self, kind: &Kind) -> bool {
        self.source["spec"]["names"]["kind"] == *kind.kind && self.source["spec"]["group"] == kind.group()
    }
}

impl Server {
    pub async fn define(&mut self, source: Value) -> Result<(), Error> {
        let target = DEFINITION.named(text(&source["metadata"]["name"]));
        if self.definitions.get(&target.name).is_none_or(|installed| installed.source != source) {
            self.discard_left_over(&target).await?;
            self.install(&target, source.clone()).await?;
        }
        self.definitions.insert(target.name, Installed { source, session: self.session });
        Ok(())
    }

    /// The API server shows nowhere which schema is in force. Printer columns change together with the schema, so each
    /// installation gets a column of its own to wait for.
    async fn install(&mut self, target: &ObjectRef, mut definition: Value) -> Result<(), Error> {
        self.installations += 1;
        let marker = format!("installation-{}-marker", self.installations);
        for version in definition["spec"]["versions"].as_array_mut().into_iter().flatten() {
            version["additionalPrinterColumns"] = json!([{"name": marker, "type": "string", "jsonPath": ".kind"}]);
        }
        self.cluster.write(&Write { target: target.clone(), change: forced_apply(definition.clone()) }).await?;
        self.await_service(target).await?;
        for kind in served_kinds(&definition) {
            let path = format!("/apis/{}/{}?limit=1", kind.api_version, text(&definition["spec"]["names"]["plural"]));
            let has_marker = async || {
                let request =
                    http::Request::get(&path).header(header::ACCEPT, "application/json;as=Table;g=meta.k8s.io;v=v1");
                let request =
                    request.body(Vec::new()).map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?;
                Ok(self.client.request_text(request).await.ok().filter(|table| table.contains(&marker)))
            };
            self.wait_for(target, has_marker).await?;
        }
        Ok(())
    }

    /// Removes a definition from an earlier session, since some of its fields could not be changed.
    async fn discard_left_over(&mut self, target: &ObjectRef) -> Result<(), Error> {
        if self.definitions.get(&target.name).is_some_and(|installed| installed.session != self.session) {
            self.erase(target).await?;
            self.definitions.remove(&target.name);
        }
        Ok(())
    }

    /// Makes a definition that `define` has installed an ordinary object, because a test is about to write it as one.
    pub async fn hand_over_definition(&mut self, write: &mut Write) -> Result<(), Error> {
        self.discard_left_over(&write.target).await?;
        if self.definitions.remove(&write.target.name).is_some() {
            self.created.insert(write.target.clone());
            if let Change::Create(document) = &write.change {
                write.change = forced_apply(document.clone());
            }
        }
        Ok(())
    }

    /// Waits for the API server's own reaction to the write of a definition, and returns the definition after that.
    pub async fn settle_definition(&mut self, target: &ObjectRef, reply: &Value) -> Result<Option<Value>, Error> {
        if reply["metadata"]["deletionTimestamp"].is_null() && !reply["spec"].is_null() {
            self.await_service(target).await?;
        } else {
            self.await_cleanup(target).await?;
            self.forget_discovery();
        }
        self.get(target).await
    }

    pub async fn await_cleanup(&self, target: &ObjectRef) -> Result<(), Error> {
        let is_clean = async || {
            let definition = self.get(target).await?.unwrap_or_default();
            Ok(items(&definition["metadata"]["finalizers"]).all(|it| it != CLEANUP).then_some(()))
        };
        self.wait_for(target, is_clean).await
    }

    async fn await_service(&mut self, target: &ObjectRef) -> Result<(), Error> {
        self.forget_discovery();
        let established = async || {
            let definition = self.get(target).await?.unwrap_or_default();
            let with = |name: &str, status: &str| {
                items(&definition["status"]["conditions"]).find(|it| it["type"] == name && it["status"] == status)
            };
            if let Some(refusal) = with("NamesAccepted", "False") {
                return Err(ErrorKind::Invalid.because(format!("{target}: {}", text(&refusal["message"]))));
            }
            Ok(with("Established", "True").is_some().then_some(definition))
        };
        let mut definition = self.wait_for(target, established).await?;
        // For five seconds after it has established a definition, the API server delays each creation by two.
        let mut conditions = definition["status"]["conditions"].take();
        for condition in conditions.as_array_mut().into_iter().flatten() {
            condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z");
        }
        let change = Change::Patch(json!({"status": {"conditions": conditions}}), PatchOptions::of_status());
        self.cluster.write(&Write { target: target.clone(), change }).await?;
        for kind in served_kinds(&definition) {
            self.wait_for(target, async || Ok(self.cluster.discover(&kind).await.ok())).await?;
        }
        Ok(())
    }
}

fn forced_apply(definition: Value) -> Change {
    Change::Patch(definition, PatchOptions { apply_as: Some("davit-dev".into()), ..PatchOptions::default() })
}

fn served_kinds(definition: &Value) -> impl Iterator<Item = Kind> {
    let spec = &definition["spec"];
    items(&spec["versions"]).filter(|version| version["served"] == true).map(|version| Kind {
        api_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])).into(),
        kind: text(&spec["names"]["kind"]).to_owned().into(),
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
