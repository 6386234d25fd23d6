//! Sums up a Server's status in the columns that people ask for.

use std::{cmp::Ordering, collections::BTreeMap};

use davit_contract::Resource;
use metal_api::{READY, Server, hardware::Size, health::Health, tenancy, version};
use serde::Serialize;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Column {
    Name,
    State,
    Power,
    Health,
    Vendor,
    Model,
    Serial,
    Bios,
    Cores,
    Memory,
    Disks,
    Gpus,
    Claim,
    Reason,
}

/// What is unknown is empty, or 0.
#[derive(Serialize)]
pub struct Facts {
    name: String,
    pub state: String,
    power: String,
    pub health: String,
    pub vendor: String,
    pub model: String,
    serial: String,
    pub bios: String,
    pub cores: i64,
    #[serde(rename = "memoryGiB")]
    pub memory_gib: i64,
    pub disks: i64,
    pub gpus: i64,
    claim: String,
    /// The reason of `Ready`, which shows when the other facts are old because the BMC cannot be used.
    reason: String,
    labels: BTreeMap<String, String>,
}

impl Facts {
    pub fn of(server: &Server) -> Self {
        let status = &server.status;
        let [gpus, memory_gib, cores, disks] = Size::of(status).figures();
        Self {
            name: server.name().into(),
            state: status.state.to_string(),
            power: status.power_state.to_string(),
            health: Health::of(server).map(Health::as_str).unwrap_or_default().into(),
            vendor: status.manufacturer.clone().unwrap_or_default(),
            model: status.model.clone().unwrap_or_default(),
            serial: status.serial_number.clone().unwrap_or_default(),
            bios: status.bios_version.clone().unwrap_or_default(),
            cores,
            memory_gib,
            disks,
            gpus,
            claim: tenancy::tenant(server).map(tenancy::qualified_name).unwrap_or_default(),
            reason: status.conditions.get(READY).map(|ready| ready.reason.clone()).unwrap_or_default(),
            labels: server.metadata.labels.clone(),
        }
    }

    pub fn cell(&self, column: Column) -> String {
        match column {
            Column::Name => self.name.clone(),
            Column::State => self.state.clone(),
            Column::Power => self.power.clone(),
            Column::Health => self.health.clone(),
            Column::Vendor => self.vendor.clone(),
            Column::Model => self.model.clone(),
            Column::Serial => self.serial.clone(),
            Column::Bios => self.bios.clone(),
            Column::Cores => self.cores.to_string(),
            Column::Memory => self.memory_gib.to_string(),
            Column::Disks => self.disks.to_string(),
            Column::Gpus => self.gpus.to_string(),
            Column::Claim => self.claim.clone(),
            Column::Reason => self.reason.clone(),
        }
    }

    /// Orders numbers by their value, also inside a text, so that `node-9` comes before `node-10`.
    pub fn compare(&self, other: &Self, column: Column) -> Ordering {
        version::compare(&self.cell(column), &other.cell(column))
    }
}
