//! Sums up a Server's hardware, and writes that into labels which selectors and claims can ask for.

use davit_sdk::{Labels, Requirement, Selector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Processor, Quantity, ServerStatus};

pub const VENDOR: &str = "davit.dev/vendor";
pub const MODEL: &str = "davit.dev/model";
pub const ARCHITECTURE: &str = "davit.dev/architecture";
pub const CORES: &str = "davit.dev/cores";
pub const MEMORY_GIB: &str = "davit.dev/memory-gib";
pub const DISKS: &str = "davit.dev/disks";
pub const GPUS: &str = "davit.dev/gpus";
pub const LABELS: [&str; 7] = [VENDOR, MODEL, ARCHITECTURE, CORES, MEMORY_GIB, DISKS, GPUS];
/// The labels of a [`Size`], with the scarcest resource first.
pub const SIZE_LABELS: [&str; 4] = [GPUS, MEMORY_GIB, CORES, DISKS];

const MAX_LABEL_LENGTH: usize = 63;

/// The least hardware that a Server must have. The claim takes the smallest Server that has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Minimums {
    /// The number of processor cores.
    #[schemars(range(min = 0))]
    pub cores: Option<i64>,
    /// The memory in GiB.
    #[serde(rename = "memoryGiB")]
    #[schemars(range(min = 0))]
    pub memory_gib: Option<i64>,
    /// The number of drives.
    #[schemars(range(min = 0))]
    pub disks: Option<i64>,
    /// The number of GPUs.
    #[schemars(range(min = 0))]
    pub gpus: Option<i64>,
}

/// The figures of [`SIZE_LABELS`], in that order. `None` is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size([Option<i64>; 4]);

impl Size {
    pub fn of(status: &ServerStatus) -> Self {
        let cores = processors(status, "CPU").filter_map(|it| it.total_cores).map(i64::from).reduce(|a, b| a + b);
        let gpus = (!status.processors.is_empty()).then(|| processors(status, "GPU").count() as i64);
        let memory = status.total_system_memory.as_ref().and_then(Quantity::to_bytes);
        let drives = status.storages.iter().flat_map(|storage| &storage.drives);
        let disks = drives.filter(|drive| drive.state.as_deref() != Some("Absent")).count() as i64;
        Self([gpus, memory.map(|bytes| (bytes >> 30) as i64), cores, (!status.storages.is_empty()).then_some(disks)])
    }

    /// Reads the size from labels, whose values `label` looks up by their position in [`SIZE_LABELS`].
    pub fn from_values<'a>(label: impl Fn(usize) -> Option<&'a String>) -> Self {
        Self(std::array::from_fn(|at| label(at)?.parse().ok()))
    }

    pub fn from_labels(labels: &Labels) -> Self {
        Self::from_values(|at| labels.get(SIZE_LABELS[at]))
    }

    /// The GPUs, the memory in GiB, the cores and the disks, with 0 for an unknown figure.
    pub fn figures(self) -> [i64; 4] {
        self.0.map(Option::unwrap_or_default)
    }

    /// Says which minimum is not met, as a phrase to follow the Server's name.
    pub fn shortfall(self, minimums: &Minimums) -> Option<String> {
        let wanted = [minimums.gpus, minimums.memory_gib, minimums.cores, minimums.disks];
        let mut figures = self.0.into_iter().zip(wanted).zip(["GPUs", "GiB of memory", "cores", "disks"]);
        figures.find_map(|((actual, wanted), unit)| {
            let wanted = wanted.filter(|wanted| *wanted > actual.unwrap_or_default())?;
            Some(match actual {
                Some(actual) => format!("has {actual} {unit}, and the claim needs {wanted}"),
                None => format!("is not known to have {wanted} {unit}"),
            })
        })
    }

    /// Narrows a selector to the Servers that have this size.
    pub fn narrow(self, selector: &Selector) -> Selector {
        let mut narrowed = selector.clone();
        narrowed.match_labels.extend(self.labels());
        let unknown = SIZE_LABELS.into_iter().zip(self.0).filter(|(_, figure)| figure.is_none());
        let absent = |key: &str| Requirement { key: key.into(), operator: "DoesNotExist".into(), values: Vec::new() };
        narrowed.match_expressions.extend(unknown.map(|(key, _)| absent(key)));
        narrowed
    }

    fn labels(self) -> impl Iterator<Item = (String, String)> {
        SIZE_LABELS.into_iter().zip(self.0).filter_map(|(key, figure)| Some((key.into(), figure?.to_string())))
    }
}

fn processors<'a>(status: &'a ServerStatus, wanted: &'a str) -> impl Iterator<Item = &'a Processor> {
    status.processors.iter().filter(move |it| it.r#type.as_deref().unwrap_or("CPU") == wanted)
}

/// The processors' architecture, as Kubernetes and OCI images name it.
pub fn architecture(status: &ServerStatus) -> Option<&'static str> {
    let mut names = processors(status, "CPU").flat_map(|cpu| [&cpu.instruction_set, &cpu.architecture]).flatten();
    names.find_map(|name| match name.as_str() {
        "x86-64" | "x86" => Some("amd64"),
        "ARM-A64" | "ARM" => Some("arm64"),
        _ => None,
    })
}

/// Sets a label for each fact that the status has. Any other label stays, since a rollout that selects by it would
/// otherwise drop a machine whose status was lost.
pub fn write_labels(status: &ServerStatus, labels: &mut Labels) {
    let texts = [status.manufacturer.as_deref(), status.model.as_deref(), architecture(status)];
    let named = [VENDOR, MODEL, ARCHITECTURE].into_iter().zip(texts);
    labels.extend(named.filter_map(|(key, text)| Some((key.into(), label_value(text?)?))));
    labels.extend(Size::of(status).labels());
}

/// The words of a text in lower case, joined by hyphens.
fn label_value(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut value = Vec::from_iter(words).join("-").to_ascii_lowercase();
    value.truncate(MAX_LABEL_LENGTH);
    Some(value.trim_end_matches('-').to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_valid_label_or_none() {
        let long = format!("{} b", "a".repeat(62));
        let values = ["Dell Inc.", " ThinkSystem SR650 -[7X06]- ", "曙光", "", &long].map(label_value);
        assert_eq!(values.map(Option::unwrap_or_default), ["dell-inc", "thinksystem-sr650-7x06", "", "", &long[..62]]);
    }

    #[test]
    fn a_lost_status_removes_no_label() {
        let mut labels = Labels::from(LABELS.map(|key| (key.into(), "1".into())));
        write_labels(&ServerStatus::default(), &mut labels);
        assert_eq!(Vec::from_iter(labels.values()), ["1"; 7]);
    }
}
