//! The rmcp adapter.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hushgate_inventory::Context;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::signal::unix::{SignalKind, signal};

use crate::tools::{self, Reply};
use crate::{schemas, transport};

/// Long enough for a command to get its SIGKILL.
const LAST_CALLS: Duration = Duration::from_secs(4);

/// Serves on the standard streams until the client leaves. Commands that still run then are ended.
pub fn serve(context: Context) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt, mut hangup) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        );
        tokio::select! {
            outcome = session(context) => outcome,
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
            _ = hangup.recv() => Ok(()),
        }
    });
    // Dropping the runtime cancels every call and then waits for it; `shutdown_timeout` would wait first.
    let (stopped, has_stopped) = std::sync::mpsc::channel::<()>();
    std::thread::Builder::new().spawn(move || drop((runtime, stopped)))?;
    let _ = has_stopped.recv_timeout(LAST_CALLS);
    outcome
}

async fn session(context: Context) -> io::Result<()> {
    match Server(context).serve(transport::Stdio::open()?).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        // Its message could quote the request.
        Err(_) => Err(io::Error::other("the MCP client's handshake failed")),
    }
}

struct Server(Context);

/// Tells the tool's thread to stop, however the call ends.
struct Cancellation(Arc<AtomicBool>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("hushgate", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(schemas::tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        call: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let cancellation = Cancellation(Arc::default());
        let (context, is_cancelled) = (self.0.clone(), cancellation.0.clone());
        let work = move || {
            tools::call(
                context,
                &request.name,
                request.arguments.unwrap_or_default(),
                &is_cancelled,
            )
        };
        let reply = tokio::select! {
            reply = tokio::task::spawn_blocking(work) => reply.map_err(|_| ErrorData::internal_error("an internal error", None))?,
            () = call.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
        };
        Ok(match reply {
            Reply::Result(result) => {
                CallToolResult::success(vec![ContentBlock::text(result.to_string())]).into()
            }
            Reply::Invalid(reason) => CallToolResult::error(vec![ContentBlock::text(format!(
                "MCP error -32602: {reason}"
            ))])
            .into(),
        })
    }
}
