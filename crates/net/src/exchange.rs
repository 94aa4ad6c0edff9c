//! One request of hushgate's own. It follows no redirect, and its reply is not masked.

use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hushgate_core::Secret;
use hushgate_sources::Inventory;
use hyper::body::Bytes;
use hyper::header;
use url::{Position, Url};

use crate::connector::{self, System};
use crate::destination::Destination;
use crate::{Error, decode};

pub struct Post<'p> {
    pub json: String,
    /// The one that carries `token`.
    pub header: &'static str,
    pub token: &'p Secret,
}

/// Without `post`, an anonymous GET. Returns the status and the body.
pub fn exchange(
    inventory: &Inventory,
    url: &str,
    post: Option<Post>,
    timeout: Duration,
) -> Result<(u16, Vec<u8>), Error> {
    let destination = Destination::new(Url::parse(url))?;
    let request = hyper::Request::builder()
        .uri(&destination.url[Position::BeforePath..Position::AfterQuery])
        .header(header::HOST, destination.authority())
        .header(header::USER_AGENT, concat!("hushgate/", env!("CARGO_PKG_VERSION")))
        .header(header::ACCEPT, "application/json");
    let has_secret = post.is_some();
    let request = match post {
        Some(Post { json, header, token }) => request
            .method("POST")
            .header(header::CONTENT_TYPE, "application/json")
            .header(header, token.expose())
            .body(Full::new(Bytes::from(json))),
        None => request.body(Full::default()),
    };
    let work = async {
        let addresses = destination.addresses(&System, inventory, has_secret).await?;
        let socket =
            connector::connect(&System, &addresses, destination.is_secure().then_some(&destination.host)).await?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(hyper_util::rt::TokioIo::new(socket)).await.map_err(Error::failed)?;
        tokio::spawn(connection);
        let (head, body) =
            sender.send_request(request.map_err(Error::failed)?).await.map_err(Error::failed)?.into_parts();
        let body = Limited::new(body, decode::LARGEST_BODY).collect().await.map_err(|error| Error::failed(&*error))?;
        Ok((head.status.as_u16(), body.to_bytes().into()))
    };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build().map_err(Error::failed)?;
    let outcome = runtime.block_on(async { tokio::time::timeout(timeout, work).await });
    runtime.shutdown_background();
    outcome.map_err(|_| Error::Failed(format!("no answer in {} seconds", timeout.as_secs())))?
}
