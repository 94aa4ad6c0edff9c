//! Takes the values out of a response as it passes.

use std::io;
use std::sync::{Arc, Mutex};

use http_body_util::channel::{Channel, Sender};
use http_body_util::{BodyDataStream, BodyExt};
use hushgate_connect::{Error, decode};
use hushgate_core::text::is_among;
use hushgate_redact::{Labels, Masker, PAUSE, Stream};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;
use tokio_util::task::AbortOnDropHandle;

use super::proxy::drop_hop_by_hop;
use super::{Body, whole};

/// A body that announces no more is masked in one piece.
const SMALL_BODY: u64 = 64 << 10;

/// What describes a body as it was sent.
const OF_THE_ENCODING: &str = "content-encoding content-length content-md5 content-digest repr-digest digest x-amz-crc32 x-goog-hash";

fn masked_headers(headers: HeaderMap, masker: &Masker) -> HeaderMap {
    // One scan for the usual case.
    let all: Vec<&[u8]> = headers
        .iter()
        .flat_map(|(name, value)| [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"])
        .collect();
    if masker.find(&all.concat()).is_empty() {
        return headers;
    }
    let named_safely = headers
        .iter()
        .filter(|(name, _)| masker.find(name.as_str().as_bytes()).is_empty());
    named_safely
        .filter_map(|(name, value)| {
            Some((
                name.clone(),
                HeaderValue::from_bytes(&masker.mask(value.as_bytes(), &mut Labels::new())).ok()?,
            ))
        })
        .collect()
}

/// Makes a new response, so that the server's reason phrase is left behind too.
pub async fn masked(
    response: Response<Incoming>,
    masker: &Arc<Masker>,
    has_no_body: bool,
) -> Result<Response<Body>, Error> {
    let ((head, body), mut masked) = (response.into_parts(), Response::new(whole("")));
    let encodings = [header::CONTENT_ENCODING, header::TRANSFER_ENCODING]
        .into_iter()
        .flat_map(|name| head.headers.get_all(name));
    let encodings = encodings
        .map(|name| String::from_utf8_lossy(name.as_bytes()))
        .collect::<Vec<_>>()
        .join(",");
    *masked.status_mut() = head.status;
    *masked.headers_mut() = masked_headers(head.headers, masker);
    drop_hop_by_hop(masked.headers_mut());
    // HTTP/3 would go around the proxy.
    masked.headers_mut().remove(header::ALT_SVC);
    if has_no_body || body.is_end_stream() || head.status == StatusCode::NOT_MODIFIED {
        return Ok(masked);
    }
    let (layers, is_part) = (
        decode::layers(&encodings)?,
        head.status == StatusCode::PARTIAL_CONTENT,
    );
    if !layers.is_empty() {
        if is_part {
            return Err(Error::Failed(
                "a range of a compressed response cannot be decoded for masking; ask for all of it"
                    .to_owned(),
            ));
        }
        let is_outdated = |name: &&HeaderName| {
            is_among(OF_THE_ENCODING, name.as_str()) || name.as_str().starts_with("x-amz-checksum")
        };
        for name in Vec::from_iter(masked.headers().keys().filter(is_outdated).cloned()) {
            masked.headers_mut().remove(name);
        }
    } else if !is_part
        && body
            .size_hint()
            .exact()
            .is_some_and(|length| length <= SMALL_BODY)
    {
        let body = body.collect().await.map_err(Error::failed)?;
        let trailers = body
            .trailers()
            .map(|fields| Ok(masked_headers(fields.clone(), masker)));
        let bytes = masker
            .mask(&body.to_bytes(), &mut Labels::new())
            .into_owned();
        masked
            .headers_mut()
            .insert(header::CONTENT_LENGTH, bytes.len().into());
        let body = if trailers.is_some() {
            whole(bytes)
                .with_trailers(std::future::ready(trailers))
                .boxed()
        } else {
            whole(bytes)
        };
        return Ok(masked.map(|_| body));
    }
    let (masker, keeps_length) = (
        masker.clone(),
        masked.headers().contains_key(header::CONTENT_LENGTH),
    );
    let (mut sender, channel) = Channel::new(2);
    let pumping = AbortOnDropHandle::new(tokio::spawn(async move {
        if let Err(error) = pump(body, &layers, masker, keeps_length, &mut sender).await {
            sender.abort(error);
        }
    }));
    // What has arrived with the head then leaves with it, in one write.
    tokio::task::yield_now().await;
    // The body owns the task, so a client that leaves ends it.
    Ok(masked.map(|_| channel.map_frame(move |frame| (frame, &pumping).0).boxed()))
}

async fn pump(
    body: Incoming,
    layers: &[String],
    masker: Arc<Masker>,
    keeps_length: bool,
    sender: &mut Sender<Bytes, io::Error>,
) -> io::Result<()> {
    let (trailers, mut stream) = (
        Arc::new(Mutex::new(None)),
        Stream::new(masker.clone()).keeping_length(keeps_length),
    );
    let noted = trailers.clone();
    let body = body.map_err(io::Error::other).map_frame(move |frame| {
        if let (Some(fields), Ok(mut noted)) = (frame.trailers_ref(), noted.lock()) {
            *noted = Some(masked_headers(fields.clone(), &masker));
        }
        frame
    });
    let (mut reader, mut is_paused, mut is_finished) = (
        decode::decoding(
            layers,
            Box::pin(StreamReader::new(BodyDataStream::new(body))),
        )
        .await?,
        true,
        false,
    );
    while !is_finished {
        let mut out = Vec::new();
        let piece = if is_paused {
            Ok(reader.fill_buf().await)
        } else {
            tokio::time::timeout(PAUSE, reader.fill_buf()).await
        };
        is_paused = piece.is_err();
        match piece {
            Err(_) => stream.pause(&mut out),
            Ok(piece) => {
                let length = piece.inspect(|piece| stream.push(piece, &mut out))?.len();
                reader.consume(length);
                is_finished = length == 0;
            }
        }
        if is_finished {
            stream.finish(&mut out);
        }
        if !out.is_empty() {
            sender
                .send_data(out.into())
                .await
                .map_err(io::Error::other)?;
        }
    }
    match trailers.lock().ok().and_then(|mut noted| noted.take()) {
        Some(fields) => sender.send_trailers(fields).await.map_err(io::Error::other),
        None => Ok(()),
    }
}
