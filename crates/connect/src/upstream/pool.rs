//! Lets hyper's pool of connections open them through an [`Upstream`].
//!
//! Security property: every connection in the pool is verified TLS, whatever the URI's scheme.

use std::pin::Pin;
use std::task::{self, Poll};

use hyper::Uri;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;

use super::{Offer, Upstream};
use crate::network::Socket;
use crate::tls::{self, Verified};
use crate::{Destination, Error};

/// A verified connection, which tells the pool what protocol was agreed.
///
/// It is a trait because the pool's own trait cannot be implemented for another crate's type.
pub trait Pooled: Socket {
    /// Tells whether the server chose HTTP/2.
    fn is_http2(&self) -> bool;
}

impl Pooled for Verified {
    fn is_http2(&self) -> bool {
        let (_, session) = self.get_ref();
        session.alpn_protocol() == Some(tls::HTTP2)
    }
}

impl Connection for Box<dyn Pooled> {
    fn connected(&self) -> Connected {
        if self.is_http2() {
            Connected::new().negotiated_h2()
        } else {
            Connected::new()
        }
    }
}

impl tower_service::Service<Uri> for Upstream {
    type Response = TokioIo<Box<dyn Pooled>>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let upstream = self.clone();
        Box::pin(async move {
            let destination = Destination::parse(&uri.to_string())?;
            let verified = upstream
                .connect_securely(&destination, Offer::Http1Or2)
                .await?;
            let pooled: Box<dyn Pooled> = Box::new(verified);
            Ok(TokioIo::new(pooled))
        })
    }
}
