//! Records what was done with secrets, and what the user has been told.

pub mod audit;
pub mod notices;
