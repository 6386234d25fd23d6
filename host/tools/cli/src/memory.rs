//! glibc keeps what a burst of work has freed, which would count against the pod for good.

use std::{thread, time::Duration};

const INTERVAL: Duration = Duration::from_secs(10);

pub fn keep_giving_back() {
    thread::spawn(|| {
        loop {
            thread::sleep(INTERVAL);
            // SAFETY: it takes no pointer, and any thread may call it.
            #[allow(unsafe_code)]
            unsafe {
                libc::malloc_trim(0)
            };
        }
    });
}
