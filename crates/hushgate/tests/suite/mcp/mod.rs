//! The MCP server, and the commands that share its code.

mod api_call;
mod audit;
pub mod client;
mod example;
mod mycnf;
mod protocol;
mod run_with_env;
pub mod web;
