//! The operator's log level, which a plugin with the grant may raise.

use parking_lot::Mutex;

/// Applies a log level on klog's scale.
pub type SetVerbosity = Box<dyn Fn(u8) + Send + Sync>;

pub struct Verbosity {
    /// The level that a plugin last asked for.
    current: Mutex<Option<u8>>,
    apply: SetVerbosity,
}

impl Verbosity {
    pub fn new(apply: SetVerbosity) -> Self {
        Self { current: Mutex::default(), apply }
    }

    pub fn get(&self) -> Option<u8> {
        *self.current.lock()
    }

    /// Sets the level, and returns the one before.
    pub fn replace(&self, level: u8) -> Option<u8> {
        let mut current = self.current.lock();
        if *current != Some(level) {
            (self.apply)(level);
        }
        current.replace(level)
    }
}
