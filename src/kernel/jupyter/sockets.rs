//! The transport to a kernel on this machine: its ZeroMQ sockets.

use std::time::Duration;
use std::{fmt, io};

use tokio::time::sleep;
use zeromq::{DealerSocket, Socket, SocketOptions, SocketRecv, SocketSend, SubSocket, ZmqResult};

use super::connection::{ConnectionFile, random_name};
use super::signing::Signer;
use super::transport::{Channel, Message, Transport};
use crate::kernel::tasks::{BoxFuture, off_thread};

/// We retry at this fixed rate: zeromq's own doubling delay adds a third to a kernel's start.
const RETRY: Duration = Duration::from_millis(3);
/// A larger message is verified and parsed on another thread.
const SMALL_MESSAGE_BYTES: usize = 256 << 10;

pub(in crate::kernel) struct ZmqTransport {
    session: String,
    signer: Signer,
    shell: DealerSocket,
    stdin: DealerSocket,
    control: DealerSocket,
    iopub: SubSocket,
    /// A large message that is being decoded. It is kept here in case `receive` is dropped.
    decoding: Option<BoxFuture<'static, Option<Message>>>,
}

impl fmt::Debug for ZmqTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZmqTransport").finish_non_exhaustive()
    }
}

impl ZmqTransport {
    /// Waits for as long as it takes the kernel to listen.
    pub async fn connect(connection: &ConnectionFile) -> ZmqResult<Self> {
        let endpoint = async |port| loop {
            match connection.endpoint(port).await {
                Some(endpoint) => break endpoint,
                None => sleep(RETRY).await,
            }
        };
        let session = random_name()?;
        // The sockets share an identity, because a kernel sends its prompts for input to the
        // identity that the request came from.
        let dealer = async |port| {
            let mut options = SocketOptions::default();
            options.peer_identity(session.parse()?);
            let mut socket = DealerSocket::with_options(options);
            socket.connect(&endpoint(port).await).await?;
            ZmqResult::Ok(socket)
        };
        let mut iopub = SubSocket::new();
        iopub.subscribe("").await?;
        iopub.connect(&endpoint(connection.iopub_port).await).await?;
        let shell = dealer(connection.shell_port).await?;
        let stdin = dealer(connection.stdin_port).await?;
        let control = dealer(connection.control_port).await?;
        let signer = Signer::new(&connection.key);
        Ok(Self { session, signer, shell, stdin, control, iopub, decoding: None })
    }

    /// None if a socket fails, or what comes is not a message with our signature.
    async fn try_receive(&mut self) -> Option<Message> {
        if self.decoding.is_none() {
            let frames = tokio::select! {
                biased;
                frames = self.iopub.recv() => frames,
                frames = self.shell.recv() => frames,
                frames = self.stdin.recv() => frames,
                frames = self.control.recv() => frames,
            };
            let frames = frames.ok()?;
            if frames.iter().all(|frame| frame.len() <= SMALL_MESSAGE_BYTES) {
                return self.signer.decode(frames);
            }
            let signer = self.signer.clone();
            self.decoding = Some(Box::pin(off_thread(move || signer.decode(frames))));
        }
        let message = self.decoding.as_mut()?.await;
        self.decoding = None;
        message
    }
}

impl Transport for ZmqTransport {
    fn session(&self) -> &str {
        &self.session
    }

    fn send(&mut self, channel: Channel, message: Message) -> BoxFuture<'_, io::Result<()>> {
        let frames = self.signer.encode(&message);
        let socket = match channel {
            Channel::Shell => &mut self.shell,
            Channel::Control => &mut self.control,
            Channel::Stdin => &mut self.stdin,
        };
        Box::pin(async { socket.send(frames).await.map_err(io::Error::other) })
    }

    fn receive(&mut self) -> BoxFuture<'_, Message> {
        Box::pin(async {
            loop {
                match self.try_receive().await {
                    Some(message) => return message,
                    None => sleep(RETRY).await,
                }
            }
        })
    }
}
