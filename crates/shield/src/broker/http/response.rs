//! Takes the values out of a response as it passes.
//!
//! Security property: the headers, the decoded body and the trailers are all masked. Nothing else
//! of the server's response reaches the client but its status code.

use std::io;
use std::sync::{Arc, Mutex};

use http_body_util::channel::{Channel, Sender};
use http_body_util::{BodyDataStream, BodyExt};
use hushgate_connect::Error;
use hushgate_connect::decode::{Layers, Reader};
use hushgate_connect::http::{Body, whole};
use hushgate_platform::debug;
use hushgate_redact::{Labels, Masker, PAUSE, Stream};
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Response, StatusCode};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;
use tokio_util::task::AbortOnDropHandle;

use super::body::Arriving;
use super::headers::remove_hop_by_hop;

/// The largest announced length of a body that is masked in one piece.
const SMALL_BODY: u64 = 64 << 10;

/// The number of masked pieces that may wait for a slow client.
const WAITING_PIECES: usize = 2;

/// The headers that describe a body as it was sent, and are wrong once it is decoded.
const OF_THE_ENCODING: [&str; 8] = [
    "content-encoding",
    "content-length",
    "content-md5",
    "content-digest",
    "repr-digest",
    "digest",
    "x-amz-crc32",
    "x-goog-hash",
];

/// The start of the names of more such headers.
const AWS_CHECKSUMS: &str = "x-amz-checksum";

/// What a response has, going by its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expected {
    /// It may have a body.
    Body,
    /// It has no body, whatever its headers say.
    HeadOnly,
}

impl Expected {
    /// Returns what the response to a request with `method` has.
    pub fn after(method: &Method) -> Self {
        if method == Method::HEAD {
            Self::HeadOnly
        } else {
            Self::Body
        }
    }
}

/// Returns the response that the client gets. A large body is masked while the client reads it.
pub(super) async fn masked(
    response: Response<impl Arriving>,
    masker: &Arc<Masker>,
    expected: Expected,
) -> Result<Response<Body>, Error> {
    let (head, body) = response.into_parts();
    let encodings = encodings(&head.headers);

    // The response is a new one, so that the server's reason phrase is left behind too.
    let mut masked = Response::new(whole(""));
    *masked.status_mut() = head.status;
    *masked.headers_mut() = masked_headers(head.headers, masker);
    let headers = masked.headers_mut();
    remove_hop_by_hop(headers);
    // HTTP/3 would go around the proxy.
    headers.remove(header::ALT_SVC);

    if expected == Expected::HeadOnly
        || body.is_end_stream()
        || head.status == StatusCode::NOT_MODIFIED
    {
        return Ok(masked);
    }

    let layers = Layers::parse(&encodings)?;
    let is_range = head.status == StatusCode::PARTIAL_CONTENT;
    if !layers.is_empty() {
        if is_range {
            return Err(Error::Failed(
                "a range of a compressed response cannot be decoded for masking; ask for all of it"
                    .to_owned(),
            ));
        }
        remove_those_of_the_encoding(headers);
    }

    let is_small = body
        .size_hint()
        .exact()
        .is_some_and(|length| length <= SMALL_BODY);
    *masked.body_mut() = if layers.is_empty() && !is_range && is_small {
        masked_at_once(body, masker, headers).await?
    } else {
        masked_in_passing(body, layers, masker, headers).await
    };
    Ok(masked)
}

/// Returns the encodings of a body, with commas, in the order that they were applied.
fn encodings(headers: &HeaderMap) -> String {
    let of_content = headers.get_all(header::CONTENT_ENCODING).iter();
    let names: Vec<_> = of_content
        .chain(headers.get_all(header::TRANSFER_ENCODING))
        .map(|names| String::from_utf8_lossy(names.as_bytes()))
        .collect();
    names.join(",")
}

/// Masks the values of `headers`, and drops a header that has a secret in its name.
fn masked_headers(headers: HeaderMap, masker: &Masker) -> HeaderMap {
    // One scan serves the usual case, in which there is nothing to mask.
    let pieces: Vec<&[u8]> = headers
        .iter()
        .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"])
        .collect();
    if masker.find(&pieces.concat()).is_empty() {
        return headers;
    }

    debug!("masking the headers of a response, which hold a value");
    let mut masked = HeaderMap::new();
    for (name, value) in &headers {
        if !masker.find(name.as_str().as_bytes()).is_empty() {
            continue;
        }
        let value = masker.mask(value.as_bytes(), &mut Labels::new());
        if let Ok(value) = HeaderValue::from_bytes(&value) {
            masked.append(name, value);
        }
    }
    masked
}

fn remove_those_of_the_encoding(headers: &mut HeaderMap) {
    let outdated: Vec<HeaderName> = headers
        .keys()
        .filter(|name| {
            OF_THE_ENCODING.contains(&name.as_str()) || name.as_str().starts_with(AWS_CHECKSUMS)
        })
        .cloned()
        .collect();
    for name in outdated {
        headers.remove(name);
    }
}

/// Reads and masks all of a body that is not compressed, and puts its new length into `headers`.
async fn masked_at_once(
    body: impl Arriving,
    masker: &Masker,
    headers: &mut HeaderMap,
) -> Result<Body, Error> {
    let collected = body.collect().await.map_err(Error::failed)?;
    let trailers = collected
        .trailers()
        .map(|trailers| masked_headers(trailers.clone(), masker));
    let bytes = masker
        .mask(&collected.to_bytes(), &mut Labels::new())
        .into_owned();
    headers.insert(header::CONTENT_LENGTH, bytes.len().into());

    let Some(trailers) = trailers else {
        return Ok(whole(bytes));
    };
    Ok(whole(bytes)
        .with_trailers(std::future::ready(Some(Ok(trailers))))
        .boxed())
}

/// Returns a body that a task decodes and masks piece by piece.
///
/// If `headers` announce a length, what replaces a value is cut or padded to keep it.
async fn masked_in_passing(
    body: impl Arriving,
    layers: Layers,
    masker: &Arc<Masker>,
    headers: &HeaderMap,
) -> Body {
    let masker = masker.clone();
    let keeps_length = headers.contains_key(header::CONTENT_LENGTH);
    let stream = Stream::new(masker.clone()).keeping_length(keeps_length);

    let (mut sender, channel) = Channel::new(WAITING_PIECES);
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        if let Err(error) = pump(body, &layers, stream, &masker, &mut sender).await {
            debug!("the body of a response broke off", cause = &error);
            sender.abort(error);
        }
    }));
    // What has arrived with the head then leaves with it, in one write.
    tokio::task::yield_now().await;

    // The body owns the task, so a client that leaves ends it.
    let body = channel.map_frame(move |frame| {
        let _owned = &task;
        frame
    });
    body.boxed()
}

/// Decodes `body`, and sends it through `stream` to the client, followed by its masked trailers.
async fn pump(
    body: impl Arriving,
    layers: &Layers,
    stream: Stream,
    masker: &Masker,
    client: &mut Sender<Bytes, io::Error>,
) -> io::Result<()> {
    // The decoders read only data, so the trailers are set aside as they pass.
    let trailers = Arc::new(Mutex::new(None));
    let set_aside = trailers.clone();
    let body = body.map_err(io::Error::other).map_frame(move |frame| {
        if let Some(fields) = frame.trailers_ref()
            && let Ok(mut set_aside) = set_aside.lock()
        {
            *set_aside = Some(fields.clone());
        }
        frame
    });

    let encoded = StreamReader::new(BodyDataStream::new(body));
    let decoded = layers.undo(Box::pin(encoded)).await?;
    pump_data(decoded, stream, client).await?;

    let Some(fields) = trailers
        .lock()
        .ok()
        .and_then(|mut trailers| trailers.take())
    else {
        return Ok(());
    };
    let fields = masked_headers(fields, masker);
    client.send_trailers(fields).await.map_err(io::Error::other)
}

/// Sends all of `reader` through `stream` to the client.
///
/// The stream holds back what may be the start of a value. It is told once of each pause, so that
/// the end of an event does not wait for the next one.
async fn pump_data(
    mut reader: Reader,
    mut stream: Stream,
    client: &mut Sender<Bytes, io::Error>,
) -> io::Result<()> {
    let mut is_paused = true;
    let mut is_finished = false;
    while !is_finished {
        let arrival = if is_paused {
            Some(reader.fill_buf().await)
        } else {
            tokio::time::timeout(PAUSE, reader.fill_buf()).await.ok()
        };
        is_paused = arrival.is_none();

        let mut masked = Vec::new();
        match arrival.transpose()? {
            None => stream.pause(&mut masked),
            Some([]) => {
                stream.finish(&mut masked);
                is_finished = true;
            }
            Some(piece) => {
                let length = piece.len();
                stream.push(piece, &mut masked);
                reader.consume(length);
            }
        }
        if !masked.is_empty() {
            client
                .send_data(masked.into())
                .await
                .map_err(io::Error::other)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
