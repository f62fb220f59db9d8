//! Generated from `grammar/`; do not edit.

/// The marks that open and close an engine's option lines. None means the usual `#| `.
pub(crate) fn comment_marks(engine: &str) -> Option<(&'static str, &'static str)> {
    match engine {
        "Rcpp" | "asy" | "cc" | "csharp" | "d3" | "dot" | "fsharp" | "go" | "groovy" | "java"
        | "js" | "node" | "ojs" | "sass" | "scala" | "scss" => Some(("//| ", "")),
        "haskell" | "lua" | "mysql" | "psql" | "sql" => Some(("--| ", "")),
        "matlab" | "tikz" => Some(("%| ", "")),
        "mermaid" => Some(("%%| ", "")),
        "fortran" | "fortran95" => Some(("!| ", "")),
        "stata" => Some(("*| ", "")),
        "apl" => Some(("⍝| ", "")),
        "c" | "css" => Some(("/*| ", "*/")),
        "sas" => Some(("*| ", ";")),
        _ => None,
    }
}
