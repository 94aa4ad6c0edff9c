//! Finds secrets in bytes and replaces each with a marker. Nothing here does I/O.
//!
//! A [`Builder`] collects the values to hide and makes a [`Masker`], which masks a whole text. A
//! [`Stream`] does the same for input that arrives in pieces.
//!
//! ```text
//! in:  connecting with Zq81Lm42Rt07 (base64: WnE4MUxtNDJSdDA3)
//! out: connecting with [REDACTED:DB_KEY] (base64: [REDACTED:DB_KEY])
//! ```
//!
//! # How a text is masked
//!
//! `scan` drives these steps, and is the place to start reading.
//!
//! 1. `classes` sorts every byte into classes, so that later steps can skip most of the text.
//! 2. Three finders report what to hide, as `findings`:
//!    - `known` finds the values that the builder was given, also encoded or in part;
//!    - `shapes` finds tokens by their provider's prefix;
//!    - `position` finds credentials by where they sit, such as after `password=`.
//! 3. `decode` undoes escapes, colour codes, hex dumps and UTF-16, and the finders run again on the
//!    decoded copies.
//! 4. Overlapping findings are merged, and `render` writes a [`marker`] in place of each.
//!
//! `fetched` is a second step for the output of commands that are known to print secrets.
//!
//! `bits`, `json`, `runs` and `vector` hold the inner loops, and know nothing about secrets.
//! [`stand_in`] makes the fakes that the shield shows in place of values.

mod bits;
mod builder;
mod classes;
mod decode;
#[doc(hidden)]
pub mod fetched;
mod findings;
mod json;
mod known;
pub mod marker;
mod masker;
mod position;
mod render;
mod runs;
mod scan;
mod shapes;
pub mod stand_in;
mod stream;
#[cfg(test)]
mod testing;
mod vector;

pub use builder::Builder;
pub use known::Role;
pub use masker::{Found, Labels, Masked, Masker};
#[doc(hidden)]
pub use shapes::is_publishable;
pub use shapes::token_label;
pub use stream::{PAUSE, PIECE, Stream};
