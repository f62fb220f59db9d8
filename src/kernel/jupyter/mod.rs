//! Jupyter's messaging protocol, over any [`Transport`].
//!
//! Messages are read leniently, since real kernels depart from the protocol in small ways.

mod client;
mod connection;
mod execution;
mod signing;
mod sockets;
mod traceback;
mod transport;

pub(super) use client::{Client, Shown};
pub(super) use connection::{ConnectionFile, random_name};
pub(super) use execution::Ending;
pub(super) use sockets::ZmqTransport;
pub(super) use transport::Transport;
