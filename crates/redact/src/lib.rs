//! Bytes in, masked bytes out. Nothing here does I/O.
//!
//! A [`Masker`] finds known values in every form (`known`), provider tokens (`shapes`) and credentials by where they
//! sit (`position`). It looks at the text itself and at decoded `views` of it. A [`Stream`] does the same to input
//! that arrives in pieces.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
mod bits;
mod classes;
mod findings;
mod known;
pub mod marker;
mod masker;
mod position;
mod scan;
mod shapes;
pub mod stand_in;
mod stream;
mod views;

pub use known::Role;
pub use masker::{Builder, Found, Labels, Masked, Masker};
pub use shapes::token_label;
pub use stream::{PAUSE, PIECE, Stream};
