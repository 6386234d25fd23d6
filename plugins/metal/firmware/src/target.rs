//! The Server or BMC that a flow works on.

use std::time::Duration;

use davit_sdk::{
    LocalRef, Resource, Result, Stored, cache,
    redfish::{self, FRESH, path_of},
};
use metal_api::{Bmc, Server};
use metal_machine::{
    LONG_LIVED, Manager, System, access::Access, check_identity, manager, problem, same_resource, text,
};
use serde_json::Value;

use crate::Progress;

/// An indexed field of Servers.
pub const BMC_NAME: &str = "/spec/bmcRef/name";

pub trait Target: Resource {
    /// Where its Redfish resource shows the running firmware.
    const VERSION_PROPERTY: &str;
    /// Whether a flow on it needs one Server at most.
    const IS_ONE_SERVER: bool;

    fn access(&self, insecure: bool) -> Result<Access>;
    /// The path of its Redfish resource.
    fn locate(&self, bmc: &redfish::Bmc) -> Result<String>;
    /// The path of its BMC's own resource.
    fn locate_manager(&self, bmc: &redfish::Bmc) -> Result<String>;
    /// The Servers that must be in maintenance while it is changed.
    fn servers(&self) -> Result<Vec<Stored<Server>>>;
    /// Makes sure that these Servers are all the machines that a change would affect.
    fn check_reach(&self, servers: &[Stored<Server>], systems: &[Result<System, String>]) -> Result<()>;
    /// The reference to the one settings object that may write to it.
    fn governor(&mut self) -> &mut Option<LocalRef>;
}

impl Target for Server {
    const VERSION_PROPERTY: &str = "BiosVersion";
    const IS_ONE_SERVER: bool = true;

    fn access(&self, insecure: bool) -> Result<Access> {
        Access::to_server(self, insecure)
    }

    fn locate(&self, _: &redfish::Bmc) -> Result<String> {
        let missing = || problem("SystemNotFound", format!("Server {} has no spec.systemURI yet", self.name()));
        self.spec.system_uri().map(str::to_owned).ok_or_else(missing)
    }

    fn locate_manager(&self, bmc: &redfish::Bmc) -> Result<String> {
        find_manager(bmc, None, |system| stands_for(self, system))
    }

    fn servers(&self) -> Result<Vec<Stored<Server>>> {
        Ok(cache::get(None, self.name())?.into_iter().collect())
    }

    fn check_reach(&self, _: &[Stored<Server>], systems: &[Result<System, String>]) -> Result<()> {
        systems.iter().flatten().filter(|system| stands_for(self, system)).try_for_each(|own| check_identity(self, own))
    }

    fn governor(&mut self) -> &mut Option<LocalRef> {
        &mut self.spec.bios_settings_ref
    }
}

impl Target for Bmc {
    const VERSION_PROPERTY: &str = "FirmwareVersion";
    const IS_ONE_SERVER: bool = false;

    fn access(&self, insecure: bool) -> Result<Access> {
        Access::to_bmc(self, insecure)
    }

    fn locate(&self, bmc: &redfish::Bmc) -> Result<String> {
        self.locate_manager(bmc)
    }

    fn locate_manager(&self, bmc: &redfish::Bmc) -> Result<String> {
        find_manager(bmc, self.spec.bmc_uuid.as_deref().filter(|uuid| !uuid.is_empty()), System::can_boot)
    }

    fn servers(&self) -> Result<Vec<Stored<Server>>> {
        cache::search().field(BMC_NAME, self.name()).all()
    }

    fn check_reach(&self, servers: &[Stored<Server>], systems: &[Result<System, String>]) -> Result<()> {
        for system in systems {
            let unreadable = |link| problem("SystemUnreadable", format!("the BMC lists {link} and does not serve it"));
            let system = system.as_ref().map_err(unreadable)?;
            match servers.iter().find(|server| stands_for(server, system)) {
                Some(server) => check_identity(server, system)?,
                None if system.can_boot() => {
                    let message = format!("{} has no Server to take into maintenance", system.uri());
                    return Err(problem("ServerNotFound", message));
                }
                None => {}
            }
        }
        Ok(())
    }

    fn governor(&mut self) -> &mut Option<LocalRef> {
        &mut self.spec.bmc_settings_ref
    }
}

fn find_manager(bmc: &redfish::Bmc, uuid: Option<&str>, is_host: impl Fn(&System) -> bool) -> Result<String> {
    let systems = metal_machine::systems(bmc, LONG_LIVED)?;
    let manager = manager::find(bmc, uuid, systems.iter().flatten().find(|system| is_host(system)), LONG_LIVED)?;
    let link = manager.uri.ok_or_else(|| problem("ManagerNotFound", "the manager has no @odata.id"))?;
    Ok(path_of(&link).into())
}

fn stands_for(server: &Server, system: &System) -> bool {
    server.spec.system_uri().is_some_and(|uri| same_resource(uri, system.uri()))
}

/// A target and the connection to its BMC.
pub struct Site<T> {
    pub target: Stored<T>,
    pub bmc: redfish::Bmc,
}

impl<T: Target> Site<T> {
    /// Sends nothing.
    pub(crate) fn open(target: Stored<T>, insecure: bool) -> Result<Self> {
        Ok(Self { bmc: target.access(insecure)?.open()?, target })
    }

    pub fn uri(&self) -> Result<String> {
        self.target.locate(&self.bmc)
    }

    /// The target's system or manager.
    pub fn resource(&self, max_age: Duration) -> Result<Value> {
        self.bmc.get(&self.uri()?, max_age)?.success()
    }

    /// The manager that the target belongs to.
    pub fn manager(&self) -> Result<Manager> {
        self.bmc.get(&self.target.locate_manager(&self.bmc)?, FRESH)?.success().map(Manager::from)
    }

    /// The manager's power state, unless it is on. HPE's show none, and are.
    pub fn power_unless_on(&self) -> Result<Option<String>> {
        Ok(self.manager()?.power_state.filter(|power| power != "On"))
    }

    /// Settings are meant for one version. Returns what to wait for if another is running.
    pub fn await_version(&self, wanted: &str) -> Result<Option<Progress>> {
        let running = text(&self.resource(FRESH)?[T::VERSION_PROPERTY]).unwrap_or_default();
        let message = format!("the settings are for the version {wanted:?}, and the machine runs {running:?}");
        Ok((running != wanted).then(|| Progress::waiting_for("Version", message)))
    }

    /// The firmware that is running. An unknown version must never pass for a different one.
    pub fn version(&self, max_age: Duration) -> Result<String> {
        let missing = || problem("VersionUnknown", format!("the BMC shows no {}", T::VERSION_PROPERTY));
        text(&self.resource(max_age)?[T::VERSION_PROPERTY]).ok_or_else(missing)
    }
}
