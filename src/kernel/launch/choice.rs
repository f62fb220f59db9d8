//! Chooses among the installed kernels, so that code gets the interpreter that a render would use.

use std::path::Path;

use super::context::LaunchContext;
use super::installed::InstalledKernels;
use super::python::{Python, has_ipykernel, output_of};
use super::spec::{KernelSpec, usual_name};
use crate::kernel::error::KernelError;
use crate::kernel::language::Language;
use crate::process;

pub(in crate::kernel) fn choose_spec(context: &LaunchContext) -> Result<KernelSpec, KernelError> {
    let (language, named_python) = (&context.language, context.launch.python.as_deref());
    let needs_python =
        context.is_quartos_kernel || *language == Language::Python && named_python.is_some();
    let python = needs_python.then(|| Python::find(named_python)).flatten();
    let installed = match &python {
        Some(python) if context.is_quartos_kernel => InstalledKernels::of_python(python, context),
        _ => InstalledKernels::nearby(context),
    };
    let spec = match (named_kernel(context, &installed)?, &python) {
        (named, Some(python)) if *language == Language::Python => {
            Some(python_kernel(context, python, named, &installed)?)
        }
        (Some(named), _) => Some(named.clone()),
        (None, Some(_)) => installed.of_language(language).next().cloned(),
        (None, None) => usual_kernel(context, &installed),
    };
    spec.map(|spec| spec.resolved(python.as_ref())).ok_or_else(|| KernelError::NotInstalled {
        name: usual_name(language).to_owned(),
        language: language.clone(),
    })
}

/// The kernel that the `jupyter` setting names, if it is one for the language.
fn named_kernel<'a>(
    context: &LaunchContext,
    installed: &'a InstalledKernels,
) -> Result<Option<&'a KernelSpec>, KernelError> {
    let Some(name) = &context.kernel_name else { return Ok(None) };
    match installed.named(name) {
        Some(spec) => Ok(Some(spec).filter(|spec| spec.language == context.language)),
        // knitr ignores the setting, and the two usual kernels can start without a kernelspec.
        None if context.language == Language::R || matches!(&**name, "python3" | "ir") => Ok(None),
        None => {
            Err(KernelError::NamedNotInstalled { name: name.clone(), installed: installed.names() })
        }
    }
}

/// Quarto's `jupyterKernelspecForLanguage`, and then the kernel that ipykernel itself provides.
fn python_kernel(
    context: &LaunchContext,
    python: &Python,
    named: Option<&KernelSpec>,
    installed: &InstalledKernels,
) -> Result<KernelSpec, KernelError> {
    let candidates = || installed.of_language(&Language::Python);
    let in_environment = context
        .variable("VIRTUAL_ENV")
        .and_then(|environment| candidates().find(|spec| spec.is_inside(Path::new(&environment))));
    let is_open_choice = context.is_quartos_kernel && context.kernel_name.is_none();
    let spec = named.or(in_environment.or(candidates().next()).filter(|_| is_open_choice));
    // A project's own Python must be usable. Another one is never taken in its place.
    let is_in_doubt = spec.is_none_or(|spec| {
        let is_own_choice = context.kernel_name.as_deref().is_some_and(|name| name != "python3");
        context.launch.python.is_some() && !is_own_choice && !spec.is_inside(&python.prefix)
    });
    if is_in_doubt && !has_ipykernel(&python.program) {
        return Err(KernelError::NoIpykernel(python.program.clone()));
    }
    Ok(spec.cloned().unwrap_or_else(|| KernelSpec::ipykernel(&python.program)))
}

/// A language's kernel where Quarto's Jupyter engine has no say.
fn usual_kernel(context: &LaunchContext, installed: &InstalledKernels) -> Option<KernelSpec> {
    let language = &context.language;
    if let (Language::R, Some(folder)) = (language, &context.launch.r_programs) {
        return which::which_global(folder.join("R")).ok().map(|r| KernelSpec::irkernel(&r));
    }
    if let Some(spec) = installed.by_usual_name(language) {
        return Some(renders_r_instead_of(spec).unwrap_or_else(|| spec.clone()));
    }
    let other = installed.of_language(language).next();
    let unregistered = match language {
        // Asking R takes as long as starting IRkernel, so we only ask if there is another kernel.
        Language::R => (process::find("R").filter(|r| other.is_none() || has_irkernel(r)))
            .map(|r| KernelSpec::irkernel(&r)),
        Language::Python => (["python3", "python"].into_iter().filter_map(process::find))
            .find(|python| has_ipykernel(python))
            .map(|python| KernelSpec::ipykernel(&python)),
        _ => None,
    };
    unregistered.or_else(|| other.cloned())
}

/// A render takes the R on `PATH`, but a kernelspec often still names the R that registered it.
fn renders_r_instead_of(spec: &KernelSpec) -> Option<KernelSpec> {
    let named = Path::new(spec.file.argv.first()?);
    let is_r = spec.language == Language::R && named.is_absolute() && named.file_stem()? == "R";
    let on_path = process::find("R").filter(|_| is_r)?;
    // One installation may have several copies of its start script, each with its home written in.
    let is_another = std::fs::read(named).ok()? != std::fs::read(&on_path).ok()?;
    (is_another && has_irkernel(&on_path)).then(|| KernelSpec::irkernel(&on_path))
}

fn has_irkernel(r: &Path) -> bool {
    let code = "quit(status = !nzchar(system.file(package = 'IRkernel')))";
    output_of(r, &["--no-echo", "--no-restore", "-e", code]).is_some()
}

/// The language of the kernel that `jupyter` names, or else Quarto's choice for chunks in these
/// languages: the first that has a kernel, and Python if none has.
pub(in crate::kernel) fn quarto_kernel_language(
    context: &LaunchContext,
    languages: &[Language],
) -> Option<Language> {
    let before_python: Vec<_> =
        languages.iter().take_while(|it| **it != Language::Python).collect();
    let look_in = |installed: InstalledKernels| match &context.kernel_name {
        Some(name) => installed.named(name).map(|spec| spec.language.clone()),
        None => (before_python.iter().copied())
            .find(|language| installed.of_language(language).next().is_some())
            .cloned(),
    };
    let as_quarto_sees = || {
        let python = Python::find(context.launch.python.as_deref())?;
        Some(look_in(InstalledKernels::of_python(&python, context)))
    };
    // This runs for every call, and finding Quarto's Python may mean starting it, so the cheaper
    // answers come first.
    match context.kernel_name.as_deref() {
        Some("python3") => Some(Language::Python),
        Some("ir") => Some(Language::R),
        Some(_) => look_in(InstalledKernels::nearby(context)).or_else(|| as_quarto_sees()?),
        None if before_python.is_empty() => Some(Language::Python),
        None => {
            let found =
                as_quarto_sees().unwrap_or_else(|| look_in(InstalledKernels::nearby(context)));
            Some(found.unwrap_or(Language::Python))
        }
    }
}
