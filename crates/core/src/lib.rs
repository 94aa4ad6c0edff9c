//! The vocabulary that every other crate shares. Nothing here does I/O.

#[doc(hidden)]
pub mod access;
#[doc(hidden)]
pub mod agent_files;
mod config;
mod hosts;
#[doc(hidden)]
pub mod loopback;
#[doc(hidden)]
pub mod managed;
pub mod name;
pub mod path;
mod policy;
mod providers;
pub mod quote;
mod secret;
mod shield_config;
pub mod text;
pub mod url;

pub use config::{Config, ConfigError, Notices, OnError, Part};
pub use hosts::{HostRule, InvalidHost};
#[doc(hidden)]
pub use policy::KeySettings;
pub use policy::Policy;
pub use secret::Secret;
#[doc(hidden)]
pub use shield_config::{Leave, ShieldConfig};
