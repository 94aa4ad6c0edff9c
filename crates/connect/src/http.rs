//! Sends an HTTP/1.1 request over a connection that is already open.

use std::io;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hushgate_platform::debug;
use hushgate_platform::log::Cause;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

use crate::Error;
use crate::network::Socket;

/// The body of a request or a response, whether it is in memory or still arriving.
pub type Body = BoxBody<Bytes, io::Error>;

/// Makes a body of bytes that are all in memory.
pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed()
}

/// Sends the one request that `socket` will carry, and returns when the response's head is in.
pub async fn send_once(
    socket: impl Socket + 'static,
    request: Request<Body>,
) -> Result<Response<Incoming>, Error> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket))
        .await
        .map_err(Error::failed)?;
    tokio::spawn(async {
        if let Err(error) = connection.with_upgrades().await {
            debug!("a connection to a server broke", cause = Cause(&error));
        }
    });
    sender.send_request(request).await.map_err(Error::failed)
}
