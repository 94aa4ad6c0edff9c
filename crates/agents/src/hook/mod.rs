//! What every client's hooks do, whatever their payloads look like.
//!
//! A hook is one run of `hushgate hook AGENT EVENT`. It goes through these modules:
//!
//! 1. [`payload`] reads the client's JSON from standard input.
//! 2. The client's [`HookProtocol`] turns that into an [`Event`].
//! 3. [`before`] judges a tool call, [`after`] masks a result, or [`prompt`] checks a prompt.
//! 4. The protocol turns the outcome into a [`Reply`], which takes only masked text.
//!
//! Some output passes no hook. For that, a client starts its commands through [`shell_filter`], by
//! a setting or by the [`wrapper`], and its MCP servers through [`mcp_filter`].

pub mod after;
pub mod before;
pub mod command_prefix;
pub mod deadline;
mod event;
pub mod mcp_filter;
pub mod notice;
pub mod payload;
pub mod prompt;
mod protocol;
pub mod reply;
pub mod shell_filter;
pub mod wrapper;

pub use self::event::{Event, ToolResult};
pub use self::protocol::{Answer, HookProtocol, Request};
pub use self::reply::{Reply, Text};
