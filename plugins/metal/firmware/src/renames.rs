//! The names that metal-operator's releases have had for a flow's conditions. No I/O.
//!
//! A journal is kept in the names of v0.5.0 and later. Older names are translated when it is read. While the flow runs,
//! the names of v0.2.0 to v0.4.0 are written too, so that those releases can resume it without repeating a step.

use davit_sdk::{Condition, Conditions, Truth};

use crate::journal::{ConditionName, steps::*};

/// A condition, its type from v0.2.0 to v0.4.0, and its type before those and in release 0.1.0.
pub struct Rename(ConditionName, &'static str, &'static str);

const RESET_BEFORE: Rename = Rename(RESET_BEFORE_WORK, "BMCResetIssued", "");

pub const OF_BIOS_VERSION: &[Rename] = &[
    RESET_BEFORE,
    Rename(IMAGE_SENT, "BIOSUpgradeIssued", "BIOSVersionUpgradeIssued"),
    Rename(TASK_ENDED, "BIOSUpgradeCompleted", "BIOSVersionUpgradeCompleted"),
    Rename(SEEN_OFF, "BIOSUpgradePowerOff", "BIOSVersionUpgradePowerOff"),
    Rename(SEEN_ON, "BIOSUpgradePowerOn", "BIOSVersionUpgradePowerOn"),
    Rename(VERSION_VERIFIED, "BIOSUpgradeVerification", "BIOSVersionUpgradeVerification"),
];

pub const OF_BMC_VERSION: &[Rename] = &[
    RESET_BEFORE,
    Rename(IMAGE_SENT, "", "BMCVersionUpgradeIssued"),
    Rename(TASK_ENDED, "", "BMCVersionUpgradeCompleted"),
    Rename(RESET_AFTER_UPDATE, "", "BMCVersionUpgradeReboot"),
    Rename(VERSION_VERIFIED, "", "BMCVersionUpgradeVerification"),
];

pub const OF_BIOS_SETTINGS: &[Rename] = &[
    RESET_BEFORE,
    Rename(STEP_STARTED, "BIOSSettingUpdateStartTime", "SettingUpdateStartTime"),
    Rename(STEP_POWERED_ON, "ServerPowerOnCondition", "TurnServerOnCondition"),
    Rename(STEP_SKIPS_REBOOT, "ServerRebootPostUpdateHasBeenIssued", "SkipServerRebootPostSettingUpdate"),
    Rename(STEP_WRITTEN, "", "IssueSettingsUpdate"),
    Rename(STEP_TIMED_OUT, "BIOSSettingsTimedOut", "TimedOutDuringSettingUpdate"),
    Rename(UNEXPECTED_PENDING, "", "UnknownPendingSettingStateCheck"),
    Rename(FOUND_PENDING, "BIOSSettingsCheckPendingSettings", "PendingSettingStateCheck"),
    Rename(DUPLICATE_KEYS, "BIOSSettingsDuplicateKeys", "DuplicateKeysCheck"),
    Rename(AWAITED_VERSION, "BIOSVersionUpdatePending", "PendingBIOSVersionUpdate"),
];

pub const OF_BMC_SETTINGS: &[Rename] = &[
    RESET_BEFORE,
    Rename(CHANGES_ISSUED, "BMCSettingsChangesIssued", ""),
    Rename(RESET_AFTER_SETTINGS, "BMCResetPostSettingApply", ""),
    Rename(CHANGES_VERIFIED, "BMCSettingsChangesVerified", ""),
];

/// Gives each step its current name. Where a step has several, the one that got furthest counts.
pub fn translate(journal: &mut Conditions, renames: &[Rename]) {
    let progress =
        |it: &Condition| [Truth::True, Truth::Unknown, Truth::False].iter().position(|status| *status == it.status);
    for Rename(name, middle, oldest) in renames {
        let recorded = [name.0, middle, oldest].into_iter().filter_map(|r#type| journal.get(r#type));
        let Some(furthest) = recorded.map(|it| renamed(it, *name)).min_by_key(progress) else { continue };
        journal.remove(middle);
        journal.remove(oldest);
        journal.restart(furthest);
    }
}

fn renamed(recorded: &Condition, ConditionName(r#type, done): ConditionName) -> Condition {
    let (status, reason) = match (recorded.status, recorded.reason.as_str()) {
        // From v0.2.0 on, this means that the reset has been requested on the BMC object, and must not be sent again.
        (Truth::False, "ResetIssued" | "BMCResetIssued") => (Truth::True, done),
        (status, "BiosUpgradeTaskFailed" | "BMCUpgradeTaskFailed" | TASK_FAILED) => (status, TASK_FAILED),
        (status, "IssueBIOSUpgradeFailed" | "IssueBMCUpgradeFailed") => (status, NOT_SENT),
        (Truth::True, reason) if reason != NO_RESET_REQUIRED => (Truth::True, done),
        other => other,
    };
    Condition { r#type: r#type.into(), status, reason: reason.into(), ..recorded.clone() }
}

/// Adds a copy of each step under its name from v0.2.0 to v0.4.0.
pub fn mirror(journal: &mut Conditions, renames: &[Rename]) {
    for Rename(name, middle, _) in renames.iter().filter(|Rename(_, middle, _)| !middle.is_empty()) {
        if let Some(step) = journal.get(name.0).cloned() {
            journal.restart(Condition { r#type: (*middle).into(), ..step });
        }
    }
}

#[cfg(test)]
mod tests {
    use davit_sdk::Timestamp;

    use super::*;

    fn journal(steps: &[(&str, bool, &str)]) -> Conditions {
        let mut journal = Conditions::default();
        steps.iter().for_each(|(r#type, holds, reason)| {
            journal.set(Condition::new(r#type, *holds, reason, "", Timestamp::UNIX_EPOCH))
        });
        journal
    }

    #[test]
    fn the_furthest_column_wins_and_a_failure_stays_one() {
        let mut found = journal(&[
            ("VersionUpgradeCompleted", false, "Running"),
            ("BIOSVersionUpgradeCompleted", true, "BiosUpgradeTaskFailed"),
        ]);
        translate(&mut found, OF_BIOS_VERSION);
        assert_eq!(found, journal(&[("VersionUpgradeCompleted", true, "UpgradeTaskFailed")]));
    }

    #[test]
    fn a_mirrored_journal_reads_as_it_was_written() {
        let written =
            journal(&[("ChangesIssued", true, "ChangesIssued"), ("ResetPostSettingApply", false, "ResetRequired")]);
        let mut stored = written.clone();
        mirror(&mut stored, OF_BMC_SETTINGS);
        assert!(stored.holds("BMCSettingsChangesIssued"));
        translate(&mut stored, OF_BMC_SETTINGS);
        assert_eq!(stored, written);
    }
}
