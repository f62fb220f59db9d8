//! The R code that we send. It runs in an environment of its own, whose parent is the base
//! package, so the user's objects neither hide our functions nor see them.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::process::R_PARAMS;

const LIBRARY: &str = concat!(
    include_str!("requirements.R"),
    include_str!("serve.R"),
    include_str!("messages.R"),
    include_str!("session.R"),
    include_str!("unattended.R"),
    include_str!("devices.R"),
    include_str!("document.R"),
    include_str!("capture.R"),
    include_str!("evaluate.R"),
    include_str!("errors.R"),
);

/// What keeps results current. Only a kernel of our own is ever rewound.
const TRACKING: &str = concat!(
    include_str!("tracking/records.R"),
    include_str!("tracking/observation.R"),
    include_str!("tracking/bindings.R"),
    include_str!("tracking/values.R"),
    include_str!("tracking/changes.R"),
    include_str!("tracking/tables.R"),
    include_str!("tracking/memory.R"),
    include_str!("tracking/words.R"),
    include_str!("tracking/last_plot.R"),
    include_str!("tracking/settings.R"),
    include_str!("tracking/packages.R"),
    include_str!("tracking/search.R"),
    include_str!("tracking/intercept.R"),
    include_str!("tracking/files.R"),
);

/// The library and then `main`, which finds its arguments in `input`. This relies on a JSON string
/// being an R string too.
fn program(main: &str, input: &Value) -> String {
    let input = json!(input.to_string());
    let code = format!(
        "base::local(envir = base::new.env(parent = base::baseenv()), {{\n{R_PARAMS}{LIBRARY}\n\
         require_packages(\"jsonlite\")\ninput <- jsonlite::parse_json({input})\n{main}\ninvisible()\n}})\n"
    );
    // A checkout may have given the files CRLF, which R cannot parse from a string.
    code.replace('\r', "")
}

/// The code that offers a console, in a new folder inside this one.
pub(in crate::kernel) fn console_program(folder: &Path) -> String {
    program(include_str!("console.R"), &json!({ "folder": folder.to_string_lossy() }))
}

/// The code that prepares a kernel. IRkernel is slow to read long code, but not a long string.
pub(super) fn kernel_program(is_attached: bool) -> String {
    let main = [if is_attached { "" } else { TRACKING }, include_str!("kernel.R")].concat();
    let code = json!(program(&main, &json!({ "is_attached": is_attached })));
    format!("base::eval(base::parse(text = {code}, keep.source = FALSE))")
}

/// The code that makes a kernel serve a request. In Base64 it means the same in every locale.
pub(super) fn serving_code(request: &str) -> String {
    format!("base::getOption(\"rmd.editor.serve\")(\"{}\")", BASE64_STANDARD.encode(request))
}
