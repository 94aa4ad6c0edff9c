//! Runs asynchronous work from a program that is otherwise synchronous.

use std::io;

/// Runs `work` on this thread, and then drops whatever it has left running.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .enable_time()
        .build()?;
    let outcome = runtime.block_on(work);

    // A name lookup cannot be interrupted, and must not be waited for.
    runtime.shutdown_background();
    Ok(outcome)
}
