//! The dialects in which BMCs take settings and report updates.

use std::str::FromStr;

/// Whose dialect a BMC speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Vendor {
    /// Standard Redfish, without a vendor's extensions.
    #[default]
    Standard,
    Dell,
    Hpe,
    Lenovo,
}

impl Vendor {
    pub const ALL: [Vendor; 4] = [Self::Standard, Self::Dell, Self::Hpe, Self::Lenovo];

    /// The `Manufacturer` of this vendor's built-in machine.
    pub fn manufacturer(self) -> &'static str {
        match self {
            Self::Standard => "Davit",
            Self::Dell => "Dell Inc.",
            Self::Hpe => "HPE",
            Self::Lenovo => "Lenovo",
        }
    }

    pub(crate) fn of_manufacturer(name: &str) -> Self {
        let known = |vendor: &Self| vendor.manufacturer().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(known).unwrap_or_default()
    }
}

impl FromStr for Vendor {
    type Err = UnknownVendor;

    fn from_str(name: &str) -> Result<Self, UnknownVendor> {
        match name.to_ascii_lowercase().as_str() {
            "standard" => Ok(Self::Standard),
            "dell" => Ok(Self::Dell),
            "hpe" => Ok(Self::Hpe),
            "lenovo" => Ok(Self::Lenovo),
            _ => Err(UnknownVendor(name.to_owned())),
        }
    }
}

/// The error for a name that matches no [`Vendor`].
#[derive(Debug, thiserror::Error)]
#[error("unknown vendor {0:?}; the known ones are standard, dell, hpe, lenovo")]
pub struct UnknownVendor(String);
