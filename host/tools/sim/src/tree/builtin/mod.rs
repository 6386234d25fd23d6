//! Builds the tree of the simulator's built-in machine, the Davit Simulated 1U.

mod firmware;
mod settings;

use serde_json::{Value, json};

use super::{ACCOUNTS, Documents, JOBS, ROOT, STANDARD_SESSIONS, STANDARD_TASKS, VIRTUAL_MEDIA, normalize};
use crate::{
    Vendor,
    identity::{mac_from, uuid_from},
    vendor::Dialect,
};

const MANAGER: &str = "/redfish/v1/Managers/BMC";
const CHASSIS: &str = "/redfish/v1/Chassis/1";
const BIOS_VERSION: &str = "1.0.0";
const BMC_VERSION: &str = "2.0.0";
const DRIVE_BYTES: u64 = 960_197_124_096;

pub(super) fn documents(vendor: Vendor, systems: usize) -> Documents {
    let mut tree = Builder { vendor, dialect: vendor.dialect(), documents: Documents::default() };
    let systems: Vec<_> = (1..=systems).map(|number| tree.system(number)).collect();
    let mut root = json!({
        "RedfishVersion": "1.17.0",
        "Vendor": vendor.manufacturer(),
        "Product": "Simulated BMC",
        "UUID": uuid_from(ROOT),
        "ProtocolFeaturesSupported": {
            "ExpandQuery": {
                "ExpandAll": true, "Links": true, "NoLinks": true, "Levels": true, "MaxLevels": 3,
            },
        },
        "Managers": tree.managers(&systems),
        "Chassis": tree.chassis(&systems),
        "Systems": tree.collection(&format!("{ROOT}/Systems"), "ComputerSystem", &systems),
        "Registries": tree.registries(),
        "AccountService": tree.account_service(),
        "SessionService": tree.session_service(),
        "UpdateService": tree.update_service(&systems),
        "EventService": tree.event_service(),
        "Tasks": tree.work_service("Task", STANDARD_TASKS),
        "Links": { "Sessions": link_to(STANDARD_SESSIONS) },
    });
    if tree.dialect.hands_over_to_job {
        root["JobService"] = tree.work_service("Job", JOBS);
    }
    tree.add(ROOT, "ServiceRoot.v1_15_0", "Root Service", root);
    tree.documents
}

struct Builder {
    vendor: Vendor,
    dialect: &'static Dialect,
    documents: Documents,
}

/// Each method stores resources and returns the link to the topmost.
impl Builder {
    fn add(&mut self, uri: &str, schema: &str, name: &str, mut body: Value) -> Value {
        let kind = schema.split('.').next().unwrap_or(schema);
        body["@odata.id"] = uri.into();
        body["@odata.type"] = format!("#{schema}.{kind}").into();
        body["Name"] = name.into();
        if body.get("Members").is_none() {
            body["Id"] = normalize(uri).rsplit('/').next().into();
        }
        self.documents.0.insert(normalize(uri).to_owned(), body);
        link_to(uri)
    }

    fn collection(&mut self, uri: &str, kind: &str, members: &[Value]) -> Value {
        let body = json!({ "Members": members, "Members@odata.count": members.len() });
        self.add(uri, &format!("{kind}Collection"), &format!("{kind} Collection"), body)
    }

    /// Adds a collection and its members, each given as id, name and body.
    fn collection_with_members<const N: usize>(
        &mut self,
        uri: &str,
        schema: &str,
        members: [(&str, &str, Value); N],
    ) -> Value {
        let members = members.map(|(id, name, body)| self.add(&format!("{uri}/{id}"), schema, name, body));
        self.collection(uri, schema.split('.').next().unwrap_or(schema), &members)
    }

    fn system(&mut self, number: usize) -> Value {
        let uri = format!("{ROOT}/Systems/{number}");
        let body = json!({
            "@odata.etag": "",
            "SystemType": "Physical",
            "Manufacturer": self.vendor.manufacturer(),
            "Model": "Simulated 1U",
            "SKU": "DV-1U",
            "AssetTag": "",
            "SerialNumber": format!("DVS{number:04}"),
            "UUID": uuid_from(&uri),
            "BiosVersion": BIOS_VERSION,
            "PowerState": "Off",
            "IndicatorLED": "Off",
            "LocationIndicatorActive": false,
            "Status": healthy(),
            "Boot": self.boot(&uri),
            "ProcessorSummary": { "Count": 2, "Model": "Simulated 16-Core" },
            "MemorySummary": { "TotalSystemMemoryGiB": 128 },
            "Processors": self.processors(&uri),
            "Memory": self.memory(&uri),
            "Storage": self.storage(&uri, number),
            "EthernetInterfaces": self.nics(&uri),
            "Bios": self.bios(&uri, number),
            "SecureBoot": self.add(
                &format!("{uri}/SecureBoot"),
                "SecureBoot.v1_1_0",
                "UEFI Secure Boot",
                json!({ "SecureBootEnable": false, "SecureBootCurrentBoot": "Disabled" }),
            ),
            "Links": { "ManagedBy": [link_to(MANAGER)], "Chassis": [link_to(CHASSIS)] },
            "Actions": {
                "#ComputerSystem.Reset": {
                    "target": format!("{uri}/Actions/ComputerSystem.Reset"),
                    "ResetType@Redfish.AllowableValues": [
                        "On", "ForceOn", "ForceOff", "GracefulShutdown", "GracefulRestart",
                        "ForceRestart", "PowerCycle", "PushPowerButton", "Nmi",
                    ],
                },
            },
        });
        self.add(&uri, "ComputerSystem.v1_20_0", &format!("System {number}"), body)
    }

    fn boot(&mut self, system: &str) -> Value {
        let options = [("Hdd", "Local disk"), ("Pxe", "PXE on NIC 1"), ("Cd", "Virtual CD")]
            .map(|(id, name)| (id, name, json!({ "BootOptionReference": id, "Alias": id, "DisplayName": name })));
        let options = self.collection_with_members(&format!("{system}/BootOptions"), "BootOption.v1_0_4", options);
        json!({
            "BootSourceOverrideEnabled": "Disabled",
            "BootSourceOverrideTarget": "None",
            "BootSourceOverrideTarget@Redfish.AllowableValues":
                ["None", "Pxe", "UefiHttp", "Hdd", "Cd", "Usb", "BiosSetup"],
            "BootSourceOverrideMode": "UEFI",
            "HttpBootUri": null,
            "BootOrder": ["Hdd", "Pxe", "Cd"],
            "BootOptions": options,
        })
    }

    fn processors(&mut self, system: &str) -> Value {
        let members = [("CPU1", "Processor 1"), ("CPU2", "Processor 2")].map(|(id, name)| {
            let body = json!({
                "Socket": id,
                "ProcessorType": "CPU",
                "ProcessorArchitecture": "x86",
                "InstructionSet": "x86-64",
                "Manufacturer": "Davit",
                "Model": "Simulated 16-Core",
                "MaxSpeedMHz": 3200,
                "TotalCores": 16,
                "TotalThreads": 32,
                "Status": healthy(),
            });
            (id, name, body)
        });
        self.collection_with_members(&format!("{system}/Processors"), "Processor.v1_18_0", members)
    }

    fn memory(&mut self, system: &str) -> Value {
        let dimm = json!({ "CapacityMiB": 65536, "MemoryDeviceType": "DDR5", "Status": healthy() });
        let members = [("DIMM1", "DIMM 1", dimm.clone()), ("DIMM2", "DIMM 2", dimm)];
        self.collection_with_members(&format!("{system}/Memory"), "Memory.v1_17_0", members)
    }

    fn storage(&mut self, system: &str, number: usize) -> Value {
        let uri = format!("{system}/Storage/1");
        let drives = [1, 2].map(|bay| {
            let body = json!({
                "Manufacturer": "Davit",
                "Model": "Simulated SSD",
                "SerialNumber": format!("DVD{number:04}{bay}"),
                "MediaType": "SSD",
                "DriveFormFactor": "Drive2_5",
                "CapacityBytes": DRIVE_BYTES,
                "Status": healthy(),
            });
            self.add(&format!("{uri}/Drives/{bay}"), "Drive.v1_17_0", &format!("Drive {bay}"), body)
        });
        let volume = json!({
            "RAIDType": "RAID1",
            "CapacityBytes": DRIVE_BYTES,
            "Status": healthy(),
            "Links": { "Drives": drives },
        });
        let volumes =
            self.collection_with_members(&format!("{uri}/Volumes"), "Volume.v1_9_0", [("1", "Boot volume", volume)]);
        let body = json!({ "Drives": drives, "Volumes": volumes, "Status": healthy() });
        self.collection_with_members(&format!("{system}/Storage"), "Storage.v1_15_0", [("1", "RAID controller", body)])
    }

    fn nics(&mut self, owner: &str) -> Value {
        let members = [("1", "NIC 1"), ("2", "NIC 2")].map(|(id, name)| {
            let mac = mac_from(&format!("{owner}/{id}"));
            let body = json!({
                "MACAddress": mac,
                "PermanentMACAddress": mac,
                "LinkStatus": "LinkUp",
                "SpeedMbps": 25000,
                "Status": healthy(),
            });
            (id, name, body)
        });
        self.collection_with_members(&format!("{owner}/EthernetInterfaces"), "EthernetInterface.v1_9_0", members)
    }

    fn managers(&mut self, systems: &[Value]) -> Value {
        let mut body = json!({
            "ManagerType": "BMC",
            "Manufacturer": self.vendor.manufacturer(),
            "Model": "Simulated BMC",
            "PartNumber": "DV-BMC",
            "SerialNumber": "DVM0001",
            "UUID": uuid_from(MANAGER),
            "ServiceEntryPointUUID": uuid_from(ROOT),
            "FirmwareVersion": BMC_VERSION,
            "PowerState": "On",
            "Status": healthy(),
            "GraphicalConsole": {
                "ServiceEnabled": true,
                "MaxConcurrentSessions": 2,
                "ConnectTypesSupported": ["KVMIP"],
            },
            "EthernetInterfaces": self.nics(MANAGER),
            "NetworkProtocol": self.network_protocol(),
            "VirtualMedia": link_to(VIRTUAL_MEDIA),
            "Links": { "ManagerForServers": systems, "ManagerForChassis": [link_to(CHASSIS)] },
            "Actions": {
                "#Manager.Reset": {
                    "target": format!("{MANAGER}/Actions/Manager.Reset"),
                    "ResetType@Redfish.AllowableValues": ["GracefulRestart", "ForceRestart"],
                },
            },
        });
        if self.dialect.has_dell_extensions {
            let jobs = link_to(&format!("{MANAGER}/Oem/Dell/Jobs"));
            body["Links"]["Oem"]["Dell"] = json!({ "DellAttributes": self.dell_attributes(), "Jobs": jobs });
        }
        self.collection_with_members(&format!("{ROOT}/Managers"), "Manager.v1_17_0", [("BMC", "Manager", body)])
    }

    fn chassis(&mut self, systems: &[Value]) -> Value {
        let body = json!({
            "ChassisType": "RackMount",
            "Manufacturer": self.vendor.manufacturer(),
            "Model": "Simulated 1U",
            "SerialNumber": "DVC0001",
            "Status": healthy(),
            "Links": { "ComputerSystems": systems, "ManagedBy": [link_to(MANAGER)] },
        });
        self.collection_with_members(&format!("{ROOT}/Chassis"), "Chassis.v1_22_0", [("1", "Chassis", body)])
    }

    fn account_service(&mut self) -> Value {
        let roles = [
            (
                "Administrator",
                &["Login", "ConfigureManager", "ConfigureUsers", "ConfigureComponents", "ConfigureSelf"][..],
            ),
            ("Operator", &["Login", "ConfigureComponents", "ConfigureSelf"]),
            ("ReadOnly", &["Login", "ConfigureSelf"]),
        ];
        let roles =
            roles.map(|(id, may)| (id, id, json!({ "RoleId": id, "IsPredefined": true, "AssignedPrivileges": may })));
        // The minimum is low so that the default password, `bar`, meets it.
        let body = json!({
            "ServiceEnabled": true,
            "MinPasswordLength": 3,
            "MaxPasswordLength": 32,
            "Accounts": link_to(ACCOUNTS),
            "Roles": self.collection_with_members(&format!("{ROOT}/AccountService/Roles"), "Role.v1_3_0", roles),
        });
        self.add(&format!("{ROOT}/AccountService"), "AccountService.v1_12_0", "Account Service", body)
    }

    fn session_service(&mut self) -> Value {
        let body = json!({
            "ServiceEnabled": true,
            "SessionTimeout": 1800,
            "Sessions": link_to(STANDARD_SESSIONS),
        });
        self.add(&format!("{ROOT}/SessionService"), "SessionService.v1_1_8", "Session Service", body)
    }

    /// Adds the `TaskService` or the `JobService`, with an empty collection.
    fn work_service(&mut self, kind: &str, members_uri: &str) -> Value {
        let body = json!({ format!("{kind}s"): self.collection(members_uri, kind, &[]) });
        let (uri, schema) = (format!("{ROOT}/{kind}Service"), format!("{kind}Service.v1_0_0"));
        self.add(&uri, &schema, &format!("{kind} Service"), body)
    }
}

fn link_to(uri: &str) -> Value {
    json!({ "@odata.id": uri })
}

fn healthy() -> Value {
    json!({ "State": "Enabled", "Health": "OK" })
}
