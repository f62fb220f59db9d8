//! The tools of the `render` and `quarto` groups.

mod defaults;
mod document;
mod progress;
mod project;

use super::ToolSpec;

pub(super) static TOOLS: &[ToolSpec] = &[
    ToolSpec::of::<document::RenderDocument>(),
    ToolSpec::of::<project::CreateProject>(),
    ToolSpec::of::<project::RenderProject>(),
    ToolSpec::of::<project::Inspect>(),
    ToolSpec::of::<defaults::GetDefaults>(),
    ToolSpec::of::<defaults::SetDefaults>(),
];

/// The `quarto_*` tools reply with JSON as their text too.
macro_rules! display_as_json {
    ($($reply:ty),*) => {$(
        impl $crate::tools::spec::Reply for $reply {}

        impl std::fmt::Display for $reply {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}", serde_json::json!(self))
            }
        }
    )*};
}
use display_as_json;
