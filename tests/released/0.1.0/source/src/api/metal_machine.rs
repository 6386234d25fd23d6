//! Every public item of `metal_machine` 0.1.0. Made by public_api.py.

const _: std::time::Duration = metal_machine::LONG_LIVED;
const _: () = {
    fn fields_(it: &metal_machine::Machine) {
        match it {
            metal_machine::Machine { .. } => {}
        }
    }
    fn boot_once_from_network<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
    ) -> davit_sdk::Result<()> {
        <metal_machine::Machine>::boot_once_from_network(p0, p1)
    }
    fn set_boot_order<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
        p2: &'a [&'a str],
    ) -> davit_sdk::Result<()> {
        <metal_machine::Machine>::set_boot_order(p0, p1, p2)
    }
    fn power<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
        p2: metal_machine::PowerCommand,
    ) -> davit_sdk::Result<()> {
        <metal_machine::Machine>::power(p0, p1, p2)
    }
    fn reset<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
        p2: &'a [&'a str],
    ) -> davit_sdk::Result<()> {
        <metal_machine::Machine>::reset(p0, p1, p2)
    }
    fn open<'a>(
        p0: &'a metal_machine::access::Access,
        p1: &'a str,
        p2: davit_contract::ObjectRef,
    ) -> davit_sdk::Result<metal_machine::Machine> {
        <metal_machine::Machine>::open(p0, p1, p2)
    }
    fn read<'a>(p0: &'a metal_machine::Machine, p1: std::time::Duration) -> davit_sdk::Result<metal_machine::System> {
        <metal_machine::Machine>::read(p0, p1)
    }
    fn keep_watching<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
        p2: std::time::Duration,
    ) -> davit_sdk::Result<bool> {
        <metal_machine::Machine>::keep_watching(p0, p1, p2)
    }
    fn set_led<'a>(
        p0: &'a metal_machine::Machine,
        p1: &'a metal_machine::System,
        p2: &'a metal_api::Led,
    ) -> davit_sdk::Result<()> {
        <metal_machine::Machine>::set_led(p0, p1, p2)
    }
    fn traits_0(it: metal_machine::Machine) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_machine::PowerCommand) {
        match it {
            metal_machine::PowerCommand::On => {}
            metal_machine::PowerCommand::Shutdown => {}
            metal_machine::PowerCommand::ForceOff => {}
        }
    }
    fn goal(p0: metal_machine::PowerCommand) -> metal_api::PowerState {
        <metal_machine::PowerCommand>::goal(p0)
    }
    fn traits_0(it: metal_machine::PowerCommand) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: &'static str = metal_machine::SERVICE_ROOT;
const _: () = {
    fn fields_(it: &metal_machine::System) {
        match it {
            metal_machine::System { .. } => {}
        }
    }
    fn boot_order<'a>(p0: &'a metal_machine::System) -> Vec<&'a str> {
        <metal_machine::System>::boot_order(p0)
    }
    fn describe<'a>(p0: &'a metal_machine::System, p1: &'a mut metal_api::ServerStatus) {
        <metal_machine::System>::describe(p0, p1)
    }
    fn uri<'a>(p0: &'a metal_machine::System) -> &'a str {
        <metal_machine::System>::uri(p0)
    }
    fn uuid<'a>(p0: &'a metal_machine::System) -> Option<String> {
        <metal_machine::System>::uuid(p0)
    }
    fn power<'a>(p0: &'a metal_machine::System) -> metal_api::PowerState {
        <metal_machine::System>::power(p0)
    }
    fn is_made_by<'a>(p0: &'a metal_machine::System, p1: &'a str) -> bool {
        <metal_machine::System>::is_made_by(p0, p1)
    }
    fn can_boot<'a>(p0: &'a metal_machine::System) -> bool {
        <metal_machine::System>::can_boot(p0)
    }
    fn led<'a>(p0: &'a metal_machine::System) -> metal_api::Led {
        <metal_machine::System>::led(p0)
    }
    fn shows_led<'a>(p0: &'a metal_machine::System, p1: &'a metal_api::Led) -> bool {
        <metal_machine::System>::shows_led(p0, p1)
    }
    fn traits_0(it: metal_machine::System) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_machine::access::Access) {
        match it {
            metal_machine::access::Access { protocol, .. } => {
                let _: &metal_api::ProtocolName = protocol;
            }
        }
    }
    fn anonymous<'a>(
        p0: &'a str,
        p1: &'a metal_api::Protocol,
        p2: bool,
    ) -> davit_sdk::Result<metal_machine::access::Access> {
        <metal_machine::access::Access>::anonymous(p0, p1, p2)
    }
    fn to_bmc<'a>(p0: &'a metal_api::Bmc, p1: bool) -> davit_sdk::Result<metal_machine::access::Access> {
        <metal_machine::access::Access>::to_bmc(p0, p1)
    }
    fn to_server<'a>(p0: &'a metal_api::Server, p1: bool) -> davit_sdk::Result<metal_machine::access::Access> {
        <metal_machine::access::Access>::to_server(p0, p1)
    }
    fn open<'a>(p0: &'a metal_machine::access::Access) -> davit_sdk::Result<davit_sdk::redfish::Bmc> {
        <metal_machine::access::Access>::open(p0)
    }
    fn traits_0(it: metal_machine::access::Access) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn addresses<'a>(p0: &'a metal_api::Bmc) -> davit_sdk::Result<metal_api::EndpointSpec> {
        metal_machine::access::addresses(p0)
    }
};
const _: () = {
    fn insecure_setting() -> davit_contract::Setting {
        metal_machine::access::insecure_setting()
    }
};
const _: () = {
    fn permissions() -> [davit_contract::ObjectRule; 2] {
        metal_machine::access::permissions()
    }
};
const _: () = {
    fn resync_setting() -> davit_contract::Setting {
        metal_machine::access::resync_setting()
    }
};
const _: () = {
    fn allowable_values<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: &'a serde_json::Value,
        p2: &'a str,
    ) -> davit_sdk::Result<Vec<String>> {
        metal_machine::allowable_values(p0, p1, p2)
    }
};
const _: () = {
    fn check_identity<'a>(p0: &'a metal_api::Server, p1: &'a metal_machine::System) -> davit_sdk::Result<()> {
        metal_machine::check_identity(p0, p1)
    }
};
const _: () = {
    fn collection<'a>(p0: &'a davit_sdk::redfish::Bmc, p1: &'a str) -> davit_sdk::Result<String> {
        metal_machine::collection(p0, p1)
    }
};
const _: () = {
    fn fields_<'a>(it: &metal_machine::inventory::Survey<'a>) {
        match it {
            metal_machine::inventory::Survey { unreadable, .. } => {
                let _: &Vec<String> = unreadable;
            }
        }
    }
    fn of<'a>(p0: &'a metal_machine::Machine, p1: &'a metal_machine::System) -> metal_machine::inventory::Survey<'a> {
        <metal_machine::inventory::Survey<'a>>::of(p0, p1)
    }
    fn processors<'a>(
        p0: &'a mut metal_machine::inventory::Survey<'a>,
    ) -> davit_sdk::Result<Vec<metal_api::Processor>> {
        <metal_machine::inventory::Survey<'a>>::processors(p0)
    }
    fn storages<'a>(p0: &'a mut metal_machine::inventory::Survey<'a>) -> davit_sdk::Result<Vec<metal_api::Storage>> {
        <metal_machine::inventory::Survey<'a>>::storages(p0)
    }
};
const _: () = {
    fn links<'a>(p0: &'a serde_json::Value) -> impl Iterator<Item = &'a str> {
        metal_machine::links(p0)
    }
};
const _: () = {
    fn find<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: Option<&'a str>,
        p2: Option<&'a metal_machine::System>,
        p3: std::time::Duration,
    ) -> davit_sdk::Result<serde_json::Value> {
        metal_machine::manager::find(p0, p1, p2, p3)
    }
};
const _: () = {
    fn problem<'a>(p0: &'a str, p1: impl Into<String>) -> davit_contract::Error {
        metal_machine::problem(p0, p1)
    }
};
const _: () = {
    fn same_resource<'a>(p0: &'a str, p1: &'a str) -> bool {
        metal_machine::same_resource(p0, p1)
    }
};
const _: () = {
    fn systems<'a>(
        p0: &'a davit_sdk::redfish::Bmc,
        p1: std::time::Duration,
    ) -> davit_sdk::Result<Vec<davit_sdk::Result<metal_machine::System, String>>> {
        metal_machine::systems(p0, p1)
    }
};
const _: () = {
    fn text<'a>(p0: &'a serde_json::Value) -> Option<String> {
        metal_machine::text(p0)
    }
};
const _: () = {
    fn byte_orders<'a>(p0: &'a str) -> Vec<String> {
        metal_machine::uuid::byte_orders(p0)
    }
};
const _: () = {
    fn derived<'a>(p0: &'a str, p1: &'a str) -> String {
        metal_machine::uuid::derived(p0, p1)
    }
};
const _: () = {
    fn is_derived<'a>(p0: &'a str) -> bool {
        metal_machine::uuid::is_derived(p0)
    }
};
const _: () = {
    fn same<'a>(p0: &'a str, p1: &'a str) -> bool {
        metal_machine::uuid::same(p0, p1)
    }
};
