//! BIOS settings: writing them, Dell's configuration jobs, and the live parts of the registry.

use http::{StatusCode, header};
use serde_json::{Value, json};

use super::Service;
use super::attributes::{AttributeView, apply_time};
use super::fault::{Fault, Message};
use super::resource::{remove_property, set_if_present};
use super::task::{Progress, TaskReport};
use super::wire::{Reply, Request};
use crate::{Quirk, attributes::Attributes, bios::ConfigJob};

/// The path at which the BIOS attribute registry is served with quirk Q28.
pub(super) const NONSTANDARD_REGISTRY: &str = "/registries/BiosAttributeRegistry.json";

impl Service {
    pub(super) fn bios_route(&self, path: &str) -> Option<(usize, AttributeView)> {
        self.machines.iter().enumerate().find_map(|(system, machine)| {
            let set = machine.system.bios.as_ref()?;
            let respelled = self.has(Quirk::Q11) && set.uri.to_lowercase() == path;
            Some((system, if respelled { AttributeView::Current } else { AttributeView::of(set, path)? }))
        })
    }

    pub(super) fn bios_attributes(&self, system: usize) -> &Attributes {
        self.machines[system].bios.attributes.as_ref().expect("the system has a BIOS resource")
    }

    pub(super) fn bios_attributes_mut(&mut self, system: usize) -> &mut Attributes {
        self.machines[system].bios.attributes.as_mut().expect("the system has a BIOS resource")
    }

    pub(super) fn patch_bios(&mut self, system: usize, request: &Request) -> Result<Reply, Fault> {
        let changes = self.check_attributes(self.bios_attributes(system), request)?;
        if let Some(job) = self.machines[system].bios.unfinished_job(self.now) {
            let text = format!("The configuration job {} has not finished.", job.id);
            return Err(Message::new("IDRAC.2.8.SYS011", text).arg(&job.id).status(400));
        }

        let all_wait = self.has(Quirk::Q28);
        let attributes = self.bios_attributes_mut(system);
        let mut newly_pending = false;
        for (name, value) in changes {
            if !all_wait && attributes.set.reset_required(&name) == Some(false) {
                attributes.set(&name, value.clone());
            }
            let was_pending = attributes.pending(&name) == Some(&value);
            attributes.set_pending(&name, value);
            newly_pending |= !was_pending && attributes.pending(&name).is_some();
        }

        let done = Reply::done(&self.config);
        let on_reset = apply_time(request).is_some_and(|time| time == "OnReset");
        let uses_job = if self.has(Quirk::Q26) { on_reset } else { self.has(Quirk::Q29b) };
        if uses_job && newly_pending {
            let id = self.updates.next_task_id(self.config.tree.vendor());
            let location = self.task_uri(&id);
            self.machines[system].bios.job = Some(ConfigJob { id, ends_at: None });
            return Ok(done.status(StatusCode::ACCEPTED).header(header::LOCATION, &location));
        }
        Ok(if self.has(Quirk::Q26) { done.status(StatusCode::OK) } else { done })
    }

    /// The latest configuration job of each machine.
    pub(super) fn config_jobs(&self) -> impl Iterator<Item = TaskReport<'_>> {
        self.machines.iter().filter_map(|machine| {
            let job = machine.bios.job.as_ref()?;
            Some(TaskReport {
                id: &job.id,
                name: "Configure BIOS",
                progress: match job.ends_at {
                    None => Progress::Pending,
                    Some(end) if self.now < end => Progress::Running(20),
                    Some(_) => Progress::Completed,
                },
                payload: json!({
                    "HttpOperation": "PATCH",
                    "TargetUri": machine.system.bios.as_ref()?.settings_uri,
                }),
            })
        })
    }

    /// Applies the BMC's state and quirks to the documents of the BIOS attribute registry. All systems share one
    /// registry, whose `ReadOnly` flags follow the attributes of the first system.
    pub(super) fn show_bios_registry(&self, path: &str, document: &mut Value) {
        let Some(bios) = self.machines.iter().find_map(|it| it.bios.attributes.as_ref()) else {
            return;
        };
        let Some(registry) = &bios.set.registry else { return };
        if self.has(Quirk::Q28)
            && let Some(Value::Array(locations)) = document.get_mut("Location")
        {
            let is_ours = |it: &&mut Value| it["Uri"].as_str().is_some_and(|it| it.starts_with(&registry.uri));
            locations.iter_mut().filter(is_ours).for_each(|it| set_if_present(it, "Uri", NONSTANDARD_REGISTRY));
        }
        if (path == registry.uri || path == NONSTANDARD_REGISTRY)
            && let Some(Value::Array(entries)) = document.pointer_mut("/RegistryEntries/Attributes")
        {
            for entry in entries {
                let definition = entry["AttributeName"].as_str().and_then(|it| bios.set.definition(it));
                if let Some(definition) = definition.filter(|it| it.has_dependencies()) {
                    set_if_present(entry, "ReadOnly", bios.is_read_only(definition));
                }
                if self.has(Quirk::Q28) {
                    remove_property(entry, "ResetRequired");
                }
            }
        }
    }
}
