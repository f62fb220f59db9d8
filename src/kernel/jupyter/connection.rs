//! A connection file: where a kernel listens, and its key. Only kernels on this machine count.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::os;

const SCHEME: &str = "hmac-sha256";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum SocketKind {
    Tcp,
    Ipc,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(in crate::kernel) struct ConnectionFile {
    transport: SocketKind,
    /// An address, or the start of the sockets' paths.
    ip: String,
    pub(super) shell_port: u16,
    pub(super) iopub_port: u16,
    pub(super) stdin_port: u16,
    pub(super) control_port: u16,
    hb_port: u16,
    pub(super) key: String,
    signature_scheme: String,
}

impl ConnectionFile {
    /// For a new kernel. Any local user can subscribe to a TCP port without the key, so its sockets
    /// are files in a private folder wherever the system has those.
    pub fn new(folder: &Path) -> io::Result<Self> {
        let (transport, ip, ports) = if os::SOCKET_FOLDER_BYTES.is_some() {
            (SocketKind::Ipc, folder.join("s").to_string_lossy().into_owned(), [1, 2, 3, 4, 5])
        } else {
            let mut ports = [0; 5];
            let mut held = Vec::new();
            for port in &mut ports {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
                *port = listener.local_addr()?.port();
                held.push(listener);
            }
            (SocketKind::Tcp, Ipv4Addr::LOCALHOST.to_string(), ports)
        };
        let [shell_port, iopub_port, stdin_port, control_port, hb_port] = ports;
        let (key, signature_scheme) = (random_name()?, SCHEME.to_owned());
        Ok(Self {
            transport,
            ip,
            shell_port,
            iopub_port,
            stdin_port,
            control_port,
            hb_port,
            key,
            signature_scheme,
        })
    }

    pub fn read(file: &Path) -> io::Result<Self> {
        let refuse = |why: &str| Err(io::Error::other(why));
        if !file.is_absolute() || !file.is_file() {
            return refuse("there is no such file");
        }
        // serde's message could quote a part of some other file.
        let reader = io::BufReader::new(std::fs::File::open(file)?);
        let Ok(mut connection) = serde_json::from_reader::<_, Self>(reader) else {
            return refuse("it is not a Jupyter connection file");
        };
        if connection.signature_scheme != SCHEME {
            return refuse("its signature scheme is not hmac-sha256");
        }
        match connection.transport {
            SocketKind::Ipc => {
                connection.ip = file.with_file_name(&connection.ip).to_string_lossy().into_owned();
            }
            SocketKind::Tcp if connection.address().is_none() => {
                return refuse("its kernel is not on this machine's loopback address");
            }
            SocketKind::Tcp => {}
        }
        Ok(connection)
    }

    fn address(&self) -> Option<IpAddr> {
        match self.ip.as_str() {
            "localhost" | "0.0.0.0" | "*" => Some(Ipv4Addr::LOCALHOST.into()),
            ip => ip.parse().ok().filter(IpAddr::is_loopback),
        }
    }

    /// The endpoint of a port, if something listens there now.
    pub(super) async fn endpoint(&self, port: u16) -> Option<String> {
        if self.transport == SocketKind::Tcp {
            let address = SocketAddr::new(self.address()?, port);
            tokio::net::TcpStream::connect(address).await.ok()?;
            return Some(format!("tcp://{address}"));
        }
        // Jupyter puts a dash before the number; some kernels put a colon.
        for path in ['-', ':'].map(|mark| format!("{}{mark}{port}", self.ip)) {
            if os::is_listening(Path::new(&path)).await {
                return Some(format!("ipc://{path}"));
            }
        }
        None
    }

    pub async fn is_open(&self) -> bool {
        self.endpoint(self.shell_port).await.is_some()
    }
}

pub(in crate::kernel) fn random_name() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}
