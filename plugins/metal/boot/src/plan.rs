//! Decides which layers a machine gets: its architecture's, for its way to boot, and the agent's if they are installed.

use davit_sdk::{Resource, Result, stable_hash};
use metal_api::{
    BootConfiguration, Server, ServerClaim,
    boot::{Files, Plan},
    hardware,
    installation::{INSTALLED_IMAGE, Installation},
};
use metal_machine::persistent_error;

use crate::{
    image::{Image, Role, invalid},
    settings::{Method, Settings},
};

/// On a Server: its way to boot, in place of `--boot-method`.
const METHOD: &str = "davit.dev/boot-method";
/// A label on a Server: its architecture, in place of what its BMC says.
const ARCHITECTURE: &str = "kubernetes.io/arch";
/// On a claim: the pull secret for its image.
const PULL_SECRET: &str = "davit.dev/image-pull-secret";

/// All that a plan is made from.
pub struct Inputs<'a> {
    image: &'a str,
    namespace: &'a str,
    method: Method,
    architecture: &'a str,
    pull_secret: Option<&'a str>,
    install: InstallRight,
    settings: &'a Settings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum InstallRight {
    /// The boot configuration is for discovery or a maintenance.
    Never,
    /// The claim was bound by another operator, which ran the image in memory if it could.
    LastResort,
    Preferred,
}

fn architecture(server: &Server) -> Option<&str> {
    server.metadata.labels.get(ARCHITECTURE).map(String::as_str).or_else(|| hardware::architecture(&server.status))
}

impl<'a> Inputs<'a> {
    pub fn of(
        boot: &'a BootConfiguration,
        server: &'a Server,
        claim: Option<&'a ServerClaim>,
        settings: &'a Settings,
    ) -> Result<Self> {
        let method = server.metadata.annotation(METHOD).unwrap_or(&settings.boot_method).parse();
        let has_record = |claim: &ServerClaim| {
            Installation::state(server).is_some() || claim.metadata.annotation(INSTALLED_IMAGE).is_some()
        };
        Ok(Self {
            image: boot.spec.image.as_deref().ok_or_else(|| invalid("no image is named".into()))?,
            namespace: boot.namespace().unwrap_or_default(),
            method: method.map_err(|cause| {
                persistent_error("InvalidBootMethod", format!("the Server's annotation {METHOD}: {cause}"))
            })?,
            architecture: architecture(server).unwrap_or(&settings.architecture),
            pull_secret: claim.map_or(&boot.metadata, |claim| &claim.metadata).annotation(PULL_SECRET),
            install: match claim.map(has_record) {
                None => InstallRight::Never,
                Some(false) => InstallRight::LastResort,
                Some(true) => InstallRight::Preferred,
            },
            settings,
        })
    }

    fn digest(&self) -> String {
        format!("{:016x}", stable_hash(&format!("{:?} {} {:?}", self.method, self.architecture, self.pull_secret)))
    }

    pub fn have_made(&self, plan: &Plan) -> bool {
        plan.image == self.image && plan.inputs == self.digest()
    }

    pub fn resolve(&self) -> Result<Plan> {
        let resolve =
            |name, pull_secret| Image::resolve(name, self.architecture, pull_secret, self.namespace, self.settings);
        let image = resolve(self.image, self.pull_secret)?;
        let in_memory = files(&image, self.method);
        // An image with a squashfs is made to run in memory, whatever else it has.
        let disk = image.layer(Role::Disk).filter(|_| match self.install {
            InstallRight::Never => false,
            InstallRight::LastResort => in_memory.is_err(),
            InstallRight::Preferred => in_memory.is_err() || image.layer(Role::Squashfs).is_none(),
        });
        let (files, is_agent) = match &disk {
            None => (in_memory?, image.is_agent),
            Some(_) => match resolve(self.settings.agent_image.as_deref().unwrap_or_default(), None)? {
                agent if agent.is_agent => (files(&agent, self.method)?, true),
                other => {
                    return Err(invalid(format!(
                        "an install needs the agent, and --agent-image names {:?}, which is not it",
                        other.name
                    )));
                }
            },
        };
        Ok(Plan {
            image: self.image.into(),
            inputs: self.digest(),
            architecture: self.architecture.into(),
            files,
            is_agent,
            disk,
        })
    }
}

fn files(image: &Image, method: Method) -> Result<Files> {
    let need = |role, name: &str, way: &str| {
        image
            .layer(role)
            .ok_or_else(|| invalid(format!("{:?} has no {name} layer, which a boot by {way} needs", image.name)))
    };
    Ok(match method {
        Method::Ipxe => Files::Ipxe {
            kernel: need(Role::Kernel, "kernel", "iPXE")?.into(),
            initramfs: need(Role::Initramfs, "initramfs", "iPXE")?.into(),
            squashfs: image.layer(Role::Squashfs).map(Box::new),
        },
        Method::Http => Files::Uki(need(Role::Uki, "UKI", "HTTP")?),
        Method::VirtualMedia => Files::Iso(need(Role::Iso, "ISO", "virtual media")?),
    })
}
