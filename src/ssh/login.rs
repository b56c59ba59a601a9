//! Authentication (RFC 4252): any user name, with the run's token as the password.

use super::transport::Transport;
use super::wire::{self, Fields, Message, Reason, Result};
use crate::secret;

/// Refused requests on one connection. A client's opening question about methods is one.
const MAX_TRIES: u32 = 6;

const LOGIN_SERVICE: &str = "ssh-userauth";
const NEXT_SERVICE: &str = "ssh-connection";
const METHOD: &str = "password";

pub struct Login<'a> {
    token: &'a str,
    service_accepted: bool,
    tries: u32,
}

impl<'a> Login<'a> {
    pub fn new(token: &'a str) -> Self {
        Self { token, service_accepted: false, tries: 0 }
    }

    /// True once the client has shown the token. Any other kind of request ends the connection.
    pub fn handle(&mut self, message: &[u8], transport: &mut Transport) -> Result<bool> {
        let mut fields = Fields(message);
        match fields.byte()? {
            wire::SERVICE_REQUEST => {
                expect_service(&mut fields, LOGIN_SERVICE)?;
                self.service_accepted = true;
                transport.send(Message::new(wire::SERVICE_ACCEPT).string(LOGIN_SERVICE));
            }
            wire::USERAUTH_REQUEST if self.service_accepted => {
                if self.has_token(fields)? {
                    transport.send(Message::new(wire::USERAUTH_SUCCESS));
                    return Ok(true);
                }
                self.count_failure()?;
                transport.send(Message::new(wire::USERAUTH_FAILURE).string(METHOD).boolean(false));
            }
            wire::USERAUTH_REQUEST | wire::GLOBAL_REQUEST.. => {
                return Err(Reason::ProtocolError.because("a request came before authentication"));
            }
            _ => transport.reject(),
        }
        Ok(false)
    }

    fn has_token(&self, mut fields: Fields) -> Result<bool> {
        let _user = fields.string()?;
        expect_service(&mut fields, NEXT_SERVICE)?;
        if fields.string()? != METHOD.as_bytes() {
            return Ok(false);
        }
        let changes_password = fields.boolean()?;
        Ok(!changes_password && secret::matches(fields.string()?, self.token.as_bytes()))
    }

    fn count_failure(&mut self) -> Result<()> {
        self.tries += 1;
        if self.tries < MAX_TRIES {
            return Ok(());
        }
        let description = format!("the limit of {MAX_TRIES} tries to log in is reached");
        Err(Reason::NoMoreAuthMethodsAvailable.because(description))
    }
}

fn expect_service(fields: &mut Fields, service: &str) -> Result<()> {
    if fields.string()? == service.as_bytes() {
        return Ok(());
    }
    Err(Reason::ServiceNotAvailable.because(format!("only the service {service} is available")))
}
