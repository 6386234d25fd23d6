//! Brings a machine's power in line with what is wanted. Pure.

use std::time::Duration;

use davit_sdk::{Timestamp, runtime::remaining};
use metal_api::{Power, PowerState, Readiness};
use metal_machine::PowerCommand;

use crate::{
    records::{PowerChange, Records},
    settings::Settings,
};

pub enum Sync {
    Met,
    Send(PowerChange),
    Wait(Readiness, Option<Duration>),
}

pub fn sync(wanted: &Power, actual: &PowerState, records: &impl Records, settings: &Settings, now: Timestamp) -> Sync {
    let first = match wanted {
        Power::On => PowerCommand::On,
        Power::Off => PowerCommand::Shutdown,
        Power::Unset | Power::Other(_) => return Sync::Met,
    };
    if *actual == first.goal() {
        return Sync::Met;
    }
    let send = |command, is_repeat| Sync::Send(PowerChange { command, sent: now, is_repeat });
    let underway = || Readiness::waiting_for("Power", format!("the machine is to be {wanted}"));
    let is_moving = matches!(actual, PowerState::PoweringOn | PowerState::PoweringOff);
    let overdue = || {
        let hint = if first == PowerCommand::Shutdown && !settings.enforce_power_off {
            "; --enforce-power-off would cut its power"
        } else {
            ""
        };
        let timeout = settings.power_polling_timeout;
        Readiness::stuck(
            "PowerTimedOut",
            format!("the machine is {actual}, not {wanted}, after more than {timeout:?}{hint}"),
        )
    };
    let pending = records.power_change().filter(|pending| pending.command.goal() == first.goal());
    // A change that somebody else began gets as long as one of ours.
    let moving_since = is_moving.then(|| records.moving_since().unwrap_or(now));
    let Some(since) = pending.map(|pending| pending.sent).or(moving_since) else { return send(first, false) };
    match remaining(since, settings.power_polling_timeout, now) {
        Some(left) => Sync::Wait(
            if pending.is_some_and(|pending| pending.is_repeat) { overdue() } else { underway() },
            Some(left),
        ),
        None if first == PowerCommand::Shutdown && settings.enforce_power_off => {
            send(PowerCommand::ForceOff, pending.is_some_and(|pending| pending.command == PowerCommand::ForceOff))
        }
        None if is_moving => Sync::Wait(overdue(), None),
        None => send(first, true),
    }
}
