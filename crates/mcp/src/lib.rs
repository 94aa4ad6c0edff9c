//! The MCP server: five tools that use a project's secrets by name.
//!
//! Security property: every string of every tool's reply passes through the masker last, in `tools::call`.

mod project;
mod schemas;
mod server;
mod tools;
mod transport;

pub use server::serve;
