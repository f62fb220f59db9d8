//! The findings for the errors at which knitr's parser stops.

use super::{Code, Finding, chunks};
use crate::knitr::{Document, OptionError, Stop, StopReason};
use crate::project::Engine;
use crate::syntax::excerpt;

pub(super) fn stop_finding(document: &Document, stop: &Stop, engine: Engine) -> Option<Finding> {
    let (code, related) = match &stop.reason {
        StopReason::Options(OptionError::YamlLines(_)) => (Code::InvalidOptionLines, None),
        // Quarto's other engines read neither a header's options nor fences as knitr does.
        _ if engine != Engine::Knitr && !chunks::is_label_in_lines(document, stop) => return None,
        StopReason::FenceMismatch(_) | StopReason::HeaderInFirstChunk => {
            (Code::FenceMismatch, None)
        }
        StopReason::Options(OptionError::Header(_)) => (Code::InvalidChunkHeader, None),
        StopReason::Options(_) | StopReason::ForeignComment(_) => (Code::InvalidOptionLines, None),
        StopReason::DuplicateLabel { first, .. } => (Code::DuplicateLabel, Some(*first)),
    };
    let message = excerpt(&stop.reason.to_string(), 0, 400);
    Some(Finding { related, ..Finding::new(code, stop.range.clone(), message, stop.reason.fix()) })
}
