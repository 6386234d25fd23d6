//! Answers reads with the tree's documents, updated with this BMC's state.

use std::time::Duration;

use http::{StatusCode, header};
use serde_json::{Value, json};

use super::Service;
use super::document_quirks::kind;
use super::etag::ETag;
use super::fault::{Fault, Message};
use super::odata;
use super::query::Query;
use super::route::Route;
use super::wire::{Reply, Request};
use crate::{ExtraQuirk, Quirk, boot, identity::Identity, machine::Machine};

/// When each kind of resource becomes ready, with quirk Q18. The wait starts at the first read of that kind, so that a
/// client sees it however late it connects.
#[derive(Default)]
pub(super) struct Readiness {
    systems: Option<Duration>,
    storage: Option<Duration>,
}

impl Service {
    pub(super) fn read(&mut self, request: &Request) -> Result<Reply, Fault> {
        let path = request.path();
        let query = Query::parse(request.query(), self.config.tree.root())?;
        let (mut document, mut tag) = self.resource(path)?;
        self.check_ready(&document)?;
        self.check_settings_shown(path)?;
        if self.apply_query(&mut document, path, &query)? {
            tag = ETag::of(&document);
        }

        let mut compress = self.has(Quirk::Q10a) && is_stored_compressed(path);
        if compress && request.accepts_gzip() == Some(false) {
            let text = "This resource exists only with Content-Encoding gzip.";
            return Err(Message::base("HeaderInvalid", text).status(406));
        }
        if self.has(Quirk::Q10b) && request.accepts_gzip() == Some(true) {
            compress = true;
            tag = tag.compressed();
        }

        let schema = odata::described_by(&document);
        let reply = if tag.is_cached_by(request, &self.config) {
            Reply::empty(StatusCode::NOT_MODIFIED)
        } else {
            let reply = Reply::json_bytes(StatusCode::OK, self.serialize(document, query.expands()));
            if compress { reply.gzip() } else { reply }
        };
        Ok(schema
            .iter()
            .fold(reply, |reply, schema| reply.header(header::LINK, schema))
            .header(header::ETAG, &tag.issued(&self.config))
            .header(header::ALLOW, self.route(path).allowed_methods()))
    }

    /// The resource at `path` as a client sees it now.
    pub(super) fn resource(&self, path: &str) -> Result<(Value, ETag), Fault> {
        let mut document = match self.route(path) {
            Route::Versions => json!({ "v1": "/redfish/v1/" }),
            Route::Sessions | Route::DisabledSessions => self.sessions_document(path),
            Route::Session(id) => self.session_document(id),
            Route::AccountService => self.account_service_document(path)?,
            Route::Accounts(_) => self.accounts_document(),
            Route::Account(_, id) => self.account_document(id),
            Route::System(system) => self.system_document(system)?,
            Route::Settings(system) => self.settings_document(&self.machines[system], path),
            Route::ResetInfo(system) => self.reset_info_document(system, path),
            Route::Bios(system, view) => self.bios_document(system, view, path)?,
            Route::ManagerAttributes(group, view) => {
                self.attributes_document(&self.manager.attributes[group], view, path)?
            }
            Route::NetworkProtocol => self.protocol_document(path)?,
            Route::Subscriptions => self.subscriptions.document(),
            Route::Subscription(id) => self.subscriptions.members[&id].clone(),
            Route::Task => self.task_document(path)?,
            Route::Job => self.job_document(path)?,
            Route::DellJobs => self.dell_jobs_document(path),
            Route::DellJob => self.dell_job_document(path)?,
            Route::Media(route) => self.media_document(route, path)?,
            Route::Root => self.plain_document(path)?,
            Route::Document => {
                let mut document = self.plain_document(path)?;
                self.show_firmware(path, &mut document);
                self.show_bios_registry(path, &mut document);
                self.show_update_service(&mut document);
                self.show_event_formats(path, &mut document);
                self.list_tasks(path, &mut document);
                document
            }
            Route::SystemReset(_)
            | Route::ManagerReset(_)
            | Route::ChangePassword(_)
            | Route::SimpleUpdate
            | Route::Push
            | Route::Metadata
            | Route::ServiceDocument
            | Route::TaskMonitor
            | Route::Missing => {
                return Err(Fault::not_found(path));
            }
        };
        if let Some(health) = self.health.get(path) {
            document["Status"]["Health"] = health.as_str().into();
        }
        self.show_virtual_media(&mut document);
        self.apply_document_quirks(path, &mut document)?;
        let tag = ETag::of(&document);
        set_if_present(&mut document, "@odata.etag", tag.issued(&self.config));
        Ok((document, tag))
    }

    pub(super) fn plain_document(&self, path: &str) -> Result<Value, Fault> {
        let stored = self.stored(path).filter(|document| document.get("error").is_none());
        let mut document = stored.ok_or_else(|| Fault::not_found(path))?.into_owned();
        Identity(self.config.index).replace_identifiers(&mut document);
        Ok(document)
    }

    fn system_document(&self, system: usize) -> Result<Value, Fault> {
        let machine = &self.machines[system];
        let mut document = self.plain_document(&machine.system.uri)?;
        document["PowerState"] = machine.power().as_str().into();
        if machine.omits_power_state {
            remove_property(&mut document, "PowerState");
        }
        if let Some(serial_number) = &machine.serial_number {
            document["SerialNumber"] = serial_number.as_str().into();
        }
        if let Some(uuid) = machine.shown_uuid(&self.config) {
            document["UUID"] = uuid.into();
        }
        if let Some(version) = &machine.bios.firmware.installed {
            document["BiosVersion"] = version.as_str().into();
        }
        if let Some(tag) = &machine.asset_tag {
            set_if_present(&mut document, "AssetTag", tag.as_str());
        }
        if let Some(indicator) = &machine.indicator {
            set_if_present(&mut document, "IndicatorLED", indicator.as_str());
            set_if_present(&mut document, "LocationIndicatorActive", indicator != "Off");
        }
        self.show_boot(machine, &mut document);
        if machine.system.settings_uri.is_none()
            && let Some(uri) = self.settings_uri(&machine.system)
        {
            document["@Redfish.Settings"] = json!({
                "@odata.type": "#Settings.v1_3_5.Settings",
                "SettingsObject": { "@odata.id": uri },
            });
        }
        if self.has(ExtraQuirk::W01)
            && let Some(action) = document.pointer_mut("/Actions/#ComputerSystem.Reset")
        {
            set_if_present(action, "ResetType@Redfish.AllowableValues", self.reset_types(system));
        }
        if let Some(uri) = self.reset_info_uri(&machine.system) {
            let action = &mut document["Actions"]["#ComputerSystem.Reset"];
            remove_property(action, "ResetType@Redfish.AllowableValues");
            action["@Redfish.ActionInfo"] = uri.into();
        }
        Ok(document)
    }

    fn settings_document(&self, machine: &Machine, path: &str) -> Value {
        let tree = &self.config.tree;
        let mut document = tree.get(path).cloned().unwrap_or_else(|| {
            json!({
                "@odata.id": path,
                "@odata.type": "#ComputerSystem.v1_20_0.ComputerSystem",
                "Id": "SD",
                "Name": "Pending Settings",
            })
        });
        if (self.has(Quirk::Q25a) || self.has(Quirk::Q25b))
            && let Some(boot) = tree.get(&machine.system.uri).and_then(|system| system.get("Boot"))
        {
            document["Boot"] = boot.clone();
            if self.has(Quirk::Q25b) {
                remove_property(&mut document["Boot"], boot::ENABLED);
                remove_property(&mut document["Boot"], boot::TARGET);
            }
        }
        self.show_boot(machine, &mut document);
        document
    }

    fn show_boot(&self, machine: &Machine, document: &mut Value) {
        let Some(shown) = document.get_mut("Boot") else { return };
        set_if_present(shown, boot::ENABLED, machine.boot_override.enabled.as_str());
        set_if_present(shown, boot::TARGET, machine.boot_override.target.as_str());
        set_if_present(shown, boot::MODE, machine.boot_override.mode.as_deref());
        set_if_present(shown, boot::ORDER, &*machine.boot_order);
        set_if_present(shown, "BootOrder@odata.count", machine.boot_order.len());
        set_if_present(shown, boot::HTTP_URI, machine.http_boot_uri.as_deref());
        if self.has(ExtraQuirk::V17) {
            remove_property(shown, boot::HTTP_URI);
        }
        if let Some(Value::Array(targets)) = shown.get_mut(format!("{}@Redfish.AllowableValues", boot::TARGET)) {
            targets.retain(|target| target != "UefiHttp" || !self.has(ExtraQuirk::V19));
            targets.extend(self.has(ExtraQuirk::V10).then(|| "UsbCd".into()));
        }
        if self.has(Quirk::Q23a) {
            remove_property(shown, boot::MODE);
        }
        if self.has(ExtraQuirk::R10) && machine.boot_override.target == "Pxe" {
            set_if_present(shown, boot::TARGET, "UefiBootNext");
        }
        if let Some(properties) = shown.as_object_mut().filter(|_| self.has(ExtraQuirk::R15)) {
            properties.retain(|name, _| !name.starts_with("BootSourceOverride"));
        }
    }

    fn check_ready(&mut self, document: &Value) -> Result<(), Fault> {
        if !self.has(Quirk::Q18) {
            return Ok(());
        }
        let (ready_at, id) = match kind(document) {
            "ComputerSystem" => (&mut self.readiness.systems, "IDRAC.2.8.SYS518"),
            "StorageCollection" => (&mut self.readiness.storage, "iLO.2.15.ResourceNotReadyRetry"),
            _ => return Ok(()),
        };
        let ready_at = ready_at.get_or_insert(self.now.saturating_add(self.config.not_ready_time));
        let seconds = ready_at.saturating_sub(self.now).as_nanos().div_ceil(1_000_000_000);
        if seconds == 0 {
            return Ok(());
        }
        let wait = Message::base("ServiceTemporarilyUnavailable", format!("Retry in {seconds} s."));
        let fault = Message::new(id, "The data is not ready yet.").status(503);
        Err(match kind(document) {
            "ComputerSystem" => fault.and(wait.arg(seconds.to_string())),
            _ => fault,
        })
    }
}

fn is_stored_compressed(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    path.contains("/registr") || path.contains("/bios")
}

/// Updates a property only where the document has it, so each vendor's tree keeps its shape.
pub(super) fn set_if_present(document: &mut Value, name: &str, value: impl Into<Value>) {
    if let Some(slot) = document.get_mut(name) {
        *slot = value.into();
    }
}

pub(super) fn remove_property(document: &mut Value, name: &str) {
    if let Some(properties) = document.as_object_mut() {
        properties.remove(name);
    }
}
