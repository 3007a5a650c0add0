//! The Model Context Protocol.

use std::error::Error;

use planward_engine::{Cancel, Limits};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::tools;

const INSTRUCTIONS: &str = "Translate the user's task into a PDDL domain and problem, and leave the planning to these \
    tools. Call `solve`; if it reports errors, repair just those and call it again. If no plan exists, do not weaken \
    the goal without asking. A plan is right for the model, so show the user what `describe` says.";
/// Further calls wait their turn.
const MAX_CALLS: usize = 16;

/// Serves until the client closes the input. No call gets more than the `limits`.
pub fn serve(limits: Limits) -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(crate::STACK)
        .max_blocking_threads(MAX_CALLS + 2)
        .build()?;
    let served = runtime.block_on(async {
        let server = Server { limits, turns: tokio::sync::Semaphore::new(MAX_CALLS) };
        server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    });
    runtime.shutdown_background();
    served
}

struct Server {
    limits: Limits,
    turns: tokio::sync::Semaphore,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planward", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |(name, description, schema)| {
            Tool::new(name, description, std::sync::Arc::new(schema))
                .annotate(ToolAnnotations::new().read_only(true).open_world(false))
        };
        Ok(ListToolsResult::with_all_items(tools::list().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (_turn, cancel) = (self.turns.acquire().await, Cancel::default());
        let limits = Limits { cancel: cancel.clone(), ..self.limits.clone() };
        let mut work = tokio::task::spawn_blocking(move || {
            tools::call(&request.name, request.arguments.unwrap_or_default(), limits)
        });
        let answer = match context.ct.run_until_cancelled(&mut work).await {
            Some(answer) => answer,
            None => {
                cancel.cancel();
                work.await
            }
        };
        let answer =
            answer.map_err(|_| ErrorData::internal_error("planward has failed; please report this", None))?;
        Ok(answer.map_or_else(CallToolResult::structured_error, CallToolResult::structured).into())
    }
}
