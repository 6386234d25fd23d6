//! The user's terminal: its size, raw mode, and the escape sequence that leaves the console.

use std::{
    fs::File,
    io::{self, IsTerminal},
};

use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};

#[derive(Clone, Copy)]
pub struct Size {
    pub columns: u32,
    pub rows: u32,
}

impl Default for Size {
    fn default() -> Self {
        Self { columns: 80, rows: 24 }
    }
}

pub struct Terminal(File);

impl Terminal {
    /// The terminal that `input` reads from, or `None` if the input is a pipe or a file.
    pub fn from_input(input: &File) -> io::Result<Option<Self>> {
        input.is_terminal().then(|| input.try_clone().map(Self)).transpose()
    }

    pub fn size(&self) -> Size {
        let known = tcgetwinsize(&self.0).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0);
        known.map(|size| Size { columns: size.ws_col.into(), rows: size.ws_row.into() }).unwrap_or_default()
    }

    pub fn make_raw(&self) -> io::Result<RawMode<'_>> {
        let original = tcgetattr(&self.0)?;
        let mut raw = original.clone();
        raw.make_raw();
        tcsetattr(&self.0, OptionalActions::Now, &raw)?;
        Ok(RawMode { terminal: self, original })
    }
}

/// Keeps the terminal in raw mode until it is dropped. In raw mode every key, even Ctrl-C, is passed on untouched.
pub struct RawMode<'a> {
    terminal: &'a Terminal,
    original: Termios,
}

impl Drop for RawMode<'_> {
    fn drop(&mut self) {
        // Restoring the mode fails only if the terminal is gone.
        tcsetattr(&self.terminal.0, OptionalActions::Now, &self.original).ok();
    }
}

/// Detects `~.` at the start of a line, with which the user leaves the console, as in ssh.
#[derive(Clone, Copy, Default)]
pub enum Escape {
    #[default]
    LineStart,
    AfterTilde,
    InLine,
}

impl Escape {
    /// Returns the keys to send to the BMC, or `None` if the user is leaving.
    pub fn filter(&mut self, typed: &[u8]) -> Option<Vec<u8>> {
        let mut keys = Vec::with_capacity(typed.len());
        for &key in typed {
            match (*self, key) {
                (Self::LineStart, b'~') => {
                    *self = Self::AfterTilde;
                    continue;
                }
                (Self::AfterTilde, b'.') => return None,
                (Self::AfterTilde, b'~') | (Self::LineStart | Self::InLine, _) => keys.push(key),
                (Self::AfterTilde, _) => keys.extend([b'~', key]),
            }
            *self = if matches!(key, b'\r' | b'\n') { Self::LineStart } else { Self::InLine };
        }
        Some(keys)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tilde_and_a_full_stop_at_the_start_of_a_line_leave() {
        for (typed, passed) in [
            ("~.", None),
            ("ls\r~.", None),
            ("ls ~.", Some("ls ~.")),
            ("~/bin\r", Some("~/bin\r")),
            ("~~.", Some("~.")),
            ("\x03\x1b[3~.", Some("\x03\x1b[3~.")),
        ] {
            let mut escape = Escape::default();
            let one_by_one: Option<Vec<_>> = typed.bytes().map(|key| escape.filter(&[key])).collect();
            let passed = passed.map(|text| text.as_bytes().to_vec());
            assert_eq!(one_by_one.map(|keys| keys.concat()), passed, "{typed:?}");
            assert_eq!(Escape::default().filter(typed.as_bytes()), passed, "{typed:?}");
        }
    }
}
