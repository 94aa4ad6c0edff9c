//! The real Codex, Gemini CLI, Copilot CLI and OpenCode, after a real `init`, against scripted models.

mod behaviour;
mod channels;
mod codex;
mod cursor;
mod cursor_sdk;
mod install;
mod managed;
mod model;
pub mod session;
