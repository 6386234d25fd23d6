//! The model test's accidents: things that go wrong by mistake.

use davit_contract::{Kind, ObjectRef};
use davit_sim::{PowerState, Quirk};
use davit_testkit::{Mishap, Propagation};
use davit_tests::objects::*;
use serde_json::json;

use super::{
    site::{Outcome, POLL_SECONDS, Site, is_live, name_of, origin},
    work,
};

/// The operator's default `--restore-grace-period`, in seconds.
const RESTORE_GRACE: u64 = 60;

fn any_object(site: &mut Site, usual: &[Kind]) -> Option<ObjectRef> {
    let firmware = [site.flow.kind(), site.flow.set_kind()];
    let kinds: Vec<_> = usual.iter().cloned().chain(firmware).filter(|kind| !site.lab.list(kind).is_empty()).collect();
    let kind = site.rng.choice(kinds)?;
    site.any(&kind).as_ref().map(target_of)
}

fn any_propagation(site: &mut Site) -> Propagation {
    site.pick(&[Propagation::Background, Propagation::Background, Propagation::Foreground, Propagation::Orphan])
}

pub fn delete_an_object(site: &mut Site) -> Outcome {
    if let Some(target) = any_object(site, &[BMC, BMC, SERVER, BOOT, BOOT, MAINTENANCE, BMC_SECRET]) {
        let how = any_propagation(site);
        site.attempt(format!("{target} is deleted ({how:?})"), site.lab.delete_with(&target, how));
    }
    Ok(())
}

/// Tries to delete a random Server. Deleting a claimed Server succeeds only with the force annotation.
pub fn delete_a_server(site: &mut Site) -> Outcome {
    let Some(server) = site.any(&SERVER) else { return Ok(()) };
    let (target, is_forced) = (target_of(&server), site.rng.bool());
    if is_forced {
        site.lab.patch(&target, forced());
    }
    site.attempt(format!("{target} is deleted (forced: {is_forced})"), site.lab.try_delete(&target));
    let Some(holder) = server["spec"]["serverClaimRef"]["name"].as_str().map(|name| local(&CLAIM, name)) else {
        return Ok(());
    };
    let is_guarded = !is_forced && server["metadata"]["annotations"][FORCE].is_null();
    if is_guarded && is_live(&site.lab.get(&holder)) {
        site.pass(0)?;
        if site.lab.get(&target)["metadata"]["uid"] != server["metadata"]["uid"] {
            return Err(format!("{target} went while {holder} held it"));
        }
    }
    Ok(())
}

/// Somebody strips an object's finalizers and deletes it.
pub fn lose_an_object(site: &mut Site) -> Outcome {
    let Some(target) = any_object(site, &[CLAIM, CLAIM, CLAIM, SERVER, SERVER, BMC, BOOT, MAINTENANCE]) else {
        return Ok(());
    };
    // Let the operator record the claim on other objects first, or its loss would leave no trace to go by.
    if target.kind == CLAIM {
        site.catch_up()?;
    }
    site.tell(format!("{target} vanishes"));
    site.lose(&target);
    Ok(())
}

pub fn lose_a_status(site: &mut Site) -> Outcome {
    if let Some(target) = any_object(site, &[SERVER, SERVER, CLAIM, BMC, BOOT, MAINTENANCE]) {
        site.tell(format!("{target} loses its status"));
        site.lab.lose_status(&target);
    }
    Ok(())
}

/// Erases every object and restores a backup. The backup is fresh, since Davit trusts what it restores.
pub fn lose_everything(site: &mut Site) -> Outcome {
    site.catch_up()?;
    let marked = site.any(&SERVER).as_ref().map(target_of);
    let mark = json!({"metadata": {"labels": {"row": site.fresh_name("row")}}});
    marked.iter().for_each(|server| site.lab.patch(server, mark.clone()));
    let (keeps_owners, is_down, pause) = (site.one_in(6), site.one_in(4), site.pick(&[0, 2, 2, 20]));
    let backup = if keeps_owners { site.lab.backup_with_owners() } else { site.lab.backup() };
    let mut kinds = backup.kinds();
    if !site.one_in(4) {
        site.rng.shuffle(&mut kinds);
    }
    let order: Vec<_> = kinds.iter().map(|kind| &*kind.kind).collect();
    site.tell(format!(
        "all is lost, and restored {pause}s apart (owners: {keeps_owners}, operator down: {is_down}): {order:?}"
    ));
    site.lab.stop_plugins();
    site.lab.lose_everything();
    if !is_down {
        site.lab.restart();
    }
    for kind in &kinds {
        site.lab.restore_kind(&backup, kind);
        site.pass(pause)?;
    }
    site.catch_up()?;
    // If the operator creates a Server before the restore does, the Server in the backup is skipped.
    let is_in_time = !keeps_owners && pause * (kinds.len() as u64) < RESTORE_GRACE;
    match marked.filter(|server| is_in_time && !has(&site.lab.get(server), &mark)) {
        Some(server) => Err(format!("{server} is not the one from the backup")),
        None => Ok(()),
    }
}

/// Whether a BMC may be created from its manifest, which records no tenant. That is unsafe while a claim is lost, since
/// Davit treats a machine as new if no claim, Server or BMC records its tenant.
fn may_apply_a_manifest(site: &Site) -> bool {
    site.lost.iter().all(|object| object["kind"] != "ServerClaim")
}

pub fn make_a_bmc_again(site: &mut Site) -> Outcome {
    let names: Vec<_> = site.bmcs.keys().cloned().collect();
    let name = site.pick(&names);
    if may_apply_a_manifest(site) { replace_bmc(site, &name) } else { Ok(()) }
}

fn replace_bmc(site: &mut Site, name: &str) -> Outcome {
    let how = any_propagation(site);
    site.attempt(format!("BMC {name} is deleted ({how:?})"), site.lab.delete_with(&BMC.named(name), how));
    site.pause()?;
    site.attempt(format!("BMC {name} is made from its manifest"), site.lab.try_create(site.bmcs[name].0.clone()));
    Ok(())
}

pub fn list_a_bmc_twice(site: &mut Site) -> Outcome {
    if !may_apply_a_manifest(site) {
        return Ok(());
    }
    // The name sorts before or after the original's.
    let (machine, prefix) = (site.rng.usize(..site.ports.len()), site.pick(&["a", "z"]));
    let (name, port) = (site.fresh_name(prefix), site.ports[machine]);
    let host = site.pick(&["127.0.0.1", "127.0.0.2", "localhost"]);
    site.lab.alias_bmc(&origin(port), &format!("http://{host}:{port}"));
    site.tell(format!("BMC {name} is made for m{machine}, at {host}"));
    site.add_bmc(bmc(&name, port).with(json!({"spec": {"access": {"ip": host}}})), machine);
    if site.rng.bool() {
        site.pass(8)?;
        for bmc in [name, format!("m{machine}")] {
            work::add_claim(site, Some(&SERVER.named(&format!("{bmc}-system-0"))));
        }
    }
    Ok(())
}

/// Moves a BMC to another port. On metal-operator's CRDs, that takes deleting and recreating the BMC object.
pub fn move_a_bmc(site: &mut Site) -> Outcome {
    let machine = site.any_machine();
    let (name, from) = (format!("m{machine}"), site.ports[machine]);
    let has_twin = site.bmcs.values().filter(|(_, listed)| *listed == machine).count() > 1;
    if has_twin || !may_apply_a_manifest(site) || !is_live(&site.lab.get(&BMC.named(&name))) {
        return Ok(());
    }
    let port = from + 10;
    site.tell(format!("the BMC of {name} moves to port {port}"));
    site.lab.move_bmc(&origin(from), &origin(port));
    site.ports[machine] = port;
    site.bmcs.insert(name.clone(), (bmc(&name, port), machine));
    site.lost.retain(|object| name_of(object) != name);
    site.pause()?;
    if site.lab.variant.pruning {
        return replace_bmc(site, &name);
    }
    site.tell(format!("BMC {name} is edited to match"));
    site.lab.patch(&BMC.named(&name), json!({"spec": {"protocol": protocol(port)}}));
    Ok(())
}

/// Switches a machine's power behind Davit's back. A free machine that is switched on boots its disk, and is often
/// claimed before anybody notices.
pub fn switch_power_by_hand(site: &mut Site) -> Outcome {
    let machine = site.rng.usize(..site.ports.len());
    let is_on = site.service(machine, |service| service.running(0).is_some());
    let states: &[_] = match is_on {
        true if site.rng.bool() => &[PowerState::Off, PowerState::On],
        true => &[PowerState::Off],
        false => &[PowerState::On],
    };
    site.tell(format!("m{machine} is switched {states:?} by hand"));
    states.iter().for_each(|state| site.service(machine, |service| service.set_power(0, *state)));
    if !is_on && site.rng.bool() {
        work::add_claim(site, Some(&SERVER.named(&format!("m{machine}-system-0"))));
    }
    Ok(())
}

pub fn make_a_machine_misbehave(site: &mut Site) -> Outcome {
    let machine = site.any_machine();
    match site.rng.usize(..5) {
        0 | 1 => {
            site.tell(format!("the BMC of m{machine} omits PowerState for a while"));
            site.service(machine, |service| service.set_omits_power_state(0, true));
            site.pass(POLL_SECONDS)?;
            site.service(machine, |service| service.set_omits_power_state(0, false));
        }
        2 | 3 => {
            site.tell(format!("m{machine} neither starts nor shuts down for a while"));
            set_stubborn(site, machine, true);
            work::flip_power(site)?;
            site.pass(100)?;
            set_stubborn(site, machine, false);
        }
        _ => {
            let uuid = format!("00000000-0000-4000-8000-{:012x}", site.rng.u32(..));
            site.tell(format!("the UUID of m{machine} changes"));
            site.service(machine, |service| service.set_uuid(0, &uuid));
            site.has_changed_a_uuid = true;
        }
    }
    Ok(())
}

fn set_stubborn(site: &Site, machine: usize, is_stubborn: bool) {
    site.service(machine, |service| {
        service.set_ignores_shutdown(is_stubborn);
        service.set_quirk(Quirk::Q21, is_stubborn);
    });
}

pub fn disturb_the_controllers(site: &mut Site) -> Outcome {
    match site.rng.usize(..3) {
        _ if !site.lab.has_plugins() => site.catch_up()?,
        0 => {
            site.tell("the operator stops");
            site.lab.stop_plugins();
        }
        1 => {
            site.lab.marks_boot_ready ^= true;
            site.tell(if site.lab.marks_boot_ready {
                "the boot controller starts"
            } else {
                "the boot controller stops"
            });
        }
        _ => {
            let (mut countdown, mishap) = (site.rng.i32(1..12), site.pick(&Mishap::ALL));
            site.tell(format!("effect {countdown} from now meets with {mishap:?}"));
            site.lab.sabotage(move |_| {
                countdown -= 1;
                (countdown == 0).then_some(mishap)
            });
        }
    }
    Ok(())
}
