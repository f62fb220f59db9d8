//! Chooses among the installed kernels.

use super::context::LaunchContext;
use super::spec::{KernelSpec, KernelSpecs};
use crate::kernel::error::KernelError;
use crate::kernel::language::Language;
use crate::kernel::tasks::off_thread;

pub(in crate::kernel) async fn choose_spec(
    context: &LaunchContext,
) -> Result<KernelSpec, KernelError> {
    let (specs, language) = (off_thread(KernelSpecs::find).await, &context.language);
    match context.kernel_name.as_deref().map(|name| specs.named(name).ok_or(name)) {
        Some(Ok(spec)) if spec.language == *language => return Ok(spec.clone()),
        // knitr ignores `jupyter:`, and the two usual kernels can start without a kernelspec.
        Some(Err(name)) if *language != Language::R && !matches!(name, "python3" | "ir") => {
            let (name, installed) = (name.to_owned(), specs.names());
            return Err(KernelError::NamedNotInstalled { name, installed });
        }
        _ => {}
    }
    specs.for_language(language).await.ok_or_else(|| KernelError::NotInstalled {
        name: KernelSpecs::usual_name(language).to_owned(),
        language: language.clone(),
    })
}

/// The language of the installed kernel of this name.
pub(in crate::kernel) fn language_of_kernel(name: &str) -> Option<Language> {
    Some(KernelSpecs::find().named(name)?.language.clone())
}
