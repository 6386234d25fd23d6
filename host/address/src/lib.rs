//! Where a request goes. The sandbox parses an address once, and the grant, the Policies, the audit log, the trace and
//! the transport all use the result, so none of them can read it differently.

mod link;
mod origin;

pub use link::{Link, LinkError};
pub use origin::{InvalidOrigin, Origin};
