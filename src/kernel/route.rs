//! Which kernel a step goes to. Code never reaches another language's interpreter.

use super::language::Language;
use super::plan::{ExecutionPlan, Step};
use crate::process;

/// The engines that knitr comes with, other than R and Julia.
const KNITR_ENGINES: &str = "asis asy awk bash block block2 bslib c cat cc coffee comment css ditaa \
    dot embed eviews exec fortran fortran95 gawk go groovy haskell highlight js lein mysql node \
    octave perl php psql python Rcpp Rscript ruby sas sass scala scss sed sh sql stan stata targets \
    tikz verbatim zsh";

/// Tells one of a document's kernels from the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct KernelKey {
    /// In lower case.
    pub language: Language,
    /// What the header's `jupyter:` named when the kernel was started.
    kernel_name: Option<String>,
}

impl KernelKey {
    pub fn of(plan: &ExecutionPlan, step: &Step) -> Self {
        let language = if plan.uses_knitr() { Language::R } else { step.language.lowercased() };
        Self { language, kernel_name: plan.kernel_name().map(str::to_owned) }
    }

    /// Whether the document has been edited so that no step would go to this kernel any more.
    pub fn is_obsolete(&self, plan: &ExecutionPlan) -> bool {
        // A header that cannot be read may name the same kernel once it is mended.
        !plan.has_broken_header()
            && (plan.uses_knitr() && self.language != Language::R
                || self.kernel_name.as_deref() != plan.kernel_name())
    }

    /// The R kernel, as a fallback for a language that has no kernel installed but a knitr engine.
    /// There is none for the language of a document that Quarto does not run through knitr.
    pub fn knitr_fallback(&self, plan: &ExecutionPlan, step: &Step) -> Option<Self> {
        if plan.main_language().as_ref() == Some(&self.language) {
            return None;
        }
        let has_engine = match &step.language {
            Language::Julia => process::find("julia").is_some(),
            language => KNITR_ENGINES.split(' ').any(|engine| engine == language.name()),
        };
        has_engine.then(|| Self { language: Language::R, kernel_name: self.kernel_name.clone() })
    }
}

/// The language of code that is given without one. `attached` is that of an attached kernel.
pub(super) fn default_language(plan: &ExecutionPlan, attached: Option<&Language>) -> Language {
    let of_first_step = || plan.steps.iter().find(|step| !plan.is_diagram(step));
    plan.main_language()
        .or_else(|| plan.language_of_named_kernel())
        .or_else(|| of_first_step().map(|step| step.language.clone()))
        .or(attached.cloned())
        .unwrap_or(Language::R)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::plan::plan_of;

    const PYTHON: &str = "```{python}\n1\n```\n";

    fn first_key(text: &str) -> KernelKey {
        let plan = plan_of("a.qmd", text);
        KernelKey::of(&plan, &plan.steps[0])
    }

    #[test]
    fn r_takes_every_step_and_other_languages_have_their_own_kernels() {
        assert_eq!(first_key(PYTHON).language, Language::Python);
        assert_eq!(first_key("```{Lua}\n```\n").language, Language::named("lua"));
        assert_eq!(first_key(&format!("{PYTHON}```{{r}}\n```\n")).language, Language::R);
    }

    #[test]
    fn a_kernel_is_obsolete_once_no_step_can_reach_it() {
        let is_obsolete = |text: &str| first_key(PYTHON).is_obsolete(&plan_of("a.qmd", text));
        assert!(!is_obsolete("No code\n"));
        assert!(is_obsolete("```{r}\n```\n"));
        assert!(is_obsolete("---\njupyter: other\n---\n"));
        assert!(!is_obsolete("---\njupyter: a: b\n---\n"));
    }
}
