//! Passes a body on as it comes, or holds all of it, within the broker's limits on memory.

use std::io;

use http_body_util::BodyExt;
use hushgate_connect::Error;
use hushgate_connect::decode::LARGEST_BODY;
use hushgate_connect::http::Body;
use hyper::body::Bytes;
use hyper::header::{CONTENT_LENGTH, HeaderMap, HeaderValue, TRANSFER_ENCODING};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::broker::gate::refuse;

/// How many bytes of requests' bodies the broker holds at once.
const ROOM_FOR_BODIES: usize = 16 * LARGEST_BODY;

/// A body that is still arriving: hyper's from a socket, or a test's from memory.
pub(super) trait Arriving:
    hyper::body::Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static>
    + Send
    + Sync
    + Unpin
    + 'static
{
}

impl<B> Arriving for B where
    B: hyper::body::Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static>
        + Send
        + Sync
        + Unpin
        + 'static
{
}

/// Returns a body that passes on what arrives, unchanged.
pub(super) fn boxed(body: impl Arriving) -> Body {
    body.map_err(io::Error::other).boxed()
}

/// Returns a request's body that passes as it comes, and announces it in `headers`.
pub(super) fn streamed(headers: &mut HeaderMap, body: impl Arriving) -> Body {
    // Unless it is told, hyper takes a GET of unknown length to have no body.
    if !body.is_end_stream() && !headers.contains_key(CONTENT_LENGTH) {
        headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
    }
    boxed(body)
}

/// The memory that all requests share for bodies that must be changed or signed.
pub(super) struct Room(Semaphore);

/// The share of the [`Room`] that one body takes. Dropping it gives that share back.
#[derive(Default)]
pub(super) struct Reservation<'r>(Option<SemaphorePermit<'r>>);

impl Room {
    /// Makes the room of one broker.
    pub fn new() -> Self {
        Self(Semaphore::new(ROOM_FOR_BODIES))
    }

    /// Reads all of `body`, and adds the room that it takes to `reservation`.
    pub async fn hold<'r>(
        &'r self,
        mut body: impl Arriving,
        reservation: &mut Reservation<'r>,
    ) -> Result<Bytes, Error> {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let piece = frame
                .map_err(Error::failed)?
                .into_data()
                .unwrap_or_default();
            if bytes.len() + piece.len() > LARGEST_BODY {
                return Err(refuse(
                    "a body that the broker must change or sign may have 16 MiB",
                ));
            }
            self.reserve(piece.len(), reservation)?;
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.into())
    }

    /// Takes room for `length` bytes, which are at most [`LARGEST_BODY`].
    ///
    /// A request that waited for room would hold up those that share its connection, so it fails.
    fn reserve<'r>(
        &'r self,
        length: usize,
        reservation: &mut Reservation<'r>,
    ) -> Result<(), Error> {
        let Ok(more) = self.0.try_acquire_many(length as u32) else {
            return Err(Error::Failed(
                "the broker holds 256 MiB of bodies, its limit; send fewer at once".to_owned(),
            ));
        };
        match &mut reservation.0 {
            Some(taken) => taken.merge(more),
            None => reservation.0 = Some(more),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use hushgate_connect::http::whole;

    use super::*;
    use crate::broker::testing::Frames;

    #[tokio::test]
    async fn a_body_may_have_the_largest_size_and_no_more() {
        let room = Room::new();
        let mut reservation = Reservation::default();

        let largest = Frames::of(vec![0; LARGEST_BODY], 1 << 20);
        assert_eq!(
            room.hold(largest, &mut reservation).await.unwrap().len(),
            LARGEST_BODY
        );

        let larger = Frames::of(vec![0; LARGEST_BODY + 1], 1 << 20);
        let outcome = room.hold(larger, &mut reservation).await;
        assert!(matches!(outcome, Err(Error::Blocked(reason)) if reason.contains("16 MiB")));
    }

    #[tokio::test]
    async fn a_full_room_fails_a_request_until_another_gives_its_share_back() {
        let room = Room::new();
        let mut others = Reservation::default();
        room.reserve((256 << 20) - 10, &mut others).unwrap();
        let mut first = Reservation::default();
        room.hold(Frames::of("0123456789", 3), &mut first)
            .await
            .unwrap();

        let mut second = Reservation::default();
        let outcome = room.hold(whole("x"), &mut second).await;
        assert!(matches!(outcome, Err(Error::Failed(reason)) if reason.contains("256 MiB")));

        drop(first);
        assert!(room.hold(whole("0123456789"), &mut second).await.is_ok());
    }

    #[test]
    fn only_a_body_of_unknown_length_is_announced_as_chunked() {
        let mut unknown = HeaderMap::new();
        streamed(&mut unknown, Frames::of("text", 1));
        assert_eq!(unknown[TRANSFER_ENCODING], "chunked");

        let mut known = HeaderMap::from_iter([(CONTENT_LENGTH, 4.into())]);
        streamed(&mut known, Frames::of("text", 1));
        assert!(!known.contains_key(TRANSFER_ENCODING));

        let mut absent = HeaderMap::new();
        streamed(&mut absent, whole(""));
        assert!(absent.is_empty());
    }
}
