//! Every public item of `davit_testkit` 0.1.0. Made by public_api.py.

const _: () = {
    fn fields_(it: &davit_testkit::Canned) {
        match it {
            davit_testkit::Canned { method, url, status, body } => {
                let _: &davit_contract::Method = method;
                let _: &String = url;
                let _: &u16 = status;
                let _: &serde_json::Value = body;
            }
        }
    }
    fn traits_0(it: davit_testkit::Canned) -> impl Send + Sync + Clone + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Comparison) {
        match it {
            davit_testkit::Comparison {
                agreed,
                recorded,
                replayed,
                unanswered,
                recorded_outcome,
                replayed_outcome,
            } => {
                let _: &String = recorded_outcome;
                let _: &Option<String> = replayed_outcome;
            }
        }
    }
    fn is_same<'a>(p0: &'a davit_testkit::Comparison) -> bool {
        <davit_testkit::Comparison>::is_same(p0)
    }
    fn fields<'a>(p0: &'a davit_testkit::Comparison) -> Vec<String> {
        <davit_testkit::Comparison>::fields(p0)
    }
    fn traits_0(it: davit_testkit::Comparison) -> impl Send + Sync + std::fmt::Debug + PartialEq + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Effect) {
        match it {
            davit_testkit::Effect::Cluster { 0: f0 } => {
                let _: &davit_contract::Write = f0;
            }
            davit_testkit::Effect::Redfish { origin, method, path, body } => {
                let _: &String = origin;
                let _: &davit_contract::Method = method;
                let _: &String = path;
                let _: &serde_json::Value = body;
            }
            davit_testkit::Effect::Http { method, url, body } => {
                let _: &davit_contract::Method = method;
                let _: &String = url;
                let _: &serde_json::Value = body;
            }
        }
    }
    fn traits_0(it: davit_testkit::Effect) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Fault) {
        match it {
            davit_testkit::Fault::Cpu { 0: f0 } => {
                let _: &std::time::Duration = f0;
            }
            davit_testkit::Fault::Deadline { 0: f0 } => {
                let _: &std::time::Duration = f0;
            }
            davit_testkit::Fault::Memory { 0: f0 } => {
                let _: &usize = f0;
            }
            davit_testkit::Fault::TotalMemory { 0: f0 } => {
                let _: &usize = f0;
            }
            davit_testkit::Fault::TooMany { what, limit } => {
                let _: &&'static str = what;
                let _: &u32 = limit;
            }
            davit_testkit::Fault::TooMuchAtOnce => {}
            davit_testkit::Fault::Overstep { 0: f0 } => {
                let _: &String = f0;
            }
            davit_testkit::Fault::Contract { 0: f0 } => {
                let _: &String = f0;
            }
            davit_testkit::Fault::Crash { 0: f0 } => {
                let _: &String = f0;
            }
            davit_testkit::Fault::DryRun => {}
        }
    }
    fn traits_0(
        it: davit_testkit::Fault,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + std::error::Error + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::HttpResponse) {
        match it {
            davit_testkit::HttpResponse { status, headers, body } => {
                let _: &u16 = status;
                let _: &Vec<(String, String)> = headers;
                let _: &Vec<u8> = body;
            }
        }
    }
    fn traits_0(it: davit_testkit::HttpResponse) -> impl Send + Sync + Clone + Eq + PartialEq + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::LogLine) {
        match it {
            davit_testkit::LogLine { object, message, source } => {
                let _: &Option<davit_contract::ObjectRef> = object;
                let _: &String = message;
                let _: &Option<String> = source;
            }
        }
    }
    fn traits_0(
        it: davit_testkit::LogLine,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq + std::fmt::Display {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Mishap) {
        match it {
            davit_testkit::Mishap::CrashBefore => {}
            davit_testkit::Mishap::CrashAfter => {}
            davit_testkit::Mishap::ReplyLost => {}
            davit_testkit::Mishap::RequestLost => {}
            davit_testkit::Mishap::Denied => {}
        }
    }
    fn ALL() -> [davit_testkit::Mishap; 5] {
        <davit_testkit::Mishap>::ALL
    }
    fn traits_0(it: davit_testkit::Mishap) -> impl Send + Sync + Clone + Copy + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::OperandVersion) {
        match it {
            davit_testkit::OperandVersion { plugin, operand, version } => {
                let _: &String = plugin;
                let _: &String = operand;
                let _: &String = version;
            }
        }
    }
    fn traits_0(it: davit_testkit::OperandVersion) -> impl Send + Sync + Clone + Eq + PartialEq + std::fmt::Debug {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Outcome) {
        match it {
            davit_testkit::Outcome::Done => {}
            davit_testkit::Outcome::AgainAfter { 0: f0 } => {
                let _: &std::time::Duration = f0;
            }
            davit_testkit::Outcome::Transient { 0: f0 } => {
                let _: &davit_contract::Error = f0;
            }
            davit_testkit::Outcome::Terminal { 0: f0 } => {
                let _: &davit_contract::Error = f0;
            }
        }
    }
    fn traits_0(it: davit_testkit::Outcome) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + Eq {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Rig) {
        match it {
            davit_testkit::Rig { .. } => {}
        }
    }
    fn available_server<'a>(p0: &'a davit_testkit::Rig, p1: &'a str) -> davit_contract::ObjectRef {
        <davit_testkit::Rig>::available_server(p0, p1)
    }
    fn claim<'a>(p0: &'a davit_testkit::Rig, p1: &'a str) -> davit_contract::ObjectRef {
        <davit_testkit::Rig>::claim(p0, p1)
    }
    fn reserved_server<'a>(p0: &'a davit_testkit::Rig, p1: &'a str, p2: &'a str) -> davit_contract::ObjectRef {
        <davit_testkit::Rig>::reserved_server(p0, p1, p2)
    }
    fn settle<'a>(p0: &'a davit_testkit::Rig) -> Vec<davit_contract::ObjectRef> {
        <davit_testkit::Rig>::settle(p0)
    }
    fn run_for<'a>(p0: &'a davit_testkit::Rig, p1: std::time::Duration) {
        <davit_testkit::Rig>::run_for(p0, p1)
    }
    fn run_until<'a>(p0: &'a davit_testkit::Rig, p1: std::time::Duration, p2: impl FnMut() -> bool) -> bool {
        <davit_testkit::Rig>::run_until(p0, p1, p2)
    }
    fn try_run_until<'a>(
        p0: &'a davit_testkit::Rig,
        p1: std::time::Duration,
        p2: impl FnMut() -> bool,
    ) -> Result<bool, String> {
        <davit_testkit::Rig>::try_run_until(p0, p1, p2)
    }
    fn start<'a>(p0: &'a davit_testkit::Rig, p1: &'a [u8], p2: &'a [(&'a str, &'a str)]) {
        let _ = <davit_testkit::Rig>::start(p0, p1, p2);
    }
    fn add_bmc<'a>(p0: &'a davit_testkit::Rig, p1: &'a str, p2: davit_sim::BmcConfig) {
        <davit_testkit::Rig>::add_bmc(p0, p1, p2)
    }
    fn remove_bmc<'a>(p0: &'a davit_testkit::Rig, p1: &'a str) {
        <davit_testkit::Rig>::remove_bmc(p0, p1)
    }
    fn with_bmc<'a, T>(p0: &'a davit_testkit::Rig, p1: &'a str, p2: impl FnOnce(&mut davit_sim::Service) -> T) -> T {
        <davit_testkit::Rig>::with_bmc::<T>(p0, p1, p2)
    }
    fn reply<'a>(p0: &'a davit_testkit::Rig, p1: davit_testkit::Canned) {
        <davit_testkit::Rig>::reply(p0, p1)
    }
    fn focus_on<'a>(p0: &'a davit_testkit::Rig, p1: &'a str) {
        <davit_testkit::Rig>::focus_on(p0, p1)
    }
    fn deliver_registrations<'a>(p0: &'a mut davit_testkit::Rig, p1: bool) {
        <davit_testkit::Rig>::deliver_registrations(p0, p1)
    }
    fn create<'a>(p0: &'a davit_testkit::Rig, p1: serde_json::Value) -> davit_contract::ObjectRef {
        <davit_testkit::Rig>::create(p0, p1)
    }
    fn patch<'a>(p0: &'a davit_testkit::Rig, p1: &'a davit_contract::ObjectRef, p2: serde_json::Value) {
        <davit_testkit::Rig>::patch(p0, p1, p2)
    }
    fn delete<'a>(p0: &'a davit_testkit::Rig, p1: &'a davit_contract::ObjectRef) {
        <davit_testkit::Rig>::delete(p0, p1)
    }
    fn get<'a>(p0: &'a davit_testkit::Rig, p1: &'a davit_contract::ObjectRef) -> serde_json::Value {
        <davit_testkit::Rig>::get(p0, p1)
    }
    fn list<'a>(p0: &'a davit_testkit::Rig, p1: &'a davit_contract::Kind) -> Vec<serde_json::Value> {
        <davit_testkit::Rig>::list(p0, p1)
    }
    fn stall_watches<'a>(p0: &'a davit_testkit::Rig) {
        <davit_testkit::Rig>::stall_watches(p0)
    }
    fn resume_watches<'a>(p0: &'a davit_testkit::Rig) {
        <davit_testkit::Rig>::resume_watches(p0)
    }
    fn sabotage<'a>(
        p0: &'a davit_testkit::Rig,
        p1: impl FnMut(&davit_testkit::Effect) -> Option<davit_testkit::Mishap> + Send + 'static,
    ) {
        <davit_testkit::Rig>::sabotage(p0, p1)
    }
    fn take_effects<'a>(p0: &'a davit_testkit::Rig) -> Vec<davit_testkit::Effect> {
        <davit_testkit::Rig>::take_effects(p0)
    }
    fn log<'a>(p0: &'a davit_testkit::Rig) -> Vec<String> {
        <davit_testkit::Rig>::log(p0)
    }
    fn log_lines<'a>(p0: &'a davit_testkit::Rig) -> Vec<davit_testkit::LogLine> {
        <davit_testkit::Rig>::log_lines(p0)
    }
    fn traces<'a>(p0: &'a davit_testkit::Rig) -> Vec<davit_testkit::Trace> {
        <davit_testkit::Rig>::traces(p0)
    }
    fn versions<'a>(p0: &'a davit_testkit::Rig) -> Vec<davit_testkit::OperandVersion> {
        <davit_testkit::Rig>::versions(p0)
    }
    fn verbosity<'a>(p0: &'a davit_testkit::Rig) -> Option<u8> {
        <davit_testkit::Rig>::verbosity(p0)
    }
    fn resolve<'a>(p0: &'a davit_testkit::Rig, p1: &'a str, p2: u16) -> davit_contract::dns::Answer {
        <davit_testkit::Rig>::resolve(p0, p1, p2)
    }
    fn reconcile<'a>(
        p0: &'a davit_testkit::Rig,
        p1: &'a str,
        p2: &'a davit_contract::ObjectRef,
    ) -> Result<davit_testkit::Outcome, davit_testkit::Fault> {
        <davit_testkit::Rig>::reconcile(p0, p1, p2)
    }
    fn request<'a>(p0: &'a davit_testkit::Rig, p1: &'a str, p2: &'a str, p3: &'a [u8]) -> davit_testkit::HttpResponse {
        <davit_testkit::Rig>::request(p0, p1, p2, p3)
    }
    fn review<'a>(
        p0: &'a davit_testkit::Rig,
        p1: &'a str,
        p2: &'a serde_json::Value,
        p3: &'a serde_json::Value,
    ) -> davit_contract::Verdict {
        <davit_testkit::Rig>::review(p0, p1, p2, p3)
    }
    fn traits_0(it: davit_testkit::Rig) -> impl Send + Sync + Default {
        it
    }
};
const _: () = {
    fn fields_(it: &davit_testkit::Trace) {
        match it {
            davit_testkit::Trace { format, plugin, digest, key, cause, started, settings, steps, outcome } => {
                let _: &u32 = format;
                let _: &String = plugin;
                let _: &String = digest;
                let _: &davit_contract::ObjectRef = key;
                let _: &jiff::Timestamp = started;
                let _: &serde_json::Value = settings;
                let _: &String = outcome;
            }
        }
    }
    fn parse<'a>(p0: &'a [u8]) {
        let _ = <davit_testkit::Trace>::parse(p0);
    }
    fn traits_0(
        it: davit_testkit::Trace,
    ) -> impl Send + Sync + Clone + std::fmt::Debug + PartialEq + serde::Serialize + serde::de::DeserializeOwned {
        it
    }
};
const _: () = {
    fn has<'a>(p0: &'a serde_json::Value, p1: &'a serde_json::Value) -> bool {
        davit_testkit::has(p0, p1)
    }
};
const _: () = {
    fn load<'a>(p0: &'a [u8]) {
        let _ = davit_testkit::load(p0);
    }
};
const _: () = {
    fn replay<'a>(
        p0: &'a [u8],
        p1: &'a davit_testkit::Trace,
        p2: &'a [(&'a str, &'a str)],
    ) -> davit_testkit::Comparison {
        davit_testkit::replay(p0, p1, p2)
    }
};
const _: () = {
    fn sandbox() {
        let _ = davit_testkit::sandbox();
    }
};
const _: () = {
    fn try_load<'a>(p0: &'a [u8]) {
        let _ = davit_testkit::try_load(p0);
    }
};
