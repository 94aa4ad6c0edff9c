//! Holds values outside the files that they belong to.
//!
//! A [`sealed`] value has left its file for the store, because a person asked for that. A [`kept`]
//! value is an encrypted copy, which a shield makes in case its agent destroys the original.

pub mod kept;
pub mod sealed;
