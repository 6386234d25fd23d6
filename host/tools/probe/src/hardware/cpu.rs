//! Lists the processors, one for each socket.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::sysfs;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Processor {
    id: i32,
    total_cores: usize,
    total_hardware_threads: usize,
    vendor: String,
    model: String,
    capabilities: Vec<String>,
}

/// One paragraph of `/proc/cpuinfo`.
struct Thread<'a> {
    fields: BTreeMap<&'a str, &'a str>,
    /// The threads that share this thread's core. Unlike `core_id`, the list differs between the dies of a socket.
    siblings: String,
}

pub fn read(root: &Path) -> Result<Vec<Processor>> {
    let path = root.join("proc/cpuinfo");
    let cpuinfo = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut sockets = BTreeMap::<i32, Vec<Thread>>::new();
    for paragraph in cpuinfo.split("\n\n") {
        let pairs = paragraph.lines().filter_map(|line| line.split_once(':'));
        let fields: BTreeMap<_, _> = pairs.map(|(name, value)| (name.trim(), value.trim())).collect();
        let Some(&number) = fields.get("processor") else { continue };
        // The topology comes from sysfs, because cpuinfo has none on Arm.
        let topology = root.join(format!("sys/devices/system/cpu/cpu{number}/topology"));
        let siblings = sysfs::text(&topology, "thread_siblings_list").unwrap_or_else(|| number.into());
        let socket = sysfs::number(&topology, "physical_package_id").unwrap_or(0);
        sockets.entry(socket).or_default().push(Thread { fields, siblings });
    }
    Ok(sockets.iter().map(|(id, threads)| processor(*id, threads)).collect())
}

fn processor(id: i32, threads: &[Thread]) -> Processor {
    let field = |x86, arm| threads[0].fields.get(x86).or(threads[0].fields.get(arm)).copied().unwrap_or_default();
    Processor {
        id,
        total_cores: BTreeSet::from_iter(threads.iter().map(|thread| &thread.siblings)).len(),
        total_hardware_threads: threads.len(),
        vendor: field("vendor_id", "CPU implementer").into(),
        model: field("model name", "CPU part").into(),
        capabilities: field("flags", "Features").split_whitespace().map(str::to_owned).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    #[test]
    fn threads_are_counted_by_socket_and_core() {
        let (fixture, mut cpuinfo) = (Fixture::new(), String::new());
        for (number, (socket, siblings)) in [("0", "0,2"), ("0", "1"), ("0", "0,2"), ("1", "3")].iter().enumerate() {
            cpuinfo += &format!("processor\t: {number}\nvendor_id\t: Acme\nmodel name\t: X: 1\nflags\t: fpu sse\n\n");
            let topology = [("physical_package_id", socket), ("thread_siblings_list", siblings)];
            fixture.write(&format!("sys/devices/system/cpu/cpu{number}/topology"), &topology);
        }
        fixture.write("proc", &[("cpuinfo", cpuinfo)]);
        let socket = |id, cores, threads| {
            json!({
                "id": id, "totalCores": cores, "totalHardwareThreads": threads,
                "vendor": "Acme", "model": "X: 1", "capabilities": ["fpu", "sse"],
            })
        };
        assert_eq!(json!(read(fixture.root()).unwrap()), json!([socket(0, 2, 3), socket(1, 1, 1)]));
    }

    #[test]
    fn arms_field_names_are_understood() {
        let fixture = Fixture::new();
        fixture.write("proc", &[("cpuinfo", "processor: 0\nFeatures: fp\nCPU implementer: 0x41\nCPU part: 0xd0c\n")]);
        let Processor { vendor, model, capabilities, .. } = read(fixture.root()).unwrap().remove(0);
        assert_eq!(json!([vendor, model, capabilities]), json!(["0x41", "0xd0c", ["fp"]]));
    }
}
