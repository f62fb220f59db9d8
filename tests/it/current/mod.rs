//! Results stay current: what a chunk sees is what it would see in a fresh run.

mod comparison;
mod differential;
mod python;
mod r;
mod rules;
