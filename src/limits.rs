//! The stated limits. Past one comes a quick refusal; below, time and memory grow linearly.

/// The largest document, in bytes.
pub const DOCUMENT_BYTES: usize = 64 << 20;

/// How many chunks, pieces of inline code and option lines a document may hold together. Each takes
/// far more memory than its text.
pub const DOCUMENT_PIECES: usize = 500_000;

/// How many of its edits of a document a client can undo.
pub const UNDO_DEPTH: usize = 20;

/// How much replaced text a server keeps for undoing. Past it the oldest edits go, never the last.
pub const UNDO_BYTES: usize = 24 << 20;

/// How many background jobs may be running or waiting at once.
pub const RUNNING_JOBS: usize = 100;

/// How deep YAML values and R expressions may nest.
pub const NESTING: usize = 100;

/// How many nodes the aliases of one YAML text may stand for.
pub const ALIAS_NODES: usize = 100_000;

/// The longest key, in characters, that YAML reads on a `key: value` line.
pub const YAML_KEY_CHARS: usize = 1024;

/// The longest MCP message, in bytes: room for a whole document with its JSON escapes.
pub const MESSAGE_BYTES: usize = 2 * DOCUMENT_BYTES;
