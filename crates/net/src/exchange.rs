//! One request of hushgate's own. It follows no redirect, and its reply is not masked.

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hushgate_connect::connector::{self, System, whole};
use hushgate_connect::destination::Destination;
use hushgate_connect::{Error, decode};
use hushgate_core::Secret;
use hushgate_inventory::Inventory;
use hyper::header;
use url::{Position, Url};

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
        .header(
            header::USER_AGENT,
            concat!("hushgate/", env!("CARGO_PKG_VERSION")),
        )
        .header(header::ACCEPT, "application/json");
    let has_secret = post.is_some();
    let request = match post {
        Some(Post {
            json,
            header,
            token,
        }) => request
            .method("POST")
            .header(header::CONTENT_TYPE, "application/json")
            .header(header, token.expose())
            .body(whole(json)),
        None => request.body(whole("")),
    };
    let work = async {
        let addresses = destination
            .addresses(&System, inventory, has_secret)
            .await?;
        let socket = connector::connect(
            &System,
            &addresses,
            destination.is_secure().then_some(&destination.host),
        )
        .await?;
        let (head, body) = connector::send_once(socket, request.map_err(Error::failed)?)
            .await?
            .into_parts();
        let body = Limited::new(body, decode::LARGEST_BODY)
            .collect()
            .await
            .map_err(|error| Error::failed(&*error))?;
        Ok((head.status.as_u16(), body.to_bytes().into()))
    };
    let outcome = connector::block_on(async { tokio::time::timeout(timeout, work).await })
        .map_err(Error::failed)?;
    outcome.map_err(|_| Error::Failed(format!("no answer in {} seconds", timeout.as_secs())))?
}
