//! Tests of the program as its users meet it. One binary, because linking takes longer than most of them.

mod claude;
mod config;
mod env_files;
mod forms;
mod hook;
mod init;
mod mcp;
mod restore;
mod run;
mod sources;
mod streams;
mod unknown_secrets;
mod world;
