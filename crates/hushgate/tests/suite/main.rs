//! Tests of the program as its users meet it.
//!
//! They are one binary, because linking takes longer than most of them.

mod access;
mod claude;
mod clients;
mod config;
mod docs;
mod doctor;
mod env_files;
mod fetched;
mod forms;
mod found_files;
mod fuzzed;
mod guard;
mod guests;
mod hook;
mod init;
mod installed;
mod log;
mod managers;
mod mcp;
mod model_server;
mod not_secret;
mod notices;
mod payloads;
mod records;
mod restore;
mod run;
mod scan;
mod servers;
mod shield;
mod sources;
mod spellings;
mod store;
mod streams;
mod syntaxes;
mod tamper;
mod terminal;
mod unknown_secrets;
mod weak_values;
mod world;
