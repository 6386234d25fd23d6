#!/usr/bin/env python3
# sushy ships no type information.
# mypy: disable-error-code="import-untyped"
"""Check the simulator's built-in machine with sushy, OpenStack's Redfish client.

The simulator and Davit's own client could share a misreading of the standard, so a
third party checks it. The machine is left powered off.
"""

import argparse
import time
from http import HTTPStatus

import requests
import sushy
from sushy.auth import SessionAuth
from sushy.resources.system.system import System

POWER_TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.05
REQUEST_TIMEOUT_SECONDS = 10


def expect(what: str, actual: object, expected: object) -> None:
    """Exit with both values if they differ. Unlike assert, this survives python -O."""
    if actual != expected:
        raise SystemExit(f"FAILED {what}: expected {expected!r}, got {actual!r}")
    print(f"ok {what}")


def check_identity(system: System) -> None:
    expect("system", (system.manufacturer, system.model), ("Davit", "Simulated 1U"))
    (manager,) = system.managers
    expect("manager type", manager.manager_type, sushy.ManagerType.BMC)
    expect("graphical console", manager.graphical_console.service_enabled, True)
    expect("distinct UUIDs", len({system.uuid, manager.uuid} - {None}), 2)


def check_inventory(system: System) -> None:
    expect("memory", system.memory_summary.size_gib, 128)
    expect(
        "cores", [cpu.total_cores for cpu in system.processors.get_members()], [16, 16]
    )
    expect("NICs", len(system.ethernet_interfaces.summary), 2)
    (storage,) = system.storage.get_members()
    expect("drives", [drive.media_type for drive in storage.drives], ["SSD", "SSD"])
    volumes = storage.volumes.get_members()
    expect("volume", [volume.raid_type for volume in volumes], [sushy.RAIDType.RAID1])


def switch_power(
    system: System, reset: sushy.ResetType, wanted: sushy.PowerState
) -> None:
    system.reset_system(reset)
    deadline = time.monotonic() + POWER_TIMEOUT_SECONDS
    system.refresh()
    while system.power_state != wanted and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        system.refresh()
    expect(f"power after {reset.value}", system.power_state, wanted)


def check_network_boot(system: System) -> None:
    once = sushy.BootSourceOverrideEnabled.ONCE
    switch_power(system, sushy.ResetType.FORCE_OFF, sushy.PowerState.OFF)
    system.set_system_boot_options(target=sushy.BootSource.PXE, enabled=once)
    system.refresh()
    expect(
        "override",
        (system.boot.target, system.boot.enabled),
        (sushy.BootSource.PXE, once),
    )
    switch_power(system, sushy.ResetType.ON, sushy.PowerState.ON)
    expect(
        "used override", system.boot.enabled, sushy.BootSourceOverrideEnabled.DISABLED
    )
    switch_power(system, sushy.ResetType.GRACEFUL_SHUTDOWN, sushy.PowerState.OFF)


def token_status(url: str, token: str, verify: bool | str) -> int:
    headers = {"X-Auth-Token": token}
    response = requests.get(
        url, headers=headers, verify=verify, timeout=REQUEST_TIMEOUT_SECONDS
    )
    return response.status_code


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8000")
    parser.add_argument("user")
    parser.add_argument("password")
    parser.add_argument(
        "--ca-file", help="the BMC's certificate; without it, none is checked"
    )
    arguments = parser.parse_args()
    url: str = arguments.url.rstrip("/")
    verify: bool | str = arguments.ca_file or False

    auth = SessionAuth(arguments.user, arguments.password)
    try:
        service = sushy.Sushy(url, auth=auth, verify=verify)
        token = auth.get_session_key()
        system = service.get_system_collection().get_members()[0]
        expect("login", token_status(url + system.path, token, verify), HTTPStatus.OK)
        check_identity(system)
        check_inventory(system)
        check_network_boot(system)
    except sushy.exceptions.SushyError as error:
        raise SystemExit(f"FAILED {error}") from error
    finally:
        auth.close()
    expect(
        "logout",
        token_status(url + system.path, token, verify),
        HTTPStatus.UNAUTHORIZED,
    )


if __name__ == "__main__":
    main()
