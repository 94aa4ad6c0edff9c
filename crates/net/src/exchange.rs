//! Makes one request of hushgate's own. It follows no redirect, and its reply is not masked.

use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hushgate_connect::http::{Body, send_once, whole};
use hushgate_connect::network::System;
use hushgate_connect::{Destination, Error, block_on, decode};
use hushgate_core::Secret;
use hushgate_inventory::Inventory;
use hyper::{Method, Request, header};

use crate::USER_AGENT;
use crate::direct::{self, Sensitivity};

const JSON: &str = "application/json";

/// What an authenticated POST sends.
pub struct Post<'p> {
    /// The body.
    pub json: String,
    /// The name of the header that carries `token`.
    pub header: &'static str,
    /// The login. No rule of a key is asked, so the caller must know that the URL is its host.
    pub token: &'p Secret,
}

/// Sends `post` to `url`, or else an anonymous GET, and returns the status and the body.
pub fn exchange(
    inventory: &Inventory,
    url: &str,
    post: Option<Post>,
    timeout: Duration,
) -> Result<(u16, Vec<u8>), Error> {
    let destination = Destination::parse(url)?;

    // A timer can be made only inside the runtime.
    let work = async { tokio::time::timeout(timeout, send(inventory, &destination, post)).await };
    let Ok(outcome) = block_on(work).map_err(Error::failed)? else {
        return Err(Error::Failed(format!(
            "no answer in {} seconds",
            timeout.as_secs()
        )));
    };

    let response = outcome?;
    Ok((response.status().as_u16(), response.into_body()))
}

/// Connects, sends the request, and reads all of the response.
async fn send(
    inventory: &Inventory,
    destination: &Destination,
    post: Option<Post<'_>>,
) -> Result<hyper::Response<Vec<u8>>, Error> {
    let sensitivity = match post {
        Some(_) => Sensitivity::Secret,
        None => Sensitivity::Public,
    };
    let addresses = direct::addresses(&System, inventory, destination, sensitivity).await?;
    let socket = direct::connect(&System, destination, &addresses).await?;

    let request = request(destination, post).map_err(Error::failed)?;
    let (head, body) = send_once(socket, request).await?.into_parts();
    let body = Limited::new(body, decode::LARGEST_BODY)
        .collect()
        .await
        .map_err(|error| Error::failed(&*error))?;
    Ok(hyper::Response::from_parts(head, body.to_bytes().into()))
}

fn request(destination: &Destination, post: Option<Post>) -> hyper::http::Result<Request<Body>> {
    let request = Request::builder()
        .uri(destination.path_and_query())
        .header(header::HOST, destination.authority())
        .header(header::USER_AGENT, USER_AGENT)
        .header(header::ACCEPT, JSON);
    let Some(post) = post else {
        return request.body(whole(""));
    };
    request
        .method(Method::POST)
        .header(header::CONTENT_TYPE, JSON)
        .header(post.header, post.token.expose())
        .body(whole(post.json))
}
