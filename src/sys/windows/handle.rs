//! What the system has open for us: a file, a pipe, a socket, a console, an event or a process.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::marker::PhantomData;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::windows::io::{
    AsRawHandle, AsRawSocket, BorrowedHandle, BorrowedSocket, FromRawHandle, OwnedHandle,
    OwnedSocket,
};
use std::sync::Arc;
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

/// Closes what it names when dropped. A `File` or a pipe's end converts into one.
#[derive(Debug)]
pub struct Handle(Owned);

#[derive(Debug)]
enum Owned {
    Object(OwnedHandle),
    /// Sockets have calls of their own, for closing too.
    Socket(OwnedSocket),
}

/// A [`Handle`] that somebody else keeps open.
#[derive(Debug, Clone, Copy)]
pub struct HandleRef<'a> {
    value: usize,
    pub(in crate::sys) is_socket: bool,
    owner: PhantomData<&'a ()>,
}

/// Whatever has a handle to lend.
pub trait AsHandle {
    /// Lends it.
    fn as_handle(&self) -> HandleRef<'_>;
}

impl Handle {
    /// Takes what a call has just returned, or gives that call's error.
    ///
    /// # Safety
    /// Nothing else may own the handle.
    pub(in crate::sys) unsafe fn returned(raw: HANDLE) -> io::Result<Self> {
        if raw.is_null() || raw == INVALID_HANDLE_VALUE {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the caller's promise.
        Ok(Self(Owned::Object(unsafe { OwnedHandle::from_raw_handle(raw) })))
    }

    /// A second handle to the same thing.
    pub fn try_clone(&self) -> io::Result<Self> {
        self.as_handle().try_clone_to_owned()
    }

    pub(in crate::sys) fn raw(&self) -> HANDLE {
        self.as_handle().raw()
    }
}

impl HandleRef<'_> {
    /// # Safety
    /// The handle must stay open for as long as the result is used.
    pub(in crate::sys) unsafe fn from_raw(raw: HANDLE) -> Self {
        Self { value: raw as usize, is_socket: false, owner: PhantomData }
    }

    pub(in crate::sys) fn raw(self) -> HANDLE {
        self.value as HANDLE
    }

    pub(in crate::sys) fn socket(self) -> usize {
        self.value
    }

    /// A second handle to the same thing.
    pub fn try_clone_to_owned(&self) -> io::Result<Handle> {
        // SAFETY: the handle is open while it is borrowed.
        Ok(Handle(unsafe {
            match self.is_socket {
                true => {
                    Owned::Socket(BorrowedSocket::borrow_raw(self.value as _).try_clone_to_owned()?)
                }
                false => {
                    Owned::Object(BorrowedHandle::borrow_raw(self.raw()).try_clone_to_owned()?)
                }
            }
        }))
    }
}

impl AsHandle for HandleRef<'_> {
    fn as_handle(&self) -> HandleRef<'_> {
        *self
    }
}

impl AsHandle for Handle {
    fn as_handle(&self) -> HandleRef<'_> {
        match &self.0 {
            Owned::Object(object) => object.as_handle(),
            Owned::Socket(socket) => socket.as_handle(),
        }
    }
}

impl<T: AsHandle + ?Sized> AsHandle for &T {
    fn as_handle(&self) -> HandleRef<'_> {
        T::as_handle(self)
    }
}

impl<T: AsHandle + ?Sized> AsHandle for Arc<T> {
    fn as_handle(&self) -> HandleRef<'_> {
        T::as_handle(self)
    }
}

macro_rules! lend {
    ($raw:ident, $is_socket:literal: $($owner:ty),*) => {$(
        impl AsHandle for $owner {
            fn as_handle(&self) -> HandleRef<'_> {
                HandleRef { value: self.$raw() as usize, is_socket: $is_socket, owner: PhantomData }
            }
        }
    )*};
}
lend!(as_raw_handle, false: OwnedHandle, File, PipeReader, PipeWriter, io::Stdin, io::Stdout, io::Stderr);
lend!(as_raw_socket, true: OwnedSocket, TcpStream, TcpListener);

macro_rules! convert {
    ($variant:ident: $($owner:ty),*) => {$(
        impl From<$owner> for Handle {
            fn from(owner: $owner) -> Self {
                Self(Owned::$variant(owner.into()))
            }
        }
    )*};
}
convert!(Object: OwnedHandle, File, PipeReader, PipeWriter);
convert!(Socket: OwnedSocket, TcpStream, TcpListener, UdpSocket);

impl From<Handle> for File {
    fn from(handle: Handle) -> Self {
        use std::os::windows::io::IntoRawSocket;
        match handle.0 {
            Owned::Object(object) => object.into(),
            // SAFETY: a socket is a handle to the kernel too, and this one has no other owner.
            Owned::Socket(socket) => unsafe {
                Self::from_raw_handle(socket.into_raw_socket() as _)
            },
        }
    }
}

impl From<Handle> for TcpStream {
    fn from(handle: Handle) -> Self {
        use std::os::windows::io::{FromRawSocket, IntoRawHandle};
        match handle.0 {
            Owned::Socket(socket) => socket.into(),
            // SAFETY: it has no other owner. If it is no socket, each call on it fails.
            Owned::Object(object) => unsafe {
                Self::from_raw_socket(object.into_raw_handle() as _)
            },
        }
    }
}
