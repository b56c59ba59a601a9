//! The transport layer (RFC 4253) with OpenSSH's strict key exchange, as a state machine
//! between two byte queues. The layers above see their own messages only, and never in the clear.

use super::exchange::{self, HostKey, SERVER_VERSION};
use super::packet::{Inbound, Key, Outbound, Queue};
use super::wire::{self, Disconnect, Fields, Message, Reason, Result};
use ring::digest::Digest;

/// As section 9 recommends.
const REKEY_AFTER: u64 = 1 << 30;

/// A client that ignores our call for new keys is dropped long before a nonce could repeat.
const MAX_UNDER_KEY: u64 = 2 * REKEY_AFTER;

/// Messages that may wait for new keys.
const MAX_HELD: usize = 4096;

pub struct Transport<'a> {
    host_key: &'a HostKey,
    inbound: Inbound,
    outbound: Outbound,
    client_version: Option<Vec<u8>>,
    session_id: Option<Digest>,
    stage: Stage,
    /// Whether the first key exchange is over.
    secure: bool,
    strict: bool,
    /// Set at login. A key exchange is costly, so a stranger gets one.
    may_rekey: bool,
    held: Vec<Message>,
}

/// What a key exchange waits for.
enum Stage {
    Nothing,
    Offer { ours: Message },
    PublicValue { transcript: Message, skip_packet: bool },
    NewKeys { inbound: Key },
}

impl<'a> Transport<'a> {
    pub fn new(host_key: &'a HostKey) -> Result<Self> {
        let mut outbound = greeting();
        let ours = exchange::offer(true)?;
        outbound.push(&ours.0);
        Ok(Self {
            host_key,
            inbound: Inbound::default(),
            outbound,
            client_version: None,
            session_id: None,
            stage: Stage::Offer { ours },
            secure: false,
            strict: false,
            may_rekey: false,
            held: Vec::new(),
        })
    }

    pub fn allow_rekeying(&mut self) {
        self.may_rekey = true;
    }

    /// Where bytes from the client go.
    pub fn input(&mut self) -> &mut Vec<u8> {
        self.inbound.queue.back()
    }

    /// Bytes for the client.
    pub fn output(&mut self) -> &mut Queue {
        &mut self.outbound.queue
    }

    pub fn unsent(&self) -> usize {
        self.outbound.queue.waiting().len()
    }

    /// From our KEXINIT to our NEWKEYS, what is sent has to wait (section 7.1).
    pub fn is_holding(&self) -> bool {
        matches!(self.stage, Stage::Offer { .. } | Stage::PublicValue { .. })
    }

    pub fn send(&mut self, message: Message) {
        if self.is_holding() { self.held.push(message) } else { self.outbound.push(&message.0) }
    }

    /// Answers the message last received as one that we do not know (section 11.4).
    pub fn reject(&mut self) {
        let sequence = self.inbound.count.sequence.wrapping_sub(1);
        self.send(Message::new(wire::UNIMPLEMENTED).uint32(sequence));
    }

    pub fn disconnect(&mut self, why: &Disconnect) {
        self.outbound.push(&farewell(why).0);
    }

    /// The next message for the layers above, if all of one has arrived.
    pub fn receive(&mut self) -> Result<Option<Vec<u8>>> {
        if self.client_version.is_none() && !self.read_version()? {
            return Ok(None);
        }
        self.check_limits()?;
        while let Some(payload) = self.inbound.payload()? {
            if !self.handle(&payload)? {
                return Ok(Some(payload));
            }
        }
        Ok(None)
    }

    fn read_version(&mut self) -> Result<bool> {
        let Some(line) = self.inbound.line()? else { return Ok(false) };
        if !line.starts_with(b"SSH-2.0-") {
            return Err(Reason::ProtocolVersionNotSupported.because("only SSH 2.0 is spoken here"));
        }
        self.client_version = Some(line);
        Ok(true)
    }

    fn check_limits(&mut self) -> Result<()> {
        let used = self.inbound.count.bytes_under_key.max(self.outbound.count.bytes_under_key);
        if used > MAX_UNDER_KEY || self.held.len() > MAX_HELD {
            return Err(Reason::KeyExchangeFailed.because("the client does not change keys"));
        }
        if used > REKEY_AFTER && matches!(self.stage, Stage::Nothing) {
            self.stage = Stage::Offer { ours: self.offer_again()? };
        }
        Ok(())
    }

    /// False for a message that is not the transport's own.
    fn handle(&mut self, payload: &[u8]) -> Result<bool> {
        let stage = std::mem::replace(&mut self.stage, Stage::Nothing);
        self.stage = match (payload[0], stage) {
            (wire::DISCONNECT, _) => return Err(Reason::ByApplication.because("goodbye")),
            (wire::KEX_ECDH_INIT..50, Stage::PublicValue { transcript, skip_packet: true }) => {
                Stage::PublicValue { transcript, skip_packet: false }
            }
            (wire::KEXINIT, _) if self.secure && !self.may_rekey => {
                return Err(Reason::ProtocolError.because("new keys must wait for the login"));
            }
            (wire::KEXINIT, Stage::Nothing) => {
                let ours = self.offer_again()?;
                self.agree(payload, &ours)?
            }
            (wire::KEXINIT, Stage::Offer { ours }) => self.agree(payload, &ours)?,
            (wire::KEX_ECDH_INIT, Stage::PublicValue { transcript, .. }) => {
                self.answer(transcript, Fields(&payload[1..]).string()?)?
            }
            (wire::NEWKEYS, Stage::NewKeys { inbound }) => {
                self.inbound.use_key(&inbound, self.strict);
                self.secure = true;
                Stage::Nothing
            }
            (wire::IGNORE | wire::UNIMPLEMENTED | wire::DEBUG, stage)
                if self.secure || !self.strict =>
            {
                stage
            }
            (22..wire::KEX_ECDH_INIT | 32..50, stage) if self.secure => {
                self.stage = stage;
                self.reject();
                return Ok(true);
            }
            // The client may not have seen our KEXINIT yet.
            (number, stage) if self.secure && !(wire::KEXINIT..50).contains(&number) => {
                self.stage = stage;
                return Ok(false);
            }
            (number, _) => {
                let description = format!("message {number} is out of place in a key exchange");
                return Err(Reason::ProtocolError.because(description));
            }
        };
        Ok(true)
    }

    fn offer_again(&mut self) -> Result<Message> {
        let ours = exchange::offer(false)?;
        self.outbound.push(&ours.0);
        Ok(ours)
    }

    fn agree(&mut self, theirs: &[u8], ours: &Message) -> Result<Stage> {
        let agreement = exchange::agree(theirs)?;
        if !self.secure && agreement.strict {
            if self.inbound.count.sequence != 1 {
                let description = "in a strict key exchange, KEXINIT must be the first packet";
                return Err(Reason::ProtocolError.because(description));
            }
            self.strict = true;
        }
        let version = self.client_version.as_deref().unwrap_or_default();
        let transcript = exchange::transcript(version, theirs, &ours.0);
        Ok(Stage::PublicValue { transcript, skip_packet: agreement.skip_packet })
    }

    fn answer(&mut self, transcript: Message, theirs: &[u8]) -> Result<Stage> {
        let keys = exchange::answer(self.host_key, transcript, theirs, &mut self.session_id)?;
        self.outbound.push(&keys.reply.0);
        self.outbound.push(&[wire::NEWKEYS]);
        self.outbound.use_key(&keys.outbound, self.strict);
        for message in self.held.drain(..) {
            self.outbound.push(&message.0);
        }
        Ok(Stage::NewKeys { inbound: keys.inbound })
    }
}

/// All that a client is sent when it is turned away at the door.
pub fn refusal(why: &Disconnect) -> Vec<u8> {
    let mut outbound = greeting();
    outbound.push(&farewell(why).0);
    outbound.queue.waiting().to_vec()
}

fn greeting() -> Outbound {
    let mut outbound = Outbound::default();
    outbound.queue.back().extend(format!("{SERVER_VERSION}\r\n").bytes());
    outbound
}

fn farewell(why: &Disconnect) -> Message {
    Message::new(wire::DISCONNECT).uint32(why.reason as u32).string(&why.description).string("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_key_exchange_needs_a_login() {
        let key = HostKey::generate().unwrap();
        for is_logged_in in [false, true] {
            let mut transport = Transport::new(&key).unwrap();
            transport.secure = true;
            transport.stage = Stage::Nothing;
            if is_logged_in {
                transport.allow_rekeying();
            }
            let mut client = greeting();
            client.push(&exchange::offer(false).unwrap().0);
            transport.input().extend(client.queue.waiting());
            assert_eq!(transport.receive().is_ok(), is_logged_in);
        }
    }

    /// No real client can be made to send one.
    #[test]
    fn an_unknown_key_exchange_message_is_answered_and_otherwise_ignored() {
        let key = HostKey::generate().unwrap();
        let mut transport = Transport::new(&key).unwrap();
        transport.secure = true;
        transport.stage = Stage::Nothing;
        transport.outbound = Outbound::default();
        let mut client = greeting();
        let mut expected = Outbound::default();
        for (sequence, number) in [(0, 22), (1, 49)] {
            client.push(&[number]);
            expected.push(&Message::new(wire::UNIMPLEMENTED).uint32(sequence).0);
        }
        transport.input().extend(client.queue.waiting());
        assert_eq!(transport.receive().unwrap(), None);
        assert_eq!(transport.output().waiting(), expected.queue.waiting());
    }
}
