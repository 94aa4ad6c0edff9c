//! Talks to coding agents: answers their hooks, edits their settings and searches their histories.
//!
//! All that is particular to one agent is in its module of `clients`, behind [`Agent`]. The other
//! modules are the same for every agent:
//!
//! | Module | Job |
//! |---|---|
//! | `hook` | Reads a client's payload, checks it, and makes the reply |
//! | `tool` | Describes a tool call, and finds the secrets that it may touch |
//! | `guard` | Stops a call that would send a secret away or switch hushgate off |
//! | `restore` | Puts values back where an edit writes markers |
//! | `fetch` | Tells whether a command prints secrets that it has fetched |
//! | `shell` | Parses a command for the guard, `fetch` and `restore` |
//! | `json` | Masks or withholds the text in a JSON value |
//! | `briefing` | Lets a shield speak to the model |
//! | [`install`] | Plans what `init` and `uninstall` change in the settings |
//! | [`doctor`] | Tries the installed hooks with a made-up secret |
//! | [`history`] | Finds and removes secrets in past sessions |

#[doc(hidden)]
pub mod briefing;
mod clients;
pub mod doctor;
#[doc(hidden)]
pub mod fetch;
mod guard;
pub mod history;
mod hook;
pub mod install;
mod json;
pub mod network;
mod released;
mod restore;
mod shell;
#[cfg(test)]
mod testing;
mod tool;

pub use crate::clients::{Agent, agent, agents, claude, project_files, usual_agent};
pub use crate::json::{MaskedValue, mask as mask_json};
pub use crate::released::*;
pub use crate::restore::call::overwrite_refusal;
