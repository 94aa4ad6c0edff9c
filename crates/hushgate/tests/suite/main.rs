//! Tests of the program as its users meet it. One binary, because linking takes longer than most of them.

mod claude;
mod clients;
mod config;
mod doctor;
mod env_files;
mod examples;
mod forms;
mod fuzzed;
mod guard;
mod guests;
mod hook;
mod init;
mod installed;
mod mcp;
mod model_server;
mod restore;
mod run;
mod scan;
mod servers;
mod shield;
mod sources;
mod store;
mod streams;
mod terminal;
mod unknown_secrets;
mod world;
