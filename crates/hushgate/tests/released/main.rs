//! Programs that were written against the first release of the nine libraries must keep compiling.
//!
//! Each file uses all that one crate released: every path, signature, public field, struct literal, trait
//! implementation and exhaustive `match`. The test is that they compile, so most of this is never run. When a line
//! here stops compiling, mend the library and not the line: keep the old item, and put the new one beside it.

// The signatures are not ours to simplify.
#![allow(
    dead_code,
    clippy::ptr_arg,
    clippy::too_many_arguments,
    clippy::type_complexity
)]

/// Compiles only if the type implements the traits.
macro_rules! implements {
    ($type:ty: $($traits:tt)+) => {
        const _: () = {
            const fn check<T: ?Sized + $($traits)+>() {}
            check::<$type>();
        };
    };
}

mod agents;
mod core;
mod exec;
mod guests;
mod mcp;
mod net;
mod redact;
mod sources;
mod store;

/// Compiles only if the value has the type.
fn is<T>(_: T) {}
