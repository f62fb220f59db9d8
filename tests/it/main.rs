//! Tests through the real binary. They are one program, so that they link once.
//!
//! A test that needs R, a kernel, Quarto or an SDK is marked `#[ignore]`; `tests/run` installs
//! those and includes it.

mod cases;
mod check;
mod cli;
mod clients;
mod concurrency;
mod corpus;
mod current;
mod family;
mod http;
mod jobs;
mod kernels;
mod layout;
mod projects;
mod properties;
mod prose;
mod protocol;
mod rendering;
mod saves;
mod stale;
mod support;
mod unseen;
