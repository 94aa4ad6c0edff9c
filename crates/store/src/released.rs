//! Keeps the paths of earlier releases compiling. Nothing in hushgate imports from here.

pub use crate::scope::ScopeLocation as Whereabouts;

/// Writes that cannot half succeed.
pub mod disk {
    pub use hushgate_platform::disk::{
        beside, commit, commit_if, lock, private_folder, replace, write_atomic, write_private,
    };
}
