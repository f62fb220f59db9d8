//! Turns a plan and its params into the outline that records are compared with.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::kernel::freshness::{Outline, StepSource};
use crate::kernel::plan::{ExecutionPlan, Step};

/// Of the params that a caller has given, those that the document can still take.
pub(super) fn still_declared(
    plan: &ExecutionPlan,
    given: &Map<String, Value>,
) -> Map<String, Value> {
    let declared = plan.settings.declared_params().unwrap_or_default();
    let has_chunk = plan.parameters_chunk().is_some();
    let mut params = given.clone();
    params
        .retain(|name, _| if plan.uses_knitr() { declared.get(name).is_some() } else { has_chunk });
    params
}

pub(super) fn outline_of(plan: &ExecutionPlan, params: &Map<String, Value>) -> Arc<Outline> {
    let mut given = json!(params);
    given.sort_all_objects();
    let given = given.to_string();
    let (settings, header) = (plan.settings_digest(), plan.header_yaml());
    let parameters_chunk =
        plan.parameters_chunk().filter(|_| !plan.uses_knitr() && !params.is_empty());
    let mut may_read_header = false;
    let source = |step: &Arc<Step>| {
        let code = step.text();
        // `rmarkdown::metadata` is the whole header, and a function may pass it on further down.
        may_read_header |= plan.uses_knitr() && code.contains("metadata");
        let source = source_of(step, code).under((settings, may_read_header.then_some(&header)));
        match parameters_chunk.is_some_and(|chunk| std::ptr::eq(chunk, &**step)) {
            true => source.assigning(&given),
            false => source,
        }
    };
    let steps = plan.steps.iter().map(source).collect();
    Arc::new(Outline::new(
        steps,
        (plan.settings.declared_params().map(|it| it.to_string()), &given),
    ))
}

fn source_of(step: &Step, code: String) -> StepSource {
    let Some(chunk) = step.chunk() else { return StepSource::inline(code) };
    let option_lines: Vec<_> = chunk.lines().take(chunk.preamble_lines()).collect();
    let header = chunk.header();
    StepSource::chunk(chunk.label(), (header.engine, header.arguments, option_lines), code)
}
