//! Connects the tools to the rmcp library, and ends their work when the client leaves.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hushgate_inventory::Context;
use hushgate_inventory::managers::Session;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::tools::Reply;
use crate::{schemas, tools, transport};

/// How long the last calls are waited for. It is long enough for a command to get its SIGKILL.
const LAST_CALLS: Duration = Duration::from_secs(4);

/// Serves the tools on the standard streams, until the client leaves or a signal comes.
///
/// Commands that are still running then are ended.
pub fn serve(context: Context) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(serve_until_signal(context));
    shut_down(runtime)?;
    outcome
}

async fn serve_until_signal(context: Context) -> io::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        outcome = session(context) => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

/// Cancels every call, and waits a short time for them to end.
fn shut_down(runtime: Runtime) -> io::Result<()> {
    // Dropping the runtime cancels the calls and then waits. `shutdown_timeout` would wait first.
    let (stopped, has_stopped) = std::sync::mpsc::channel::<()>();
    std::thread::Builder::new().spawn(move || {
        drop(runtime);
        drop(stopped);
    })?;
    let _ = has_stopped.recv_timeout(LAST_CALLS);
    Ok(())
}

async fn session(context: Context) -> io::Result<()> {
    let running = match Server::new(context).serve(transport::Stdio::open()?).await {
        Ok(running) => running,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        // Its message could quote the request.
        Err(_) => return Err(io::Error::other("the MCP client's handshake failed")),
    };
    running.waiting().await.map_err(io::Error::other)?;
    Ok(())
}

/// What the server keeps from one call to the next.
struct Server {
    /// The environment that it was started in.
    context: Context,
    /// What secret managers have answered, so that each is asked only once.
    session: Arc<Session>,
}

impl Server {
    fn new(context: Context) -> Self {
        Self {
            context,
            session: Arc::default(),
        }
    }
}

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
        let is_cancelled = cancellation.0.clone();
        let context = self.context.clone();
        let session = self.session.clone();
        let work = tokio::task::spawn_blocking(move || {
            let arguments = request.arguments.unwrap_or_default();
            tools::call(context, &session, &request.name, arguments, &is_cancelled)
        });

        tokio::select! {
            finished = work => match finished {
                Ok(reply) => Ok(response(reply)),
                Err(_) => Err(ErrorData::internal_error("an internal error", None)),
            },
            () = call.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
        }
    }
}

/// Turns a tool's `reply` into the protocol's response.
fn response(reply: Reply) -> CallToolResponse {
    let result = match reply {
        Reply::Result(result) => {
            let text = result.into_value().to_string();
            CallToolResult::success(vec![ContentBlock::text(text)])
        }
        Reply::Invalid(complaint) => {
            let complaint = complaint.as_deref().unwrap_or("see the tool's schema");
            let text = format!("MCP error -32602: Invalid arguments: {complaint}");
            CallToolResult::error(vec![ContentBlock::text(text)])
        }
    };
    result.into()
}
