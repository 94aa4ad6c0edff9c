//! What `hushgate-mcp` released.

use std::io;

use hushgate_mcp::serve;
use hushgate_sources::Context;

const _: fn(Context) -> io::Result<()> = serve;
