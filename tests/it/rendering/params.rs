//! A parameter either takes effect or is refused.

use serde_json::json;

use super::{Fixture, HEADER, assert_has};

const TAGGED: &str = "```{python}\n#| tags: [parameters]\nport: str = 'north'\n```\n\n";
const SHOWN: &str = "```{python}\nprint('GOT', port)\n```\n";

#[test]
fn a_parameter_that_would_be_ignored_is_refused() {
    let mut fixture = Fixture::new();
    let untagged = format!("```{{python}}\nport = 'north'\n```\n\n{SHOWN}");
    for (name, body, param, refusal) in [
        ("a.qmd", &*format!("{TAGGED}{SHOWN}"), "prot", "does not assign `prot`; it assigns: port"),
        ("a.qmd", &untagged, "port", "no chunk is tagged `parameters`"),
        ("a.qmd", "```{r}\n1\n```\n", "port", "header has no `params:`"),
        ("a.Rmd", "Text\n", "port", "header has no `params:`"),
    ] {
        let reply =
            fixture.render(name, &format!("{HEADER}{body}"), json!({ "params": { param: 1 } }));
        assert_has(&reply.error(), &[refusal]);
    }
    assert_eq!(fixture.folder.names(), ["a.Rmd", "a.qmd"]);
}

#[test]
#[ignore = "needs Quarto and Jupyter"]
fn a_python_parameter_arrives_even_from_an_include() {
    let mut fixture = Fixture::new();
    fixture.folder.write("_params.qmd", TAGGED.replace('\n', "\r\n"));
    let text = format!("{HEADER}{{{{< include _params.qmd >}}}}\n\n{SHOWN}");
    fixture.render("a.qmd", &text, json!({ "format": "gfm", "params": { "port": "007" } })).ok();
    assert_has(&fixture.folder.read("a.md"), &["GOT 007"]);
}
