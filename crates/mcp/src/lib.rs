//! The MCP server: five tools that use a project's secrets by name.
//!
//! Security property: a reply can hold only masked text or fixed words. The type `tools::Reply`
//! takes nothing else.

mod project;
mod schemas;
mod server;
mod tools;
mod transport;

pub use server::serve;
