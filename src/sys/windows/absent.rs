//! What Unix has and Windows lacks. Each says so in the way that its callers already handle.

/// A process cannot be copied.
pub mod fork {
    use crate::sys::handle::{Handle, HandleRef};
    use crate::sys::process::{Child, Exit, Group};
    use crate::sys::signal::SignalSet;
    use crate::sys::supervise::Tree;
    use std::io;
    use std::sync::OnceLock;

    pub fn get_or_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
        cell.get_or_init(make)
    }

    pub fn is_available() -> bool {
        false
    }

    pub struct Fork<'a> {
        pub given: Vec<HandleRef<'a>>,
        pub lent: Vec<HandleRef<'a>>,
        pub ignored: SignalSet,
        pub caught: SignalSet,
        pub group: Group,
    }

    impl Fork<'_> {
        pub fn start(
            &self,
            _: Option<&Tree>,
            _: impl FnOnce(Vec<Handle>) -> Exit,
        ) -> io::Result<Child> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}

/// There is no Ctrl-Z.
pub mod suspend {
    use crate::sys::signal::Mailbox;
    use std::sync::LazyLock;

    pub fn requests() -> &'static Mailbox {
        static NONE: LazyLock<Mailbox> = LazyLock::new(Mailbox::default);
        &NONE
    }

    pub fn catch() -> bool {
        false
    }

    pub fn release() {}

    pub fn stop_process() {}
}
