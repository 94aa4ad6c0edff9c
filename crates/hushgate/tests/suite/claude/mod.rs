//! The real Claude Code, after a real `init`, against a scripted model that records what it is sent.

mod behaviour;
mod channels;
mod edits;
pub mod model;
pub mod session;
