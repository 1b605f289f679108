//! The exit status of the program.

#[derive(Clone, Copy)]
pub enum ExitStatus {
    Passed,
    Findings,
    CouldNotCheck,
    Signal(i32),
    /// The status of the command under `exec`.
    Command(i32),
}

impl ExitStatus {
    pub fn code(self) -> i32 {
        match self {
            Self::Passed => 0,
            Self::Findings => 1,
            Self::CouldNotCheck => 2,
            Self::Signal(number) => 128 + number,
            Self::Command(code) => code,
        }
    }
}
