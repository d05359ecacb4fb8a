use std::rc::Rc;

use amqprs::connection::OpenConnectionArguments;
use amqprs::error::Error;

use super::channel::Channel;
use super::events::{CloseSlot, ConnectionListener};
use super::finish;

/// Closes in good order once it and all its channels are dropped.
#[derive(Clone)]
pub struct Connection {
    pub(super) inner: Rc<Open>,
    pub(super) closed: CloseSlot,
}

pub(super) struct Open(pub amqprs::connection::Connection);

impl Connection {
    #[track_caller]
    pub fn open(login: &OpenConnectionArguments) -> Self {
        Self::try_open(login).expect("the connection should open")
    }

    pub fn try_open(login: &OpenConnectionArguments) -> Result<Self, Error> {
        let closed = CloseSlot::default();
        let opening = async {
            let inner = amqprs::connection::Connection::open(login).await?;
            inner.register_callback(ConnectionListener { closed: closed.clone() }).await?;
            Ok::<_, Error>(inner)
        };
        let inner = finish(opening).expect("no answer to the handshake")?;
        Ok(Self { inner: Rc::new(Open(inner)), closed })
    }

    #[track_caller]
    pub fn channel(&self) -> Channel {
        Channel::open(self.clone())
    }

    /// Closes without closing the channels first.
    #[track_caller]
    pub fn close(&self) {
        finish(self.inner.0.clone().close()).expect("no connection.close-ok").unwrap();
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // The broker may be gone by now.
        finish(self.0.clone().close());
    }
}
