//! Which R or Python starts for a document, where, and with which variables. A run and a render
//! both start from this, so they see the same libraries.

use std::path::{Path, PathBuf};

use super::bookdown;
use super::context::DocumentContext;
use super::files::Files;
use super::layout::ProjectKind;
use super::quarto::Variables;
use super::survey::Survey;
use crate::knitr::{Dialect, Value};

/// How the programs for a document's code are started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Where the code runs: the document's folder, or the root for a merged book or `execute-dir`.
    pub working_folder: PathBuf,
    /// Where R must start for the nearest `.Rprofile`, and with it renv, to take effect.
    pub r_start_folder: PathBuf,
    /// The folder of the `R` and `Rscript` that the settings name. None means the usual search.
    pub r_programs: Option<PathBuf>,
    /// The Python that the settings name, or that of the active environment or the project's
    /// `.venv`. It may be a bare name, to be found on `PATH`. None means the usual search.
    pub python: Option<PathBuf>,
    /// To be added to the environment.
    pub variables: Variables,
    /// The R code of the header's `knit`, which RStudio calls instead of `rmarkdown::render`.
    pub knit_function: Option<String>,
    /// The texts of `_output.yml` and `_site.yml`, which give an `.Rmd` options for its format.
    pub shared_format: Vec<String>,
}

impl Survey<'_> {
    /// How a document's code is started.
    pub fn launch(&self, context: &DocumentContext) -> Launch {
        let (files, path, folder) = (self.files(), &context.member.path, context.member.folder());
        let is_quarto = context.member.document.dialect() == Dialect::Quarto;
        let mut variables =
            if is_quarto { quarto_variables(context, files) } else { Variables::new() };

        // A book or a site often lies in a subfolder of the project that has the libraries.
        let project = self.project_of(path);
        let outer =
            self.r_project_of(path).map(|it| it.root).filter(|it| project.root.starts_with(it));
        let top = outer.as_ref().unwrap_or(&project.root);
        let nearest = |name: &str| {
            let mut folders = folder.ancestors().take_while(|it| it.starts_with(top));
            folders.find(|it| files.identify(&it.join(name)).is_some())
        };

        let quarto_root = context.rendering_project().map(|project| &*project.root);
        let r_start_folder = nearest(".Rprofile").or(nearest(".Renviron")).or(quarto_root);
        let r_start_folder = r_start_folder.unwrap_or(folder);
        if let Some(other) = nearest(".Renviron").filter(|it| *it != r_start_folder)
            && variable(&variables, files, "R_ENVIRON_USER").is_none()
        {
            variables.insert("R_ENVIRON_USER".to_owned(), as_text(&other.join(".Renviron")));
        }

        let named = |name| variable(&variables, files, name).filter(|_| is_quarto);
        let named_r =
            named("QUARTO_R").and_then(|it| folder_with(&folder.join(it), "Rscript", files));
        let r_home = || folder_with(&Path::new(&named("R_HOME")?).join("bin"), "Rscript", files);
        let r_programs = named_r.or_else(r_home);
        let named_python = named("QUARTO_PYTHON").and_then(|it| named_python(&it, folder, files));
        let active = variable(&variables, files, "VIRTUAL_ENV").map(PathBuf::from);
        // A kernel of another name brings its own Python, unless the environment registers it.
        let has_the_kernel = |venv: &PathBuf| {
            context.jupyter_kernel().filter(|name| name != "python3").is_none_or(|name| {
                files.identify(&venv.join("share/jupyter/kernels").join(name)).is_some()
            })
        };
        let own = nearest(".venv/pyvenv.cfg").map(|it| it.join(".venv")).filter(has_the_kernel);
        let own = own.filter(|_| named_python.is_none() && active.is_none());
        if let Some(venv) = &own {
            // reticulate and Jupyter look here, after any choice that the document's code makes.
            variables.insert("VIRTUAL_ENV".to_owned(), as_text(venv));
        }
        let python = named_python.or_else(|| python_of_environment(&active.or(own)?, files));

        let runs_in_root = match quarto_root {
            Some(_) => {
                let wanted = context.settings.get(&["project", "execute-dir"]);
                wanted.and_then(Value::as_text) == Some("project")
            }
            None => {
                project.kind == ProjectKind::Bookdown
                    && bookdown::site_generator(&project.root, files).is_some()
            }
        };
        let shared = ["_output.yml", "_site.yml"].iter().filter(|_| !is_quarto);
        let shared = shared.filter_map(|name| files.settings_text(&folder.join(name))?.ok());
        let knit = context.settings.get(&["knit"]).filter(|_| !is_quarto);
        Launch {
            working_folder: if runs_in_root { &project.root } else { folder }.to_owned(),
            r_start_folder: r_start_folder.to_owned(),
            r_programs,
            python,
            variables,
            knit_function: knit.and_then(|it| it.strings().into_iter().next()),
            shared_format: shared.collect(),
        }
    }
}

/// What Quarto adds to the environment before it starts an engine.
fn quarto_variables(context: &DocumentContext, files: &dyn Files) -> Variables {
    let (member, project) = (&context.member, context.quarto_project.as_ref());
    let of_project = project.and_then(|it| Some(it.quarto_config()?.variables(&it.root, files)));
    let mut variables = of_project.unwrap_or_default();
    let root = context.rendering_project().map_or(member.folder(), |project| &project.root);
    let own = [
        ("QUARTO_PROJECT_DIR", as_text(root)),
        ("QUARTO_PROJECT_ROOT", as_text(root)),
        ("QUARTO_DOCUMENT_PATH", as_text(member.folder())),
        ("QUARTO_DOCUMENT_FILE", member.name()),
    ];
    variables.extend(own.map(|(name, value)| (name.to_owned(), value)));
    variables
}

fn variable(added: &Variables, files: &dyn Files, name: &str) -> Option<String> {
    added.get(name).cloned().or_else(|| files.variable(name)).filter(|value| !value.is_empty())
}

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// The first of some programs that is in a folder. Links stay as they are, since a virtual
/// environment's Python is a link that works only by its own path.
fn program_in(folder: &Path, names: &[&str], files: &dyn Files) -> Option<PathBuf> {
    let spellings = names.iter().flat_map(|name| [name.to_string(), format!("{name}.exe")]);
    spellings.map(|name| folder.join(name)).find(|path| files.identify(path).is_some())
}

/// The folder that holds a program, given that folder or any file in it.
fn folder_with(named: &Path, program: &str, files: &dyn Files) -> Option<PathBuf> {
    files.identify(named)?;
    let mut folders = named.ancestors().take(2);
    folders.find(|it| program_in(it, &[program], files).is_some()).map(Path::to_owned)
}

/// What `QUARTO_PYTHON` means: a program, a folder that holds one, or a name on `PATH`.
fn named_python(value: &str, folder: &Path, files: &dyn Files) -> Option<PathBuf> {
    if !value.contains(['/', '\\']) {
        return Some(value.into());
    }
    // Quarto counts a relative path from where it is called, which is this folder or one above.
    let mut places = folder.ancestors().map(|it| it.join(value));
    let named = places.find(|it| files.identify(it).is_some())?;
    Some(program_in(&named, &["python3", "python"], files).unwrap_or(named))
}

fn python_of_environment(environment: &Path, files: &dyn Files) -> Option<PathBuf> {
    ["bin", "Scripts"].iter().find_map(|it| program_in(&environment.join(it), &["python"], files))
}
