//! A tool call in terms that every client shares, and the secrets that it may touch.
//!
//! A client says which [`ToolKind`] each of its tools is. [`Call::parse`] then reads the tool's
//! input, so that the guard and `restore` never see a client's own names for the fields.

mod call;
mod kind;
mod secrets;

pub use self::call::{Action, Call, Field, Search};
pub use self::kind::ToolKind;
pub use self::secrets::{
    PROJECT_VARIABLE, add_named_in, add_shown, inventory, moved, project_inventory,
};

/// The length past which a text cannot name a file.
pub const LONGEST_PATH: usize = 4096;
