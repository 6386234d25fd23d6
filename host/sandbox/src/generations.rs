//! The generations of the WIT that this host serves, and the choice of one for a component.

use semver::{Version, VersionReq};

use crate::{LoadError, adapter::Generation, v0_1};

const PACKAGE: &str = "davit:operator/";

/// Every generation that has been released, newest first. None is ever removed.
pub const GENERATIONS: &[Generation] = &[v0_1::GENERATION];

/// Returns the position of the generation that serves all of a component's imports and exports.
pub fn choose<'a>(generations: &[Generation], interfaces: impl Iterator<Item = &'a str>) -> Result<usize, LoadError> {
    let versions = interfaces.filter(|name| name.starts_with(PACKAGE));
    let mut chosen = None;
    for version in versions.map(|name| name.split_once('@').map_or("(none)", |(_, version)| version)) {
        let Some(position) = generations.iter().position(|generation| serves(generation, version)) else {
            let supported: Vec<_> = generations.iter().map(|generation| generation.versions).collect();
            return Err(LoadError::ContractVersion { found: version.into(), supported: supported.join(" and ") });
        };
        let (first_position, first_version) = *chosen.get_or_insert((position, version));
        if first_position != position {
            return Err(LoadError::MixedVersions(first_version.into(), version.into()));
        }
    }
    // A component that names no interface of ours fails later, with the name of the export that it lacks.
    Ok(chosen.map_or(0, |(position, _)| position))
}

fn serves(generation: &Generation, version: &str) -> bool {
    let requirement = VersionReq::parse(generation.versions).expect("a generation's versions are a semver requirement");
    Version::parse(version).is_ok_and(|version| requirement.matches(&version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_gets_the_generation_that_it_was_built_for() {
        let generations = [Generation { versions: "0.2.x", ..v0_1::GENERATION }, v0_1::GENERATION];
        let choose = |versions: [&str; 2]| {
            let names = versions.map(|version| format!("davit:operator/cache@{version}"));
            let interfaces = names.iter().map(String::as_str).chain(["wasi:io/poll@0.2.0"]);
            choose(&generations, interfaces).map_err(|error| error.to_string())
        };
        assert_eq!(choose(["0.1.0", "0.1.7"]), Ok(1));
        assert_eq!(choose(["0.2.1", "0.2.1"]), Ok(0));
        assert_eq!(
            choose(["0.1.0", "0.10.0"]).unwrap_err(),
            "it was built for contract version 0.10.0, and this host supports 0.2.x and 0.1.x"
        );
        assert_eq!(
            choose(["0.1.0", "0.2.0"]).unwrap_err(),
            "it mixes the incompatible contract versions 0.1.0 and 0.2.0"
        );
    }
}
