//! Every public item of `davit_sim` 0.1.0. Made by public_api.py.

const _: () = {
    fn fields_(it: &davit_sim::BmcConfig) {
        match it {
            davit_sim::BmcConfig {
                tree,
                index,
                username,
                password,
                power,
                power_delay,
                boot_delay,
                registration_retry,
                task_time,
                image_credentials,
                latency,
                session_timeout,
                request_log,
                quirks,
                session_limit,
                downtime,
                lock_time,
                slow_reply,
                not_ready_time,
                page_size,
                ..
            } => {
                let _: &davit_sim::Tree = tree;
                let _: &u32 = index;
                let _: &String = username;
                let _: &String = password;
                let _: &Option<davit_sim::PowerState> = power;
                let _: &std::time::Duration = power_delay;
                let _: &std::time::Duration = boot_delay;
                let _: &std::time::Duration = registration_retry;
                let _: &std::time::Duration = task_time;
                let _: &Option<davit_sim::ImageCredentials> = image_credentials;
                let _: &std::time::Duration = latency;
                let _: &std::time::Duration = session_timeout;
                let _: &usize = request_log;
                let _: &std::collections::BTreeSet<davit_sim::Quirk> = quirks;
                let _: &usize = session_limit;
                let _: &std::time::Duration = downtime;
                let _: &std::time::Duration = lock_time;
                let _: &std::time::Duration = slow_reply;
                let _: &std::time::Duration = not_ready_time;
                let _: &usize = page_size;
            }
        }
    }
    fn traits_0(it: davit_sim::BmcConfig) -> impl Send + Sync + Clone + Default {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::BootOverride) {
        match it {
            davit_sim::BootOverride { enabled, target, mode } => {
                let _: &davit_sim::OverrideEnabled = enabled;
                let _: &String = target;
                let _: &Option<String> = mode;
            }
        }
    }
    fn traits_0(it: davit_sim::BootOverride) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::BootSource) {
        match it {
            davit_sim::BootSource::Network => {}
            davit_sim::BootSource::Disk => {}
        }
    }
    fn traits_0(it: davit_sim::BootSource) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::CaptureError) {
        match it {
            davit_sim::CaptureError::Json { 0: f0 } => {
                let _: &serde_json::Error = f0;
            }
            davit_sim::CaptureError::NotAPath { 0: f0 } => {
                let _: &String = f0;
            }
            davit_sim::CaptureError::NotAnObject { 0: f0 } => {
                let _: &String = f0;
            }
            davit_sim::CaptureError::NoRoot => {}
            davit_sim::CaptureError::MissingSystem { 0: f0 } => {
                let _: &String = f0;
            }
        }
    }
    fn traits_0(
        it: davit_sim::CaptureError,
    ) -> impl Send + Sync + std::fmt::Debug + std::error::Error + std::fmt::Display + From<serde_json::Error> {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Delivery) {
        match it {
            davit_sim::Delivery::After { 0: f0 } => {
                let _: &std::time::Duration = f0;
            }
            davit_sim::Delivery::Truncated => {}
            davit_sim::Delivery::Dropped => {}
        }
    }
    fn of<'a, B>(p0: &'a http::Response<B>) -> davit_sim::Delivery {
        <davit_sim::Delivery>::of::<B>(p0)
    }
    fn traits_0(it: davit_sim::Delivery) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::ImageCredentials) {
        match it {
            davit_sim::ImageCredentials { username, password } => {
                let _: &String = username;
                let _: &String = password;
            }
        }
    }
    fn traits_0(it: davit_sim::ImageCredentials) -> impl Send + Sync + Clone {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::LoggedRequest) {
        match it {
            davit_sim::LoggedRequest { number, at, method, path, body, status } => {
                let _: &u64 = number;
                let _: &std::time::Duration = at;
                let _: &http::Method = method;
                let _: &String = path;
                let _: &Option<serde_json::Value> = body;
                let _: &http::StatusCode = status;
            }
        }
    }
    fn traits_0(it: davit_sim::LoggedRequest) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: usize = davit_sim::MAX_REQUEST_BYTES;
const _: () = {
    fn fields_(it: &davit_sim::MachineView) {
        match it {
            davit_sim::MachineView { uri, uuid, host_uuid, power, boot_override, boot_order, boots } => {
                let _: &String = uri;
                let _: &Option<String> = uuid;
                let _: &String = host_uuid;
                let _: &davit_sim::PowerState = power;
                let _: &davit_sim::BootOverride = boot_override;
                let _: &Vec<String> = boot_order;
                let _: &Vec<davit_sim::BootSource> = boots;
            }
        }
    }
    fn traits_0(it: davit_sim::MachineView) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::OverrideEnabled) {
        match it {
            davit_sim::OverrideEnabled::Disabled => {}
            davit_sim::OverrideEnabled::Once => {}
            davit_sim::OverrideEnabled::Continuous => {}
        }
    }
    fn as_str(p0: davit_sim::OverrideEnabled) -> &'static str {
        <davit_sim::OverrideEnabled>::as_str(p0)
    }
    fn traits_0(it: davit_sim::OverrideEnabled) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::PowerState) {
        match it {
            davit_sim::PowerState::Off => {}
            davit_sim::PowerState::PoweringOn => {}
            davit_sim::PowerState::On => {}
            davit_sim::PowerState::PoweringOff => {}
        }
    }
    fn as_str(p0: davit_sim::PowerState) -> &'static str {
        <davit_sim::PowerState>::as_str(p0)
    }
    fn traits_0(it: davit_sim::PowerState) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Quirk) {
        match it {
            davit_sim::Quirk::Q01 => {}
            davit_sim::Quirk::Q02 => {}
            davit_sim::Quirk::Q03 => {}
            davit_sim::Quirk::Q04a => {}
            davit_sim::Quirk::Q04b => {}
            davit_sim::Quirk::Q05 => {}
            davit_sim::Quirk::Q06 => {}
            davit_sim::Quirk::Q08 => {}
            davit_sim::Quirk::Q09a => {}
            davit_sim::Quirk::Q09b => {}
            davit_sim::Quirk::Q09c => {}
            davit_sim::Quirk::Q10a => {}
            davit_sim::Quirk::Q10b => {}
            davit_sim::Quirk::Q11 => {}
            davit_sim::Quirk::Q12a => {}
            davit_sim::Quirk::Q12b => {}
            davit_sim::Quirk::Q12c => {}
            davit_sim::Quirk::Q13a => {}
            davit_sim::Quirk::Q13b => {}
            davit_sim::Quirk::Q14a => {}
            davit_sim::Quirk::Q14b => {}
            davit_sim::Quirk::Q16 => {}
            davit_sim::Quirk::Q17 => {}
            davit_sim::Quirk::Q18 => {}
            davit_sim::Quirk::Q19 => {}
            davit_sim::Quirk::Q20 => {}
            davit_sim::Quirk::Q21 => {}
            davit_sim::Quirk::Q22 => {}
            davit_sim::Quirk::Q23a => {}
            davit_sim::Quirk::Q23b => {}
            davit_sim::Quirk::Q23c => {}
            davit_sim::Quirk::Q23d => {}
            davit_sim::Quirk::Q24 => {}
            davit_sim::Quirk::Q25a => {}
            davit_sim::Quirk::Q25b => {}
            davit_sim::Quirk::Q26 => {}
            davit_sim::Quirk::Q28 => {}
            davit_sim::Quirk::Q29a => {}
            davit_sim::Quirk::Q29b => {}
            davit_sim::Quirk::Q30a => {}
            davit_sim::Quirk::Q30b => {}
            davit_sim::Quirk::Q31a => {}
            davit_sim::Quirk::Q31b => {}
            davit_sim::Quirk::Q32 => {}
            davit_sim::Quirk::Q33 => {}
            davit_sim::Quirk::Q34 => {}
            davit_sim::Quirk::Q35 => {}
            davit_sim::Quirk::Q36 => {}
        }
    }
    fn ALL() -> &'static [davit_sim::Quirk] {
        <davit_sim::Quirk>::ALL
    }
    fn id(p0: davit_sim::Quirk) -> &'static str {
        <davit_sim::Quirk>::id(p0)
    }
    fn summary(p0: davit_sim::Quirk) -> &'static str {
        <davit_sim::Quirk>::summary(p0)
    }
    fn traits_0(
        it: davit_sim::Quirk,
    ) -> impl Send
    + Sync
    + Clone
    + Copy
    + std::fmt::Debug
    + PartialEq
    + Eq
    + PartialOrd
    + Ord
    + std::hash::Hash
    + std::fmt::Display
    + std::str::FromStr {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Registration) {
        match it {
            davit_sim::Registration { system, body } => {
                let _: &usize = system;
                let _: &serde_json::Value = body;
            }
        }
    }
    fn traits_0(it: davit_sim::Registration) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::RequestTotals) {
        match it {
            davit_sim::RequestTotals { reads, writes, unauthorized, .. } => {
                let _: &u64 = reads;
                let _: &u64 = writes;
                let _: &u64 = unauthorized;
            }
        }
    }
    fn traits_0(
        it: davit_sim::RequestTotals,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::RunningBmc) {
        match it {
            davit_sim::RunningBmc { .. } => {}
        }
    }
    fn address<'a>(p0: &'a davit_sim::RunningBmc) -> std::net::SocketAddr {
        <davit_sim::RunningBmc>::address(p0)
    }
    fn url<'a>(p0: &'a davit_sim::RunningBmc) -> String {
        <davit_sim::RunningBmc>::url(p0)
    }
    fn with<'a, T>(p0: &'a davit_sim::RunningBmc, p1: impl FnOnce(&mut davit_sim::Service) -> T) -> T {
        <davit_sim::RunningBmc>::with::<T>(p0, p1)
    }
    fn certificate_pem<'a>(p0: &'a davit_sim::RunningBmc) -> Option<&'a str> {
        <davit_sim::RunningBmc>::certificate_pem(p0)
    }
    fn set_hanging<'a>(p0: &'a davit_sim::RunningBmc, p1: bool) {
        <davit_sim::RunningBmc>::set_hanging(p0, p1)
    }
    fn set_latency<'a>(p0: &'a davit_sim::RunningBmc, p1: std::time::Duration) {
        <davit_sim::RunningBmc>::set_latency(p0, p1)
    }
    fn traffic<'a>(p0: &'a davit_sim::RunningBmc) -> davit_sim::Traffic {
        <davit_sim::RunningBmc>::traffic(p0)
    }
    async fn stop(p0: davit_sim::RunningBmc) {
        <davit_sim::RunningBmc>::stop(p0).await
    }
    fn traits_0(it: davit_sim::RunningBmc) -> impl Send + Sync + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Scheme) {
        match it {
            davit_sim::Scheme::Http => {}
            davit_sim::Scheme::Https => {}
        }
    }
    fn traits_0(
        it: davit_sim::Scheme,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Service) {
        match it {
            davit_sim::Service { .. } => {}
        }
    }
    fn bios_attribute<'a>(p0: &'a davit_sim::Service, p1: usize, p2: &'a str) -> Option<serde_json::Value> {
        <davit_sim::Service>::bios_attribute(p0, p1, p2)
    }
    fn pending_bios_attribute<'a>(p0: &'a davit_sim::Service, p1: usize, p2: &'a str) -> Option<serde_json::Value> {
        <davit_sim::Service>::pending_bios_attribute(p0, p1, p2)
    }
    fn set_bios_attribute<'a>(
        p0: &'a mut davit_sim::Service,
        p1: usize,
        p2: &'a str,
        p3: impl Into<serde_json::Value>,
    ) {
        <davit_sim::Service>::set_bios_attribute(p0, p1, p2, p3)
    }
    fn set_pending_bios_attribute<'a>(
        p0: &'a mut davit_sim::Service,
        p1: usize,
        p2: &'a str,
        p3: impl Into<serde_json::Value>,
    ) {
        <davit_sim::Service>::set_pending_bios_attribute(p0, p1, p2, p3)
    }
    fn manager_attribute<'a>(p0: &'a davit_sim::Service, p1: &'a str) -> Option<serde_json::Value> {
        <davit_sim::Service>::manager_attribute(p0, p1)
    }
    fn set_manager_attribute<'a>(p0: &'a mut davit_sim::Service, p1: &'a str, p2: impl Into<serde_json::Value>) {
        <davit_sim::Service>::set_manager_attribute(p0, p1, p2)
    }
    fn set_manager_attribute_frozen<'a>(p0: &'a mut davit_sim::Service, p1: &'a str, p2: bool) {
        <davit_sim::Service>::set_manager_attribute_frozen(p0, p1, p2)
    }
    fn subscriptions<'a>(p0: &'a davit_sim::Service) -> Vec<serde_json::Value> {
        <davit_sim::Service>::subscriptions(p0)
    }
    fn manager_resets<'a>(p0: &'a davit_sim::Service) -> usize {
        <davit_sim::Service>::manager_resets(p0)
    }
    fn bios_version<'a>(p0: &'a davit_sim::Service, p1: usize) -> String {
        <davit_sim::Service>::bios_version(p0, p1)
    }
    fn set_bios_version<'a>(p0: &'a mut davit_sim::Service, p1: usize, p2: &'a str) {
        <davit_sim::Service>::set_bios_version(p0, p1, p2)
    }
    fn bmc_version<'a>(p0: &'a davit_sim::Service) -> String {
        <davit_sim::Service>::bmc_version(p0)
    }
    fn set_bmc_version<'a>(p0: &'a mut davit_sim::Service, p1: &'a str) {
        <davit_sim::Service>::set_bmc_version(p0, p1)
    }
    fn stage_image<'a>(p0: &'a mut davit_sim::Service, p1: &'a str) {
        <davit_sim::Service>::stage_image(p0, p1)
    }
    fn updates<'a>(p0: &'a davit_sim::Service) -> Vec<davit_sim::SubmittedUpdate> {
        <davit_sim::Service>::updates(p0)
    }
    fn set_tasks_hang<'a>(p0: &'a mut davit_sim::Service, p1: bool) {
        <davit_sim::Service>::set_tasks_hang(p0, p1)
    }
    fn set_update_status<'a>(p0: &'a mut davit_sim::Service, p1: Option<u16>) {
        <davit_sim::Service>::set_update_status(p0, p1)
    }
    fn set_read_fault<'a>(p0: &'a mut davit_sim::Service, p1: Option<(&'a str, u16)>) {
        <davit_sim::Service>::set_read_fault(p0, p1)
    }
    fn restart<'a>(p0: &'a mut davit_sim::Service) {
        <davit_sim::Service>::restart(p0)
    }
    fn new(p0: davit_sim::BmcConfig) -> davit_sim::Service {
        <davit_sim::Service>::new(p0)
    }
    fn handle<'a>(
        p0: &'a mut davit_sim::Service,
        p1: http::Request<bytes::Bytes>,
        p2: std::time::Duration,
    ) -> http::Response<bytes::Bytes> {
        <davit_sim::Service>::handle(p0, p1, p2)
    }
    fn advance<'a>(p0: &'a mut davit_sim::Service, p1: std::time::Duration) -> Vec<davit_sim::Registration> {
        <davit_sim::Service>::advance(p0, p1)
    }
    fn registration_failed<'a>(p0: &'a mut davit_sim::Service, p1: &'a davit_sim::Registration) {
        <davit_sim::Service>::registration_failed(p0, p1)
    }
    fn next_change<'a>(p0: &'a davit_sim::Service) -> Option<std::time::Duration> {
        <davit_sim::Service>::next_change(p0)
    }
    fn machines<'a>(p0: &'a davit_sim::Service) -> Vec<davit_sim::MachineView> {
        <davit_sim::Service>::machines(p0)
    }
    fn set_power<'a>(p0: &'a mut davit_sim::Service, p1: usize, p2: davit_sim::PowerState) {
        <davit_sim::Service>::set_power(p0, p1, p2)
    }
    fn set_host_uuid<'a>(p0: &'a mut davit_sim::Service, p1: usize, p2: &'a str) {
        <davit_sim::Service>::set_host_uuid(p0, p1, p2)
    }
    fn set_ignores_shutdown<'a>(p0: &'a mut davit_sim::Service, p1: bool) {
        <davit_sim::Service>::set_ignores_shutdown(p0, p1)
    }
    fn set_password<'a>(p0: &'a mut davit_sim::Service, p1: &'a str) {
        <davit_sim::Service>::set_password(p0, p1)
    }
    fn set_latency<'a>(p0: &'a mut davit_sim::Service, p1: std::time::Duration) {
        <davit_sim::Service>::set_latency(p0, p1)
    }
    fn set_quirk<'a>(p0: &'a mut davit_sim::Service, p1: davit_sim::Quirk, p2: bool) {
        <davit_sim::Service>::set_quirk(p0, p1, p2)
    }
    fn drop_sessions<'a>(p0: &'a mut davit_sim::Service) {
        <davit_sim::Service>::drop_sessions(p0)
    }
    fn open_sessions<'a>(p0: &'a davit_sim::Service) -> usize {
        <davit_sim::Service>::open_sessions(p0)
    }
    fn requests<'a>(p0: &'a davit_sim::Service) -> Vec<davit_sim::LoggedRequest> {
        <davit_sim::Service>::requests(p0)
    }
    fn request_totals<'a>(p0: &'a davit_sim::Service) -> davit_sim::RequestTotals {
        <davit_sim::Service>::request_totals(p0)
    }
    fn traits_0(it: davit_sim::Service) -> impl Send + Sync {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Simulator) {
        match it {
            davit_sim::Simulator { .. } => {}
        }
    }
    fn new(p0: Option<String>) -> davit_sim::Simulator {
        <davit_sim::Simulator>::new(p0)
    }
    async fn serve<'a>(
        p0: &'a davit_sim::Simulator,
        p1: davit_sim::BmcConfig,
        p2: std::net::SocketAddr,
        p3: davit_sim::Scheme,
    ) -> std::io::Result<davit_sim::RunningBmc> {
        <davit_sim::Simulator>::serve(p0, p1, p2, p3).await
    }
    fn traits_0(it: davit_sim::Simulator) -> impl Send + Sync + Clone {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::SubmittedUpdate) {
        match it {
            davit_sim::SubmittedUpdate { image_uri, credentials_matched, force, at } => {
                let _: &String = image_uri;
                let _: &bool = credentials_matched;
                let _: &bool = force;
                let _: &std::time::Duration = at;
            }
        }
    }
    fn traits_0(it: davit_sim::SubmittedUpdate) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Traffic) {
        match it {
            davit_sim::Traffic { connections, requests, in_flight, peak_in_flight, .. } => {
                let _: &u64 = connections;
                let _: &u64 = requests;
                let _: &usize = in_flight;
                let _: &usize = peak_in_flight;
            }
        }
    }
    fn traits_0(
        it: davit_sim::Traffic,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Tree) {
        match it {
            davit_sim::Tree { .. } => {}
        }
    }
    fn builtin(p0: usize) -> davit_sim::Tree {
        <davit_sim::Tree>::builtin(p0)
    }
    fn builtin_of(p0: davit_sim::Vendor, p1: usize) -> davit_sim::Tree {
        <davit_sim::Tree>::builtin_of(p0, p1)
    }
    fn from_capture<'a>(p0: &'a [u8]) -> Result<davit_sim::Tree, davit_sim::CaptureError> {
        <davit_sim::Tree>::from_capture(p0)
    }
    fn vendor<'a>(p0: &'a davit_sim::Tree) -> davit_sim::Vendor {
        <davit_sim::Tree>::vendor(p0)
    }
    fn traits_0(it: davit_sim::Tree) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::UnknownQuirk) {
        match it {
            davit_sim::UnknownQuirk { .. } => {}
        }
    }
    fn traits_0(
        it: davit_sim::UnknownQuirk,
    ) -> impl Send + Sync + std::fmt::Debug + std::error::Error + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::UnknownVendor) {
        match it {
            davit_sim::UnknownVendor { .. } => {}
        }
    }
    fn traits_0(
        it: davit_sim::UnknownVendor,
    ) -> impl Send + Sync + std::fmt::Debug + std::error::Error + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_sim::Vendor) {
        match it {
            davit_sim::Vendor::Standard => {}
            davit_sim::Vendor::Dell => {}
            davit_sim::Vendor::Hpe => {}
            davit_sim::Vendor::Lenovo => {}
        }
    }
    fn ALL() -> [davit_sim::Vendor; 4] {
        <davit_sim::Vendor>::ALL
    }
    fn manufacturer(p0: davit_sim::Vendor) -> &'static str {
        <davit_sim::Vendor>::manufacturer(p0)
    }
    fn traits_0(
        it: davit_sim::Vendor,
    ) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + Default + PartialEq + Eq + std::hash::Hash + std::str::FromStr
    {
        it
    }
};
