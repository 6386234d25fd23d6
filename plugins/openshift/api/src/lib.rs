//! The OpenShift kinds that the cluster services use. Doc comments here are the descriptions in the CRDs.

mod bitmap;
pub mod crds;
mod credentials;
mod driver;
mod mcs;
mod range_allocation;
mod uid;

pub use bitmap::Bitmap;
pub use credentials::*;
pub use driver::*;
pub use mcs::{McsError, McsRange};
pub use range_allocation::RangeAllocation;
pub use uid::{Block, UidError, UidRange};

/// Parses a number that has only digits. `str::parse` alone would accept a plus sign.
fn decimal(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Configures proptest to generate the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
