//! Every public item of `metal_api` 0.1.0. Made by public_api.py.

const _: fn(metal_api::BiosSettings) -> davit_sdk::Object<metal_api::BiosSettingsSpec> = |it| it;
const _: fn(metal_api::BiosSettingsSet) -> davit_sdk::Object<metal_api::BiosSettingsSetSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BiosSettingsSetSpec) {
        match it {
            metal_api::BiosSettingsSetSpec { server_selector, bios_settings_template, rollout, .. } => {
                let _: &davit_contract::Selector = server_selector;
                let _: &Option<metal_api::BiosSettingsTemplate> = bios_settings_template;
                let _: &Option<metal_api::Rollout> = rollout;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosSettingsSetSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosSettingsSetStatus) {
        match it {
            metal_api::BiosSettingsSetStatus {
                selected,
                available,
                pending,
                in_progress,
                completed,
                failed,
                waiting,
                observed_generation,
                conditions,
                ..
            } => {
                let _: &i32 = selected;
                let _: &i32 = available;
                let _: &i32 = pending;
                let _: &i32 = in_progress;
                let _: &i32 = completed;
                let _: &i32 = failed;
                let _: &i32 = waiting;
                let _: &Option<i64> = observed_generation;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosSettingsSetStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosSettingsSpec) {
        match it {
            metal_api::BiosSettingsSpec { template, server_ref, .. } => {
                let _: &metal_api::BiosSettingsTemplate = template;
                let _: &Option<davit_sdk::LocalRef> = server_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosSettingsSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosSettingsStatus) {
        match it {
            metal_api::BiosSettingsStatus { flow, flow_state, last_applied_time, .. } => {
                let _: &metal_api::FlowStatus = flow;
                let _: &Vec<metal_api::FlowStepStatus> = flow_state;
                let _: &Option<jiff::Timestamp> = last_applied_time;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosSettingsStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosSettingsTemplate) {
        match it {
            metal_api::BiosSettingsTemplate { version, settings_flow, terms, server_maintenance_ref, .. } => {
                let _: &String = version;
                let _: &Vec<metal_api::FlowStep> = settings_flow;
                let _: &metal_api::Terms = terms;
                let _: &Option<davit_sdk::FullRef> = server_maintenance_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosSettingsTemplate,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::BiosVersion) -> davit_sdk::Object<metal_api::BiosVersionSpec> = |it| it;
const _: fn(metal_api::BiosVersionSet) -> davit_sdk::Object<metal_api::BiosVersionSetSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BiosVersionSetSpec) {
        match it {
            metal_api::BiosVersionSetSpec { server_selector, bios_version_template, rollout, .. } => {
                let _: &davit_contract::Selector = server_selector;
                let _: &Option<metal_api::BiosVersionTemplate> = bios_version_template;
                let _: &Option<metal_api::Rollout> = rollout;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosVersionSetSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosVersionSetStatus) {
        match it {
            metal_api::BiosVersionSetStatus {
                selected,
                available,
                pending,
                in_progress,
                completed,
                failed,
                waiting,
                observed_generation,
                conditions,
                ..
            } => {
                let _: &i32 = selected;
                let _: &i32 = available;
                let _: &i32 = pending;
                let _: &i32 = in_progress;
                let _: &i32 = completed;
                let _: &i32 = failed;
                let _: &i32 = waiting;
                let _: &Option<i64> = observed_generation;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosVersionSetStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosVersionSpec) {
        match it {
            metal_api::BiosVersionSpec { template, server_ref, .. } => {
                let _: &metal_api::BiosVersionTemplate = template;
                let _: &Option<davit_sdk::LocalRef> = server_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosVersionSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BiosVersionTemplate) {
        match it {
            metal_api::BiosVersionTemplate { update, terms, server_maintenance_ref, .. } => {
                let _: &metal_api::Update = update;
                let _: &metal_api::Terms = terms;
                let _: &Option<davit_sdk::FullRef> = server_maintenance_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BiosVersionTemplate,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::Bmc) -> davit_sdk::Object<metal_api::BmcSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BmcSecret) {
        match it {
            metal_api::BmcSecret { metadata, data, string_data, immutable, r#type, .. } => {
                let _: &davit_sdk::Metadata = metadata;
                let _: &std::collections::BTreeMap<String, String> = data;
                let _: &std::collections::BTreeMap<String, String> = string_data;
                let _: &Option<bool> = immutable;
                let _: &Option<String> = r#type;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSecret,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema
    + davit_sdk::Resource {
        it
    }
};
const _: fn(metal_api::BmcSettings) -> davit_sdk::Object<metal_api::BmcSettingsSpec> = |it| it;
const _: fn(metal_api::BmcSettingsSet) -> davit_sdk::Object<metal_api::BmcSettingsSetSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BmcSettingsSetSpec) {
        match it {
            metal_api::BmcSettingsSetSpec { bmc_selector, bmc_settings_template, rollout, .. } => {
                let _: &davit_contract::Selector = bmc_selector;
                let _: &Option<metal_api::BmcSettingsTemplate> = bmc_settings_template;
                let _: &Option<metal_api::Rollout> = rollout;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSettingsSetSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcSettingsSetStatus) {
        match it {
            metal_api::BmcSettingsSetStatus {
                selected,
                available,
                pending,
                in_progress,
                completed,
                failed,
                waiting,
                observed_generation,
                conditions,
                ..
            } => {
                let _: &i32 = selected;
                let _: &i32 = available;
                let _: &i32 = pending;
                let _: &i32 = in_progress;
                let _: &i32 = completed;
                let _: &i32 = failed;
                let _: &i32 = waiting;
                let _: &Option<i64> = observed_generation;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSettingsSetStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcSettingsSpec) {
        match it {
            metal_api::BmcSettingsSpec { template, bmc_ref, .. } => {
                let _: &metal_api::BmcSettingsTemplate = template;
                let _: &Option<davit_sdk::LocalRef> = bmc_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSettingsSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcSettingsTemplate) {
        match it {
            metal_api::BmcSettingsTemplate { version, settings, terms, server_maintenance_refs, .. } => {
                let _: &String = version;
                let _: &std::collections::BTreeMap<String, String> = settings;
                let _: &metal_api::Terms = terms;
                let _: &Vec<metal_api::MaintenanceEntry> = server_maintenance_refs;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSettingsTemplate,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcSpec) {
        match it {
            metal_api::BmcSpec {
                access,
                endpoint_ref,
                bmc_secret_ref,
                protocol,
                console_protocol,
                bmc_uuid,
                bmc_settings_ref,
                ..
            } => {
                let _: &Option<metal_api::EndpointSpec> = access;
                let _: &Option<davit_sdk::LocalRef> = endpoint_ref;
                let _: &davit_sdk::LocalRef = bmc_secret_ref;
                let _: &metal_api::Protocol = protocol;
                let _: &Option<metal_api::ConsoleProtocol> = console_protocol;
                let _: &Option<String> = bmc_uuid;
                let _: &Option<davit_sdk::LocalRef> = bmc_settings_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcStatus) {
        match it {
            metal_api::BmcStatus {
                ip,
                mac_address,
                manufacturer,
                model,
                sku,
                serial_number,
                firmware_version,
                power_state,
                state,
                conditions,
                ..
            } => {
                let _: &Option<String> = ip;
                let _: &Option<String> = mac_address;
                let _: &Option<String> = manufacturer;
                let _: &Option<String> = model;
                let _: &Option<String> = sku;
                let _: &Option<String> = serial_number;
                let _: &Option<String> = firmware_version;
                let _: &Option<String> = power_state;
                let _: &Option<String> = state;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::BmcVersion) -> davit_sdk::Object<metal_api::BmcVersionSpec> = |it| it;
const _: fn(metal_api::BmcVersionSet) -> davit_sdk::Object<metal_api::BmcVersionSetSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BmcVersionSetSpec) {
        match it {
            metal_api::BmcVersionSetSpec { bmc_selector, bmc_version_template, rollout, .. } => {
                let _: &davit_contract::Selector = bmc_selector;
                let _: &Option<metal_api::BmcVersionTemplate> = bmc_version_template;
                let _: &Option<metal_api::Rollout> = rollout;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcVersionSetSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcVersionSetStatus) {
        match it {
            metal_api::BmcVersionSetStatus {
                selected,
                available,
                pending,
                in_progress,
                completed,
                failed,
                waiting,
                observed_generation,
                conditions,
                ..
            } => {
                let _: &i32 = selected;
                let _: &i32 = available;
                let _: &i32 = pending;
                let _: &i32 = in_progress;
                let _: &i32 = completed;
                let _: &i32 = failed;
                let _: &i32 = waiting;
                let _: &Option<i64> = observed_generation;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcVersionSetStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcVersionSpec) {
        match it {
            metal_api::BmcVersionSpec { template, bmc_ref, .. } => {
                let _: &metal_api::BmcVersionTemplate = template;
                let _: &Option<davit_sdk::LocalRef> = bmc_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcVersionSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BmcVersionTemplate) {
        match it {
            metal_api::BmcVersionTemplate { update, terms, server_maintenance_refs, .. } => {
                let _: &metal_api::Update = update;
                let _: &metal_api::Terms = terms;
                let _: &Vec<metal_api::MaintenanceEntry> = server_maintenance_refs;
            }
        }
    }
    fn traits_0(
        it: metal_api::BmcVersionTemplate,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::BootConfiguration) -> davit_sdk::Object<metal_api::BootConfigurationSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::BootConfigurationSpec) {
        match it {
            metal_api::BootConfigurationSpec { server_ref, image, ignition_secret_ref, .. } => {
                let _: &davit_sdk::LocalRef = server_ref;
                let _: &Option<String> = image;
                let _: &Option<davit_sdk::LocalRef> = ignition_secret_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::BootConfigurationSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BootConfigurationStatus) {
        match it {
            metal_api::BootConfigurationStatus { state, .. } => {
                let _: &metal_api::BootState = state;
            }
        }
    }
    fn traits_0(
        it: metal_api::BootConfigurationStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BootEntry) {
        match it {
            metal_api::BootEntry { name, priority, device, .. } => {
                let _: &String = name;
                let _: &i64 = priority;
                let _: &String = device;
            }
        }
    }
    fn traits_0(
        it: metal_api::BootEntry,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BootState) {
        match it {
            metal_api::BootState::Unset => {}
            metal_api::BootState::Pending => {}
            metal_api::BootState::Ready => {}
            metal_api::BootState::Error => {}
            metal_api::BootState::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::BootState) -> &'a str {
        <metal_api::BootState>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::BootState,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::BootTemplate) {
        match it {
            metal_api::BootTemplate { name, spec, .. } => {
                let _: &String = name;
                let _: &metal_api::BootConfigurationSpec = spec;
            }
        }
    }
    fn traits_0(
        it: metal_api::BootTemplate,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ClaimPhase) {
        match it {
            metal_api::ClaimPhase::Unset => {}
            metal_api::ClaimPhase::Unbound => {}
            metal_api::ClaimPhase::Bound => {}
            metal_api::ClaimPhase::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::ClaimPhase) -> &'a str {
        <metal_api::ClaimPhase>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::ClaimPhase,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ConsoleProtocol) {
        match it {
            metal_api::ConsoleProtocol { name, port, .. } => {
                let _: &String = name;
                let _: &i32 = port;
            }
        }
    }
    fn NAMES() -> [&'static str; 3] {
        <metal_api::ConsoleProtocol>::NAMES
    }
    fn traits_0(
        it: metal_api::ConsoleProtocol,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Drive) {
        match it {
            metal_api::Drive { name, media_type, r#type, capacity, vendor, model, state, .. } => {
                let _: &Option<String> = name;
                let _: &Option<String> = media_type;
                let _: &Option<String> = r#type;
                let _: &Option<metal_api::Quantity> = capacity;
                let _: &Option<String> = vendor;
                let _: &Option<String> = model;
                let _: &Option<String> = state;
            }
        }
    }
    fn traits_0(
        it: metal_api::Drive,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::Endpoint) -> davit_sdk::Object<metal_api::EndpointSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::EndpointSpec) {
        match it {
            metal_api::EndpointSpec { mac_address, ip, .. } => {
                let _: &Option<String> = mac_address;
                let _: &Option<String> = ip;
            }
        }
    }
    fn traits_0(
        it: metal_api::EndpointSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::EndpointStatus) {
        match it {
            metal_api::EndpointStatus { conditions, .. } => {
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::EndpointStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::FlowState) {
        match it {
            metal_api::FlowState::Unset => {}
            metal_api::FlowState::Pending => {}
            metal_api::FlowState::InProgress => {}
            metal_api::FlowState::Processing => {}
            metal_api::FlowState::Applied => {}
            metal_api::FlowState::Completed => {}
            metal_api::FlowState::Failed => {}
            metal_api::FlowState::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::FlowState) -> &'a str {
        <metal_api::FlowState>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::FlowState,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::FlowStatus) {
        match it {
            metal_api::FlowStatus { state, conditions, observed_generation, failed_attempts, .. } => {
                let _: &metal_api::FlowState = state;
                let _: &davit_sdk::Conditions = conditions;
                let _: &Option<i64> = observed_generation;
                let _: &i32 = failed_attempts;
            }
        }
    }
    fn traits_0(
        it: metal_api::FlowStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::FlowStep) {
        match it {
            metal_api::FlowStep { name, priority, settings, .. } => {
                let _: &String = name;
                let _: &i32 = priority;
                let _: &std::collections::BTreeMap<String, String> = settings;
            }
        }
    }
    fn traits_0(
        it: metal_api::FlowStep,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::FlowStepStatus) {
        match it {
            metal_api::FlowStepStatus { name, priority, flow_state, last_applied_time, conditions, .. } => {
                let _: &Option<String> = name;
                let _: &Option<i32> = priority;
                let _: &metal_api::FlowState = flow_state;
                let _: &Option<jiff::Timestamp> = last_applied_time;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::FlowStepStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn conditions<'a, This: metal_api::HasConditions>(p0: &'a mut This) -> &'a mut davit_sdk::Conditions {
        <This as metal_api::HasConditions>::conditions(p0)
    }
    fn report<'a, This: metal_api::HasConditions>(
        p0: &'a mut davit_sdk::Stored<This>,
        p1: &'a metal_api::Readiness,
        p2: impl FnOnce(&mut This),
    ) -> davit_sdk::Result<()> {
        <This as metal_api::HasConditions>::report(p0, p1, p2)
    }
    fn report_failure<'a, This: metal_api::HasConditions>(
        p0: &'a mut davit_sdk::Stored<This>,
        p1: davit_contract::Error,
    ) -> davit_contract::Error {
        <This as metal_api::HasConditions>::report_failure(p0, p1)
    }
};
const _: () = {
    fn fields_(it: &metal_api::Image) {
        match it {
            metal_api::Image { uri, transfer_protocol, secret_ref, .. } => {
                let _: &String = uri;
                let _: &Option<String> = transfer_protocol;
                let _: &Option<davit_sdk::LocalRef> = secret_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::Image,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::InlineBmc) {
        match it {
            metal_api::InlineBmc { address, protocol, bmc_secret_ref, .. } => {
                let _: &String = address;
                let _: &metal_api::Protocol = protocol;
                let _: &davit_sdk::LocalRef = bmc_secret_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::InlineBmc,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::LabelLimit) {
        match it {
            metal_api::LabelLimit { key, limit, .. } => {
                let _: &String = key;
                let _: &i32 = limit;
            }
        }
    }
    fn traits_0(
        it: metal_api::LabelLimit,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Led) {
        match it {
            metal_api::Led::Unset => {}
            metal_api::Led::Lit => {}
            metal_api::Led::Blinking => {}
            metal_api::Led::Off => {}
            metal_api::Led::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::Led) -> &'a str {
        <metal_api::Led>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::Led,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::MaintenanceEntry) {
        match it {
            metal_api::MaintenanceEntry { server_maintenance_ref, .. } => {
                let _: &Option<davit_sdk::FullRef> = server_maintenance_ref;
            }
        }
    }
    fn traits_0(
        it: metal_api::MaintenanceEntry,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::MaintenancePolicy) {
        match it {
            metal_api::MaintenancePolicy::Unset => {}
            metal_api::MaintenancePolicy::OwnerApproval => {}
            metal_api::MaintenancePolicy::Enforced => {}
            metal_api::MaintenancePolicy::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::MaintenancePolicy) -> &'a str {
        <metal_api::MaintenancePolicy>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::MaintenancePolicy,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::MaintenanceState) {
        match it {
            metal_api::MaintenanceState::Unset => {}
            metal_api::MaintenanceState::Pending => {}
            metal_api::MaintenanceState::InMaintenance => {}
            metal_api::MaintenanceState::Failed => {}
            metal_api::MaintenanceState::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::MaintenanceState) -> &'a str {
        <metal_api::MaintenanceState>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::MaintenanceState,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::NetworkInterface) {
        match it {
            metal_api::NetworkInterface { name, ip, mac_address, .. } => {
                let _: &String = name;
                let _: &String = ip;
                let _: &String = mac_address;
            }
        }
    }
    fn traits_0(
        it: metal_api::NetworkInterface,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Power) {
        match it {
            metal_api::Power::Unset => {}
            metal_api::Power::On => {}
            metal_api::Power::Off => {}
            metal_api::Power::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::Power) -> &'a str {
        <metal_api::Power>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::Power,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::PowerState) {
        match it {
            metal_api::PowerState::Unset => {}
            metal_api::PowerState::On => {}
            metal_api::PowerState::Off => {}
            metal_api::PowerState::PoweringOn => {}
            metal_api::PowerState::PoweringOff => {}
            metal_api::PowerState::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::PowerState) -> &'a str {
        <metal_api::PowerState>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::PowerState,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Processor) {
        match it {
            metal_api::Processor {
                id,
                r#type,
                architecture,
                instruction_set,
                manufacturer,
                model,
                max_speed_mhz,
                total_cores,
                total_threads,
                ..
            } => {
                let _: &String = id;
                let _: &Option<String> = r#type;
                let _: &Option<String> = architecture;
                let _: &Option<String> = instruction_set;
                let _: &Option<String> = manufacturer;
                let _: &Option<String> = model;
                let _: &Option<i32> = max_speed_mhz;
                let _: &Option<i32> = total_cores;
                let _: &Option<i32> = total_threads;
            }
        }
    }
    fn traits_0(
        it: metal_api::Processor,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Protocol) {
        match it {
            metal_api::Protocol { name, port, scheme, .. } => {
                let _: &metal_api::ProtocolName = name;
                let _: &i32 = port;
                let _: &Option<String> = scheme;
            }
        }
    }
    fn traits_0(
        it: metal_api::Protocol,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ProtocolName) {
        match it {
            metal_api::ProtocolName::Unset => {}
            metal_api::ProtocolName::Redfish => {}
            metal_api::ProtocolName::RedfishLocal => {}
            metal_api::ProtocolName::RedfishKube => {}
            metal_api::ProtocolName::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::ProtocolName) -> &'a str {
        <metal_api::ProtocolName>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::ProtocolName,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Quantity) {
        match it {
            metal_api::Quantity::Text { 0: f0 } => {
                let _: &String = f0;
            }
            metal_api::Quantity::Number { 0: f0 } => {
                let _: &i64 = f0;
            }
        }
    }
    fn bytes(p0: u64) -> metal_api::Quantity {
        <metal_api::Quantity>::bytes(p0)
    }
    fn traits_0(
        it: metal_api::Quantity,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: &'static str = metal_api::READY;
const _: () = {
    fn fields_(it: &metal_api::Readiness) {
        match it {
            metal_api::Readiness { .. } => {}
        }
    }
    fn ready<'a>(p0: &'a str, p1: impl Into<String>) -> metal_api::Readiness {
        <metal_api::Readiness>::ready(p0, p1)
    }
    fn waiting_for<'a>(p0: &'a str, p1: impl Into<String>) -> metal_api::Readiness {
        <metal_api::Readiness>::waiting_for(p0, p1)
    }
    fn is_stuck<'a>(p0: &'a davit_sdk::Condition) -> bool {
        <metal_api::Readiness>::is_stuck(p0)
    }
    fn stuck<'a>(p0: &'a str, p1: impl Into<String>) -> metal_api::Readiness {
        <metal_api::Readiness>::stuck(p0, p1)
    }
    fn to_condition<'a>(p0: &'a metal_api::Readiness) -> davit_sdk::Condition {
        <metal_api::Readiness>::to_condition(p0)
    }
    fn traits_0(it: metal_api::Readiness) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ReclaimPolicy) {
        match it {
            metal_api::ReclaimPolicy::Unset => {}
            metal_api::ReclaimPolicy::Recycle => {}
            metal_api::ReclaimPolicy::Retain => {}
            metal_api::ReclaimPolicy::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::ReclaimPolicy) -> &'a str {
        <metal_api::ReclaimPolicy>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::ReclaimPolicy,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::RetryPolicy) {
        match it {
            metal_api::RetryPolicy { max_attempts, .. } => {
                let _: &Option<i32> = max_attempts;
            }
        }
    }
    fn traits_0(
        it: metal_api::RetryPolicy,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Rollout) {
        match it {
            metal_api::Rollout {
                canary,
                max_in_progress,
                max_in_progress_per_label,
                paused,
                halt_after_failures,
                ..
            } => {
                let _: &Option<i32> = canary;
                let _: &Option<i32> = max_in_progress;
                let _: &Option<metal_api::LabelLimit> = max_in_progress_per_label;
                let _: &Option<bool> = paused;
                let _: &Option<i32> = halt_after_failures;
            }
        }
    }
    fn traits_0(
        it: metal_api::Rollout,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::Server) -> davit_sdk::Object<metal_api::ServerSpec> = |it| it;
const _: fn(metal_api::ServerClaim) -> davit_sdk::Object<metal_api::ServerClaimSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::ServerClaimSpec) {
        match it {
            metal_api::ServerClaimSpec {
                power,
                image,
                ignition_secret_ref,
                server_ref,
                server_selector,
                tolerations,
                ..
            } => {
                let _: &metal_api::Power = power;
                let _: &String = image;
                let _: &Option<davit_sdk::LocalRef> = ignition_secret_ref;
                let _: &Option<davit_sdk::LocalRef> = server_ref;
                let _: &Option<davit_contract::Selector> = server_selector;
                let _: &Vec<metal_api::Toleration> = tolerations;
            }
        }
    }
    fn server_name<'a>(p0: &'a metal_api::ServerClaimSpec) -> Option<&'a str> {
        <metal_api::ServerClaimSpec>::server_name(p0)
    }
    fn traits_0(
        it: metal_api::ServerClaimSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ServerClaimStatus) {
        match it {
            metal_api::ServerClaimStatus { phase, observed_generation, conditions, .. } => {
                let _: &metal_api::ClaimPhase = phase;
                let _: &Option<i64> = observed_generation;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::ServerClaimStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: fn(metal_api::ServerMaintenance) -> davit_sdk::Object<metal_api::ServerMaintenanceSpec> = |it| it;
const _: () = {
    fn fields_(it: &metal_api::ServerMaintenanceSpec) {
        match it {
            metal_api::ServerMaintenanceSpec {
                server_ref,
                policy,
                server_power,
                server_boot_configuration_template,
                priority,
                ..
            } => {
                let _: &davit_sdk::LocalRef = server_ref;
                let _: &metal_api::MaintenancePolicy = policy;
                let _: &metal_api::Power = server_power;
                let _: &Option<metal_api::BootTemplate> = server_boot_configuration_template;
                let _: &Option<i32> = priority;
            }
        }
    }
    fn traits_0(
        it: metal_api::ServerMaintenanceSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ServerMaintenanceStatus) {
        match it {
            metal_api::ServerMaintenanceStatus { state, conditions, .. } => {
                let _: &metal_api::MaintenanceState = state;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::ServerMaintenanceStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ServerSpec) {
        match it {
            metal_api::ServerSpec {
                uuid,
                system_uuid,
                system_uri,
                bmc_ref,
                bmc,
                power,
                indicator_led,
                boot_order,
                server_claim_ref,
                server_maintenance_ref,
                boot_configuration_ref,
                maintenance_boot_configuration_ref,
                bios_settings_ref,
                taints,
                unclaimable,
                reclaim_policy,
                ..
            } => {
                let _: &String = uuid;
                let _: &Option<String> = system_uuid;
                let _: &Option<String> = system_uri;
                let _: &Option<davit_sdk::LocalRef> = bmc_ref;
                let _: &Option<metal_api::InlineBmc> = bmc;
                let _: &metal_api::Power = power;
                let _: &metal_api::Led = indicator_led;
                let _: &Vec<metal_api::BootEntry> = boot_order;
                let _: &Option<davit_sdk::FullRef> = server_claim_ref;
                let _: &Option<davit_sdk::FullRef> = server_maintenance_ref;
                let _: &Option<davit_sdk::FullRef> = boot_configuration_ref;
                let _: &Option<davit_sdk::FullRef> = maintenance_boot_configuration_ref;
                let _: &Option<davit_sdk::LocalRef> = bios_settings_ref;
                let _: &Vec<metal_api::Taint> = taints;
                let _: &Option<bool> = unclaimable;
                let _: &metal_api::ReclaimPolicy = reclaim_policy;
            }
        }
    }
    fn system_uuid<'a>(p0: &'a metal_api::ServerSpec) -> &'a str {
        <metal_api::ServerSpec>::system_uuid(p0)
    }
    fn system_uri<'a>(p0: &'a metal_api::ServerSpec) -> Option<&'a str> {
        <metal_api::ServerSpec>::system_uri(p0)
    }
    fn traits_0(
        it: metal_api::ServerSpec,
    ) -> impl Send
    + Sync
    + davit_sdk::Spec
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ServerState) {
        match it {
            metal_api::ServerState::Unset => {}
            metal_api::ServerState::Initial => {}
            metal_api::ServerState::Discovery => {}
            metal_api::ServerState::Available => {}
            metal_api::ServerState::Reserved => {}
            metal_api::ServerState::Released => {}
            metal_api::ServerState::Maintenance => {}
            metal_api::ServerState::Error => {}
            metal_api::ServerState::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::ServerState) -> &'a str {
        <metal_api::ServerState>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::ServerState,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::ServerStatus) {
        match it {
            metal_api::ServerStatus {
                state,
                power_state,
                manufacturer,
                model,
                sku,
                serial_number,
                bios_version,
                indicator_led,
                total_system_memory,
                processors,
                storages,
                network_interfaces,
                conditions,
                ..
            } => {
                let _: &metal_api::ServerState = state;
                let _: &metal_api::PowerState = power_state;
                let _: &Option<String> = manufacturer;
                let _: &Option<String> = model;
                let _: &Option<String> = sku;
                let _: &Option<String> = serial_number;
                let _: &Option<String> = bios_version;
                let _: &metal_api::Led = indicator_led;
                let _: &Option<metal_api::Quantity> = total_system_memory;
                let _: &Vec<metal_api::Processor> = processors;
                let _: &Vec<metal_api::Storage> = storages;
                let _: &Vec<metal_api::NetworkInterface> = network_interfaces;
                let _: &davit_sdk::Conditions = conditions;
            }
        }
    }
    fn traits_0(
        it: metal_api::ServerStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Storage) {
        match it {
            metal_api::Storage { name, state, drives, volumes, .. } => {
                let _: &Option<String> = name;
                let _: &Option<String> = state;
                let _: &Vec<metal_api::Drive> = drives;
                let _: &Vec<metal_api::Volume> = volumes;
            }
        }
    }
    fn traits_0(
        it: metal_api::Storage,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Taint) {
        match it {
            metal_api::Taint { key, value, effect, .. } => {
                let _: &String = key;
                let _: &Option<String> = value;
                let _: &metal_api::TaintEffect = effect;
            }
        }
    }
    fn traits_0(
        it: metal_api::Taint,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::TaintEffect) {
        match it {
            metal_api::TaintEffect::Unset => {}
            metal_api::TaintEffect::NoBind => {}
            metal_api::TaintEffect::Evict => {}
            metal_api::TaintEffect::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::TaintEffect) -> &'a str {
        <metal_api::TaintEffect>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::TaintEffect,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Task) {
        match it {
            metal_api::Task { uri, state, status, percentage_complete, .. } => {
                let _: &Option<String> = uri;
                let _: &Option<String> = state;
                let _: &Option<String> = status;
                let _: &Option<i32> = percentage_complete;
            }
        }
    }
    fn traits_0(
        it: metal_api::Task,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Terms) {
        match it {
            metal_api::Terms { server_maintenance_policy, retry_policy, .. } => {
                let _: &metal_api::MaintenancePolicy = server_maintenance_policy;
                let _: &Option<metal_api::RetryPolicy> = retry_policy;
            }
        }
    }
    fn traits_0(
        it: metal_api::Terms,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Toleration) {
        match it {
            metal_api::Toleration { key, operator, value, effect, .. } => {
                let _: &Option<String> = key;
                let _: &metal_api::TolerationOperator = operator;
                let _: &Option<String> = value;
                let _: &metal_api::TaintEffect = effect;
            }
        }
    }
    fn traits_0(
        it: metal_api::Toleration,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::TolerationOperator) {
        match it {
            metal_api::TolerationOperator::Unset => {}
            metal_api::TolerationOperator::Equal => {}
            metal_api::TolerationOperator::Exists => {}
            metal_api::TolerationOperator::Other { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn as_str<'a>(p0: &'a metal_api::TolerationOperator) -> &'a str {
        <metal_api::TolerationOperator>::as_str(p0)
    }
    fn traits_0(
        it: metal_api::TolerationOperator,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + From<&'static str>
    + std::fmt::Display
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Update) {
        match it {
            metal_api::Update { version, image, update_policy, .. } => {
                let _: &String = version;
                let _: &metal_api::Image = image;
                let _: &Option<String> = update_policy;
            }
        }
    }
    fn traits_0(
        it: metal_api::Update,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::VersionStatus) {
        match it {
            metal_api::VersionStatus { flow, upgrade_task, .. } => {
                let _: &metal_api::FlowStatus = flow;
                let _: &Option<metal_api::Task> = upgrade_task;
            }
        }
    }
    fn traits_0(
        it: metal_api::VersionStatus,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn fields_(it: &metal_api::Volume) {
        match it {
            metal_api::Volume { name, capacity, state, raid_type, volume_usage, .. } => {
                let _: &Option<String> = name;
                let _: &Option<metal_api::Quantity> = capacity;
                let _: &Option<String> = state;
                let _: &Option<String> = raid_type;
                let _: &Option<String> = volume_usage;
            }
        }
    }
    fn traits_0(
        it: metal_api::Volume,
    ) -> impl Send
    + Sync
    + Clone
    + std::fmt::Debug
    + Default
    + PartialEq
    + Eq
    + serde::Serialize
    + serde::de::DeserializeOwned
    + schemars::JsonSchema {
        it
    }
};
const _: () = {
    fn all() -> impl Iterator<Item = davit_sdk::crd::Definition> {
        metal_api::crds::all()
    }
};
const _: () = {
    fn fields_(it: &metal_api::hold::Hold) {
        match it {
            metal_api::hold::Hold::Waiting { 0: f0 } => {
                let _: &metal_api::Readiness = f0;
            }
            metal_api::hold::Hold::Granted { 0: f0 } => {
                let _: &Box<davit_sdk::Stored<metal_api::Server>> = f0;
            }
        }
    }
    fn traits_0(it: metal_api::hold::Hold) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn declare(p0: davit_contract::Manifest, p1: davit_contract::Controller) -> davit_contract::Manifest {
        metal_api::hold::declare(p0, p1)
    }
};
const _: () = {
    fn is_granted<'a>(p0: &'a metal_api::Server, p1: &'a metal_api::ServerMaintenance) -> bool {
        metal_api::hold::is_granted(p0, p1)
    }
};
const _: () = {
    fn release<'a>(p0: &'a impl davit_sdk::Resource, p1: &'a str) -> davit_sdk::Result<bool> {
        metal_api::hold::release(p0, p1)
    }
};
const _: () = {
    fn request<'a>(
        p0: &'a impl davit_sdk::Resource,
        p1: &'a str,
        p2: metal_api::ServerMaintenanceSpec,
    ) -> davit_sdk::Result<metal_api::hold::Hold> {
        metal_api::hold::request(p0, p1, p2)
    }
};
const _: () = {
    fn is_for_discovery<'a>(p0: &'a metal_api::BootConfiguration) -> bool {
        metal_api::is_for_discovery(p0)
    }
};
const _: () = {
    fn mac_digits<'a>(p0: &'a str) -> String {
        metal_api::mac_digits(p0)
    }
};
const _: &'static str = metal_api::names::BMC_FINALIZER;
const _: &'static str = metal_api::names::BOOT_CONFIGURATION_TYPE;
const _: &'static str = metal_api::names::CERTIFICATE_PIN;
const _: &'static str = metal_api::names::CLAIM_FINALIZER;
const _: &'static str = metal_api::names::CONDITIONS;
const _: &'static str = metal_api::names::ENDPOINT_FINALIZER;
const _: &'static str = metal_api::names::FORCE_UPDATE;
const _: &'static str = metal_api::names::FORCE_UPDATE_ONLY;
const _: &'static str = metal_api::names::FORCE_UPDATE_OR_DELETE;
const _: &'static str = metal_api::names::IS_DEFAULT_OS_IMAGE;
const _: &'static str = metal_api::names::MAINTENANCE_APPROVAL;
const _: &'static str = metal_api::names::MAINTENANCE_FINALIZER;
const _: &'static str = metal_api::names::MAINTENANCE_NEEDED;
const _: &'static str = metal_api::names::MAINTENANCE_REASON;
const _: &'static str = metal_api::names::OPERATION;
const _: &'static str = metal_api::names::OPERATION_DONE;
const _: &'static str = metal_api::names::OPERATION_TOKEN;
const _: &'static str = metal_api::names::POWER_OFF_AFTER_MAINTENANCE;
const _: &'static str = metal_api::names::RELEASED;
const _: &'static str = metal_api::names::ROLLOUT;
const _: &'static str = metal_api::names::SERVER_FINALIZER;
const _: () = {
    fn is_ignored<'a>(p0: &'a impl davit_sdk::Resource) -> bool {
        metal_api::names::is_ignored(p0)
    }
};
const _: () = {
    fn is_released<'a>(p0: &'a metal_api::Server) -> bool {
        metal_api::names::is_released(p0)
    }
};
