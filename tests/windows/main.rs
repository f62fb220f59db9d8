//! Tests of the Windows program. `tests/windows/run` builds them and runs them under Wine.

#![cfg(windows)]

#[path = "../it/cases.rs"]
mod cases;
mod files;
mod programs;
mod python;
#[path = "../it/saves.rs"]
mod saves;
#[allow(dead_code, unused_imports, reason = "the other suite uses the rest")]
#[path = "../it/support/mod.rs"]
mod support;
