//! Servers: on HTTP for people and programs, and on standard input and output for editors and language models.

pub mod http;
pub mod lsp;
pub mod mcp;
mod tools;

/// Formulas are walked by recursion.
const STACK: usize = 16 << 20;
