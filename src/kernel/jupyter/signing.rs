//! Messages as signed ZeroMQ frames. One whose signature is wrong is never read.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use zeromq::ZmqMessage;

use super::transport::Message;

const DELIMITER: &[u8] = b"<IDS|MSG>";

/// Holds no key for a kernel that was started without one.
#[derive(Clone, Debug)]
pub(super) struct Signer(Option<Hmac<Sha256>>);

impl Signer {
    pub fn new(key: &str) -> Self {
        Self(Hmac::new_from_slice(key.as_bytes()).ok().filter(|_| !key.is_empty()))
    }

    pub fn encode(&self, message: &Message) -> ZmqMessage {
        let Message { header, parent_header, content } = message;
        let parts = [header, parent_header, &json!({}), content].map(Value::to_string);
        let signature = self.mac(&parts).map(|mac| hex::encode(mac.finalize().into_bytes()));
        let mut frames = ZmqMessage::from(DELIMITER.to_vec());
        for part in [signature.unwrap_or_default()].into_iter().chain(parts) {
            frames.push_back(part.into());
        }
        frames
    }

    pub fn decode(&self, frames: ZmqMessage) -> Option<Message> {
        let frames = frames.into_vec();
        let start = frames.iter().position(|frame| frame == DELIMITER)? + 1;
        let (signature, parts) = frames.get(start..start + 5)?.split_first()?;
        if let Some(mac) = self.mac(parts) {
            mac.verify_slice(&hex::decode(signature).ok()?).ok()?;
        }
        let read = |at: usize| {
            serde_json::from_str::<Value>(&String::from_utf8_lossy(&parts[at])).unwrap_or_default()
        };
        Some(Message { header: read(0), parent_header: read(1), content: read(3) })
    }

    fn mac(&self, parts: &[impl AsRef<[u8]>]) -> Option<Hmac<Sha256>> {
        Some(parts.iter().fold(self.0.clone()?, Mac::chain_update))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_only_what_its_key_signed() {
        let message = Message { header: json!(1), parent_header: json!(2), content: json!(3) };
        let read =
            |key, signed_with| Signer::new(key).decode(Signer::new(signed_with).encode(&message));
        assert_eq!(read("key", "key").as_ref(), Some(&message));
        assert_eq!(read("key", "other"), None);
        assert_eq!(read("key", ""), None);
        assert_eq!(read("", "").as_ref(), Some(&message));
        assert_eq!(Signer::new("key").decode(DELIMITER.to_vec().into()), None);
    }
}
