//! The plugin's settings, and the pool of UID blocks and SELinux labels that they define.

use std::{fmt::Display, str::FromStr, time::Duration};

use davit_sdk::{ErrorKind, Result, Setting, SettingType, runtime::duration};
use openshift_api::{Bitmap, Block, McsRange, UidRange};
use serde::Deserialize;

const UID_RANGE: &str = "uid-allocator-range";
const MCS_RANGE: &str = "mcs-allocator-range";
const REPAIR_INTERVAL: &str = "uid-repair-interval";
const DEFAULT_LABEL_STEP: u64 = 5;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    uid_allocator_range: String,
    mcs_allocator_range: String,
    mcs_labels_per_project: u64,
    #[serde(deserialize_with = "duration")]
    uid_repair_interval: Duration,
}

impl Settings {
    pub fn declared() -> Vec<Setting> {
        vec![
            Setting::new(UID_RANGE, SettingType::Text, "The UIDs to hand to namespaces, as FIRST-LAST/BLOCK-SIZE")
                .or("1000000000-1999999999/10000"),
            Setting::new(
                MCS_RANGE,
                SettingType::Text,
                "SELinux labels for namespaces, as PREFIX/PER-LABEL[,CATEGORIES]",
            )
            .or("s0:/2"),
            Setting::new("mcs-labels-per-project", SettingType::Number, "How far apart the labels of namespaces are")
                .or(&DEFAULT_LABEL_STEP.to_string()),
            Setting::new(REPAIR_INTERVAL, SettingType::Duration, "How often the UIDs of deleted namespaces are freed")
                .or("8h"),
        ]
    }
}

pub struct Pool {
    pub uids: UidRange,
    pub labels: McsRange,
    pub repair_interval: Duration,
    label_step: u64,
}

/// The UID block and SELinux label that one namespace gets.
pub struct Assignment {
    pub index: u64,
    pub block: Block,
    pub label: String,
}

fn parse<T: FromStr<Err: Display>>(setting: &str, text: &str) -> Result<T> {
    text.parse().map_err(|cause| ErrorKind::Invalid.because(format!("{setting} {text:?}: {cause}")))
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.uid_repair_interval < Duration::from_secs(1) {
            return Err(ErrorKind::Invalid.because(format!("{REPAIR_INTERVAL} must be at least 1s")));
        }
        Ok(Self {
            uids: parse(UID_RANGE, &settings.uid_allocator_range)?,
            labels: parse(MCS_RANGE, &settings.mcs_allocator_range)?,
            repair_interval: settings.uid_repair_interval,
            label_step: Some(settings.mcs_labels_per_project).filter(|step| *step > 0).unwrap_or(DEFAULT_LABEL_STEP),
        })
    }

    /// Counts the usable blocks: those that have an SELinux label and fit in the RangeAllocation's bitmap.
    pub fn size(&self) -> u64 {
        self.uids.block_count().min(self.labels.label_count().div_ceil(self.label_step)).min(Bitmap::CAPACITY)
    }

    /// Returns the assignments that are not taken, lowest first.
    pub fn free(&self, is_taken: impl Fn(u64) -> bool) -> impl Iterator<Item = Assignment> {
        (0..self.size()).filter(move |index| !is_taken(*index)).filter_map(|index| {
            Some(Assignment {
                index,
                block: self.uids.block(index)?,
                label: self.labels.label(index * self.label_step)?,
            })
        })
    }
}
