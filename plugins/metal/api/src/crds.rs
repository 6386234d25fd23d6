//! The CustomResourceDefinitions from which `crds/metal` is generated.

use davit_sdk::crd::{Definition, Scope};

use crate::{
    BiosSettings, BiosSettingsSet, BiosVersion, BiosVersionSet, Bmc, BmcSecret, BmcSettings, BmcSettingsSet, BmcUser,
    BmcVersion, BmcVersionSet, BootConfiguration, ComponentVersion, ComponentVersionSet, Endpoint, Server, ServerClaim,
    ServerMaintenance, ServerReadinessRule,
};

const READY_REASON: &str = r#".status.conditions[?(@.type=="Ready")].reason"#;
const READY_MESSAGE: &str = r#".status.conditions[?(@.type=="Ready")].message"#;
const HEALTH: &str = r#".status.conditions[?(@.type=="Healthy")].reason"#;

pub fn all() -> impl Iterator<Item = Definition> {
    let explained = |definition: Definition| definition.text("Reason", READY_REASON).wide("Message", READY_MESSAGE);
    lifecycle().into_iter().chain(firmware().map(explained)).chain(sets().map(explained))
}

fn lifecycle() -> [Definition; 9] {
    [
        Definition::of::<Endpoint>("endpoints", Scope::Cluster, "A device seen on the management network.")
            .short_name("mep")
            .text("MACAddress", ".spec.macAddress")
            .text("IP", ".spec.ip")
            .age()
            .wide("Reason", READY_REASON),
        Definition::of::<BmcSecret>("bmcsecrets", Scope::Cluster, "The login for one or more BMCs.")
            .short_name("bmcsec")
            .age(),
        Definition::of::<Bmc>(
            "bmcs",
            Scope::Cluster,
            "A management controller. Each machine behind it becomes a Server.",
        )
        .text("MACAddress", ".status.macAddress")
        .text("IP", ".status.ip")
        .text("Model", ".status.model")
        .wide("SKU", ".status.sku")
        .wide("SerialNumber", ".status.serialNumber")
        .wide("FirmwareVersion", ".status.firmwareVersion")
        .selectable(&[".status.state", ".status.model", ".status.firmwareVersion", ".status.ip"])
        .text("State", ".status.state")
        .text("PowerState", ".status.powerState")
        .age()
        .wide("Reason", READY_REASON),
        Definition::of::<Server>("servers", Scope::Cluster, "A physical machine.")
            .short_name("srv")
            .text("UUID", ".spec['systemUUID','uuid']")
            .text("Manufacturer", ".status.manufacturer")
            .text("Model", ".status.model")
            .wide("SKU", ".status.sku")
            .wide("SerialNumber", ".status.serialNumber")
            .text("PowerState", ".status.powerState")
            .wide("IndicatorLED", ".status.indicatorLED")
            .text("State", ".status.state")
            .age()
            .wide("Reason", READY_REASON)
            .wide("Health", HEALTH)
            .wide("Memory", ".status.totalSystemMemory")
            .wide("BIOSVersion", ".status.biosVersion")
            .selectable(&[
                ".status.state",
                ".status.powerState",
                ".status.manufacturer",
                ".status.model",
                ".status.serialNumber",
                ".status.biosVersion",
                ".spec.bmcRef.name",
                ".spec.serverClaimRef.namespace",
            ]),
        Definition::of::<ServerClaim>("serverclaims", Scope::Namespaced, "Reserves a Server and boots an image on it.")
            .short_name("scl")
            .text("Server", ".spec.serverRef.name")
            .text("Ignition", ".spec.ignitionSecretRef.name")
            .text("Image", ".spec.image")
            .text("Phase", ".status.phase")
            .selectable(&[".status.phase", ".spec.serverRef.name"])
            .age()
            .wide("Reason", READY_REASON),
        Definition::of::<BootConfiguration>(
            "serverbootconfigurations",
            Scope::Namespaced,
            "Asks the plugin boot, or another boot controller, to serve an image to a Server.",
        )
        .short_name("sbc")
        .text("ServerRef", ".spec.serverRef.name")
        .text("Image", ".spec.image")
        .text("IgnitionRef", ".spec.ignitionSecretRef.name")
        .text("State", ".status.state")
        .age(),
        Definition::of::<ServerMaintenance>(
            "servermaintenances",
            Scope::Namespaced,
            "Takes a Server out of service until this object is deleted.",
        )
        .short_name("sm")
        .text("Server", ".spec.serverRef.name")
        .text("Policy", ".spec.policy")
        .text("BootConfiguration", ".spec.serverBootConfigurationTemplate.name")
        .text("Reason", r".metadata.annotations.metal\.ironcore\.dev\/reason")
        .text("State", ".status.state")
        .age(),
        Definition::of::<BmcUser>("bmcusers", Scope::Cluster, "An account on a BMC, with a password that can rotate.")
            .short_name("bmcu")
            .text("ID", ".status.id")
            .text("UserName", ".spec.userName")
            .text("RoleID", ".spec.roleID")
            .date("LastRotation", ".status.lastRotation")
            .date("PasswordExpiration", ".status.passwordExpiration")
            .age()
            .wide("Reason", READY_REASON),
        Definition::of::<ServerReadinessRule>(
            "serverreadinessrules",
            Scope::Cluster,
            "Keeps claims away from Servers that lack some conditions.",
        )
        .text("Mode", ".spec.enforcementMode")
        .text("Taint", ".spec.taint.key")
        .age()
        .wide("Reason", READY_REASON),
    ]
}

fn firmware() -> [Definition; 5] {
    [
        Definition::of::<BiosSettings>("biossettings", Scope::Cluster, "The BIOS settings that a Server should have.")
            .short_name("bioss")
            .text("BIOSVersion", ".spec.version")
            .text("ServerRef", ".spec.serverRef.name")
            .text("ServerMaintenanceRef", ".spec.serverMaintenanceRef.name")
            .text("State", ".status.state")
            .date("AppliedOn", ".status.lastAppliedTime")
            .age(),
        Definition::of::<BiosVersion>("biosversions", Scope::Cluster, "The BIOS version that a Server should run.")
            .short_name("biosv")
            .text("BIOSVersion", ".spec.version")
            .text("ForceUpdate", ".spec.updatePolicy")
            .text("ServerRef", ".spec.serverRef.name")
            .text("ServerMaintenanceRef", ".spec.serverMaintenanceRef.name")
            .text("TaskState", ".status.upgradeTask.state")
            .text("TaskStatus", ".status.upgradeTask.status")
            .number("TaskProgress", ".status.upgradeTask.percentageComplete")
            .text("State", ".status.state")
            .age(),
        Definition::of::<BmcSettings>("bmcsettings", Scope::Cluster, "The settings that a BMC should have.")
            .text("BMCVersion", ".spec.version")
            .text("State", ".status.state")
            .text("BMCRef", ".spec.BMCRef.name")
            .text("ServerRef", ".spec.serverRef.name"),
        Definition::of::<BmcVersion>("bmcversions", Scope::Cluster, "The firmware version that a BMC should run.")
            .short_name("bmcv")
            .text("BMCVersion", ".spec.version")
            .text("updateType", ".spec.updatePolicy")
            .text("BMCRef", ".spec.bmcRef.name")
            .number("TaskProgress", ".status.upgradeTask.percentageComplete")
            .text("TaskState", ".status.upgradeTask.state")
            .text("TaskStatus", ".status.upgradeTask.status")
            .text("State", ".status.state")
            .age(),
        Definition::of::<ComponentVersion>(
            "componentversions",
            Scope::Cluster,
            "The firmware version that a Server's NIC, drive, RAID controller or CPLD should run.",
        )
        .text("Component", ".spec.component")
        .text("Version", ".spec.version")
        .text("ServerRef", ".spec.serverRef.name")
        .number("TaskProgress", ".status.upgradeTask.percentageComplete")
        .text("State", ".status.state")
        .age(),
    ]
}

fn sets() -> [Definition; 5] {
    type Column = fn(Definition, &str, &str) -> Definition;
    let counts = |definition, child: &str, column: Column| {
        let definition = column(definition, &format!("Available{child}"), &format!(".status.available{child}"));
        [("Pending", "pending"), ("InProgress", "inProgress"), ("Completed", "completed"), ("Failed", "failed")]
            .into_iter()
            .fold(definition, |definition, (name, field)| column(definition, name, &format!(".status.{field}{child}")))
            .age()
            .number("Waiting", ".status.waiting")
    };
    let bios_settings =
        Definition::of::<BiosSettingsSet>("biossettingssets", Scope::Cluster, "BIOS settings for many Servers.")
            .short_name("biosss")
            .text("BIOSVersion", ".spec.biosSettingsTemplate.version")
            .text("TotalServers", ".status.fullyLabeledServers");
    let bios_version =
        Definition::of::<BiosVersionSet>("biosversionsets", Scope::Cluster, "A BIOS version for many Servers.")
            .short_name("biosvs")
            .text("BIOSVersion", ".spec.biosVersionTemplate.version")
            .number("selectedServers", ".status.fullyLabeledServers");
    let bmc_version =
        Definition::of::<BmcVersionSet>("bmcversionsets", Scope::Cluster, "A firmware version for many BMCs.")
            .short_name("bmcvs")
            .text("BMCVersion", ".spec.bmcVersionTemplate.version")
            .number("selectedBMCs", ".status.fullyLabeledBMCs");
    let bmc_settings = Definition::of::<BmcSettingsSet>("bmcsettingssets", Scope::Cluster, "Settings for many BMCs.")
        .text("BMCVersion", ".spec.bmcSettingsTemplate.version")
        .number("selectedBMCs", ".status.fullyLabeledBMCs");
    let component_version = Definition::of::<ComponentVersionSet>(
        "componentversionsets",
        Scope::Cluster,
        "A component's firmware version for many Servers.",
    )
    .text("Component", ".spec.componentVersionTemplate.component")
    .text("Version", ".spec.componentVersionTemplate.version")
    .number("selectedServers", ".status.fullyLabeledServers");
    [
        counts(bmc_settings, "BMCSettings", Definition::number),
        counts(bios_settings, "BIOSSettings", Definition::text),
        counts(bios_version, "BIOSVersion", Definition::number),
        counts(bmc_version, "BMCVersion", Definition::number),
        counts(component_version, "ComponentVersion", Definition::number),
    ]
}
