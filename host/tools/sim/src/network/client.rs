//! The HTTP client with which the simulator posts registrations and events.

use std::time::Duration;

use super::tls;

const POST_TIMEOUT: Duration = Duration::from_secs(10);

/// A client for plain HTTP. It uses no proxy and follows no redirect, so it reaches only the URL that it is given.
pub(super) fn builder() -> Result<reqwest::ClientBuilder, String> {
    Ok(reqwest::Client::builder()
        .tls_backend_preconfigured(tls::client_config_without_roots().map_err(|error| error.to_string())?)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        // A burst from a large fleet must not leave thousands of connections open.
        .pool_max_idle_per_host(16)
        .timeout(POST_TIMEOUT))
}
