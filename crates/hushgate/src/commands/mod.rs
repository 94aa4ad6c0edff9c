pub mod demo;
pub mod init;
pub mod keys;
pub mod redact;
pub mod run;
pub mod trust;
pub mod uninstall;
pub mod wiring;
