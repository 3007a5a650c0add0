//! Servers on standard input and output: for editors, and for language models.

pub mod lsp;
pub mod mcp;
mod tools;
