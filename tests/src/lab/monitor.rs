//! Watches each step of a lab: serves machines their images, and checks the invariants.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use davit_sim::{PowerState, Service};
use davit_testkit::{Author, Bmcs, Observer, Step};
use parking_lot::Mutex;

use crate::{
    invariants::{self, Fleet, Invariants, Limits, Machine},
    objects::*,
};

pub struct Monitor {
    invariants: Invariants,
    pub is_enforcing: bool,
    /// The BMCs that have had a write. No plugin can have set a network boot on a machine of any other BMC.
    reached: BTreeSet<usize>,
}

impl Fleet for Bmcs {
    fn bmc_at(&self, host: &str, port: u16) -> Option<usize> {
        ["http", "https"].into_iter().find_map(|scheme| self.at(&format!("{scheme}://{host}:{port}")))
    }

    fn with_service<T>(&self, bmc: usize, look: impl FnOnce(&Service) -> T) -> Option<T> {
        self.service(bmc).map(look)
    }
}

impl Monitor {
    pub fn new(limits: Limits, is_enforcing: bool) -> Self {
        Self { invariants: Invariants::new(limits), is_enforcing, reached: BTreeSet::new() }
    }

    fn serve_images(&self, bmc: usize, bmcs: &mut Bmcs) {
        for system in 0..bmcs.service(bmc).map_or(0, |service| service.machines().len()) {
            let image = self.invariants.served_image(bmcs, Machine { bmc, system });
            let service = bmcs.service_mut(bmc).expect("it has machines");
            // Keep serving an image that is withdrawn between a power-on and the boot, a race that Davit cannot
            // prevent.
            if image.is_some() || service.machines()[system].power != PowerState::PoweringOn {
                service.set_network_image(system, image.as_deref());
            }
        }
    }
}

/// Shares the monitor between the lab and the rig, which owns its observers.
pub struct Shared(pub Arc<Mutex<Monitor>>);

impl Observer for Shared {
    fn observe(&mut self, step: Step, now: Duration, bmcs: &mut Bmcs) -> Result<(), String> {
        let monitor = &mut *self.0.lock();
        match step {
            Step::Written { author, target, object } => {
                let author =
                    if author == Author::Test { invariants::Author::Person } else { invariants::Author::Controller };
                monitor.invariants.written(bmcs, now, author, target, object);
                if target.kind == BOOT {
                    monitor.reached.iter().for_each(|bmc| monitor.serve_images(*bmc, bmcs));
                } else if target.kind == SERVER
                    && let Some(machine) = monitor.invariants.machine_of(bmcs, &target.name)
                {
                    monitor.serve_images(machine.bmc, bmcs);
                }
            }
            Step::Requested { bmc, path, body } => {
                monitor.invariants.requested(bmcs, now, bmc, path, body);
                monitor.reached.insert(bmc);
                monitor.serve_images(bmc, bmcs);
            }
            Step::Settled => {
                monitor.invariants.check(bmcs, now);
                monitor.invariants.settled();
            }
            _ => {}
        }
        let violation = monitor.invariants.violations.drain(..).next().filter(|_| monitor.is_enforcing);
        violation.map_or(Ok(()), |violation| Err(format!("an invariant broke after {now:?}: {violation}")))
    }
}
