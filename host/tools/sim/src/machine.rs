//! One machine behind a BMC: its power, its boots and the probe that a network boot starts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::{
    BmcConfig, Boot, BootOverride, BootSource, ExtraQuirk, Quirk,
    bios::Bios,
    firmware::Firmware,
    identity::{Identity, byte_swapped, uuid_from},
    tree::System,
};

const REMEMBERED_BOOTS: usize = 256;

/// The `PowerState` of a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerState {
    Off,
    PoweringOn,
    On,
    PoweringOff,
}

impl PowerState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "Off",
            Self::PoweringOn => "PoweringOn",
            Self::On => "On",
            Self::PoweringOff => "PoweringOff",
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let all = [Self::Off, Self::PoweringOn, Self::On, Self::PoweringOff];
        all.into_iter().find(|state| state.as_str() == text)
    }
}

/// A snapshot of one machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineView {
    pub uri: String,
    /// The `UUID` exactly as Redfish shows it.
    pub uuid: Option<String>,
    /// The UUID under which the machine registers.
    pub host_uuid: String,
    pub power: PowerState,
    pub boot_override: BootOverride,
    pub boot_order: Vec<String>,
    /// The latest 256 boots, oldest first.
    pub boots: Vec<BootSource>,
}

/// What a reset asks of the machine, whatever the vendor calls it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PowerCommand {
    On,
    Shutdown,
    ForceOff,
    Reboot,
    ForceRestart,
    PushButton,
    /// Interrupts the operating system and leaves the power alone.
    Nmi,
}

impl PowerCommand {
    pub fn for_reset_type(reset_type: &str) -> Option<Self> {
        Some(match reset_type {
            "On" | "ForceOn" => Self::On,
            // `Off` is Cray's name for a graceful shutdown.
            "GracefulShutdown" | "Off" => Self::Shutdown,
            "ForceOff" => Self::ForceOff,
            "GracefulRestart" => Self::Reboot,
            "ForceRestart" | "PowerCycle" | "FullPowerCycle" => Self::ForceRestart,
            "PushPowerButton" => Self::PushButton,
            "Nmi" => Self::Nmi,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy)]
enum Phase {
    Off,
    PoweringOn { until: Duration },
    SelfTest { until: Duration, source: BootSource },
    RunningFromDisk,
    RunningProbe { next_registration: Duration },
    PoweringOff { until: Duration, restart: bool },
}

pub(crate) struct Machine {
    pub system: Arc<System>,
    pub bios: Bios,
    /// The firmware of the other parts that have been flashed, by the URI of their entry in the inventory.
    pub parts: BTreeMap<String, Firmware>,
    /// When the machine last got a power command, and its state before that.
    pub last_command: Option<(Duration, PowerState)>,
    pub boot_override: BootOverride,
    pub boot_order: Arc<[String]>,
    /// The `IndicatorLED` that a client has set. `None` means the tree's value.
    pub indicator: Option<String>,
    /// The `AssetTag` that a client has set. `None` means the tree's value.
    pub(crate) asset_tag: Option<String>,
    pub host_uuid: String,
    /// The `UUID` that a test has set. `None` means the tree's value.
    pub uuid: Option<String>,
    /// The `SerialNumber` that a test has set. `None` means the tree's value.
    pub serial_number: Option<String>,
    /// The image that the next network boot loads.
    pub network_image: Option<String>,
    pub http_boot_uri: Option<String>,
    /// The URL of the ISO in the virtual drive that boots.
    pub medium: Option<String>,
    /// From when an imported configuration sends the next boot to the virtual drive (quirk V08).
    pub boots_medium_from: Option<Duration>,
    /// The last graceful request that the operating system has ignored: true for a restart, and false for a shutdown.
    pub ignored_request: Option<bool>,
    pub agent_runs: bool,
    pub omits_power_state: bool,
    pub ignores_shutdown: bool,
    /// Whether a configuration job forces the next boot to the disk (quirk Q23c).
    pub job_pending: bool,
    /// The latest boots, oldest first.
    pub boots: Vec<Boot>,
    /// How often the machine has booted, including the boots that have been dropped from `boots`.
    pub boot_count: usize,
    phase: Phase,
    /// The last power state that was added to `power_changes`, or the one that the machine started in.
    noted_power: PowerState,
    power_changes: Vec<PowerState>,
}

impl Machine {
    pub fn new(system: Arc<System>, config: &BmcConfig) -> Self {
        let until = config.power_delay;
        let power = config.power.unwrap_or(system.power);
        let phase = match power {
            PowerState::Off => Phase::Off,
            PowerState::PoweringOn => Phase::PoweringOn { until },
            PowerState::On => Phase::RunningFromDisk,
            PowerState::PoweringOff => Phase::PoweringOff { until, restart: false },
        };
        // A host has a UUID even when its BMC shows none.
        let uuid = system.uuid.clone().unwrap_or_else(|| uuid_from(&system.uri));
        Self {
            bios: Bios::new(&system),
            parts: BTreeMap::new(),
            last_command: None,
            boot_override: system.boot_override.clone(),
            boot_order: system.boot_order.clone(),
            indicator: None,
            asset_tag: None,
            host_uuid: Identity(config.index).uuid(&uuid).to_lowercase(),
            uuid: None,
            serial_number: None,
            network_image: None,
            http_boot_uri: None,
            medium: None,
            boots_medium_from: None,
            ignored_request: None,
            agent_runs: true,
            omits_power_state: false,
            ignores_shutdown: false,
            job_pending: false,
            phase,
            noted_power: power,
            power_changes: Vec::new(),
            boots: Vec::new(),
            boot_count: 0,
            system,
        }
    }

    pub fn power(&self) -> PowerState {
        match self.phase {
            Phase::Off => PowerState::Off,
            Phase::PoweringOn { .. } => PowerState::PoweringOn,
            Phase::PoweringOff { .. } => PowerState::PoweringOff,
            Phase::SelfTest { .. } | Phase::RunningFromDisk | Phase::RunningProbe { .. } => PowerState::On,
        }
    }

    /// The boot that the machine is running, unless it is off or still powering on. A machine that has been on since
    /// the simulation began counts as booted from its disk.
    pub fn running(&self) -> Option<Boot> {
        let first = Boot {
            at: Duration::ZERO,
            source: BootSource::Disk,
            image: None,
            target: None,
            url: None,
            is_install: false,
        };
        let is_up = matches!(self.power(), PowerState::On | PowerState::PoweringOff);
        is_up.then(|| self.boots.last().cloned().unwrap_or(first))
    }

    pub fn in_self_test(&self) -> bool {
        matches!(self.phase, Phase::PoweringOn { .. } | Phase::SelfTest { .. })
    }

    /// The `UUID` that Redfish shows.
    pub fn shown_uuid(&self, config: &BmcConfig) -> Option<String> {
        let uuid = self.uuid.clone().or_else(|| Some(Identity(config.index).uuid(self.system.uuid.as_ref()?)))?;
        Some(if config.has(Quirk::Q36) { byte_swapped(&uuid).to_uppercase() } else { uuid })
    }

    pub fn view(&self, config: &BmcConfig) -> MachineView {
        MachineView {
            uri: self.system.uri.clone(),
            uuid: self.shown_uuid(config),
            host_uuid: self.host_uuid.clone(),
            power: self.power(),
            boot_override: self.boot_override.clone(),
            boot_order: self.boot_order.to_vec(),
            boots: self.boots.iter().map(|boot| boot.source).collect(),
        }
    }

    pub fn command(&mut self, command: PowerCommand, now: Duration, config: &BmcConfig) {
        use PowerCommand::*;

        self.last_command = Some((now, self.power()));
        let until = now.saturating_add(config.power_delay);
        self.phase = match (command, self.phase) {
            (Nmi, _) | (Shutdown, Phase::Off) => self.phase,
            (ForceOff, _) => Phase::Off,
            (ForceRestart, _) | (On | Reboot | PushButton, Phase::Off) => Phase::PoweringOn { until },
            (_, Phase::PoweringOff { until, .. }) => {
                Phase::PoweringOff { until, restart: matches!(command, On | Reboot) }
            }
            (On, _) => self.phase,
            (Shutdown | Reboot | PushButton, _) if self.ignores_shutdown => {
                self.ignored_request = Some(command == Reboot);
                self.phase
            }
            (Shutdown | PushButton, _) => Phase::PoweringOff { until, restart: false },
            (Reboot, _) => Phase::PoweringOff { until, restart: true },
        };
        self.settle(now, config);
    }

    /// Puts the machine in a state at once, whatever its BMC and operating system would do.
    pub fn force(&mut self, state: PowerState, now: Duration, config: &BmcConfig) {
        let until = now.saturating_add(config.power_delay);
        self.phase = match state {
            _ if state == self.power() => self.phase,
            PowerState::Off => Phase::Off,
            PowerState::PoweringOn => Phase::PoweringOn { until },
            PowerState::On => self.boot(now, config),
            PowerState::PoweringOff => Phase::PoweringOff { until, restart: false },
        };
        self.settle(now, config);
    }

    /// Advances through every phase that has ended by `now`. Each phase starts at the time when the previous one ended,
    /// so the outcome does not depend on how often this is called.
    pub fn settle(&mut self, now: Duration, config: &BmcConfig) {
        loop {
            self.note_power(config);
            self.phase = match self.phase {
                Phase::PoweringOn { until } if until <= now && config.has(Quirk::Q21) => Phase::Off,
                Phase::PoweringOn { until } if until <= now => self.boot(until, config),
                Phase::SelfTest { until, source } if until <= now => match source {
                    BootSource::Network => Phase::RunningProbe { next_registration: until },
                    BootSource::Disk => Phase::RunningFromDisk,
                },
                Phase::PoweringOff { until, restart: true } if until <= now => {
                    Phase::PoweringOn { until: until.saturating_add(config.power_delay) }
                }
                Phase::PoweringOff { until, restart: false } if until <= now => Phase::Off,
                _ => return,
            };
        }
    }

    pub fn next_change(&self) -> Option<Duration> {
        match self.phase {
            Phase::Off | Phase::RunningFromDisk => None,
            Phase::PoweringOn { until } | Phase::SelfTest { until, .. } | Phase::PoweringOff { until, .. } => {
                Some(until)
            }
            Phase::RunningProbe { next_registration } => Some(next_registration),
        }
    }

    /// When the machine finishes powering on or off.
    pub fn next_power_change(&self) -> Option<Duration> {
        match self.phase {
            Phase::PoweringOn { until } | Phase::PoweringOff { until, .. } => Some(until),
            Phase::Off | Phase::SelfTest { .. } | Phase::RunningFromDisk | Phase::RunningProbe { .. } => None,
        }
    }

    /// The power states that the machine has entered since the last call, oldest first.
    pub fn take_power_changes(&mut self) -> Vec<PowerState> {
        std::mem::take(&mut self.power_changes)
    }

    /// Notes a new power state, unless it lasts no time and so no client can read it.
    fn note_power(&mut self, config: &BmcConfig) {
        let is_instant = config.power_delay.is_zero() && self.next_power_change().is_some();
        if !is_instant && self.power() != self.noted_power {
            self.noted_power = self.power();
            self.power_changes.push(self.noted_power);
        }
    }

    /// When the probe registers next, if it is running.
    pub fn next_registration(&mut self) -> Option<&mut Duration> {
        match &mut self.phase {
            Phase::RunningProbe { next_registration } => Some(next_registration),
            _ => None,
        }
    }

    /// Consumes the override. The result is `Cd` only if it leads to the virtual drive.
    fn next_target(&mut self, at: Duration, config: &BmcConfig) -> Option<String> {
        let is_imported = self.boots_medium_from.take_if(|from| *from <= at).is_some();
        match self.boot_override.consume() {
            _ if is_imported => Some("Cd".into()),
            Some(target) if target == "UsbCd" && config.has(ExtraQuirk::V10) => Some("Cd".into()),
            Some(target) if target == "Cd" && (config.needs_import() || config.has(ExtraQuirk::V10)) => None,
            target => target,
        }
    }

    fn boot(&mut self, at: Duration, config: &BmcConfig) -> Phase {
        self.bios.boot(at, config);
        self.parts.values_mut().for_each(Firmware::activate);
        let target = self.next_target(at, config);
        let (source, url) = match target.as_deref() {
            _ if std::mem::take(&mut self.job_pending) => (BootSource::Disk, None),
            Some("Pxe") => (BootSource::Network, None),
            Some("UefiHttp") => (BootSource::Network, self.http_boot_uri.clone()),
            Some("Cd") if self.medium.is_some() => (BootSource::Network, self.medium.clone()),
            None if self.boot_order.first().is_some_and(|it| self.system.network_entries.contains(it)) => {
                (BootSource::Network, None)
            }
            _ => (BootSource::Disk, None),
        };
        if self.boots.len() == REMEMBERED_BOOTS {
            self.boots.remove(0);
        }
        let image = self.network_image.clone().filter(|_| source == BootSource::Network);
        self.boots.push(Boot { at, source, image, target, url, is_install: false });
        self.boot_count += 1;
        Phase::SelfTest { until: at.saturating_add(config.boot_delay), source }
    }
}
