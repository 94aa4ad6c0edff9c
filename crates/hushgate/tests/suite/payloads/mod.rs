//! Payloads that are not as a hook expects them: of another shape, huge, or never ended.

mod limits;
mod plugins;
mod shapes;
