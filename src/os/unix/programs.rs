//! Where installers put R, Quarto, pandoc and TeX on Linux and macOS.

use std::env;
use std::path::PathBuf;

/// What follows a program's name in its file's name.
pub(crate) const PROGRAM_SUFFIXES: &[&str] = &[""];

/// The folders with programs inside a conda environment or R's home.
pub(crate) const PROGRAM_SUBFOLDERS: &[&str] = &["bin"];

const SYSTEM_FOLDERS: &[&str] = &[
    "/usr/local/bin",
    "/usr/bin",
    "/opt/homebrew/bin",
    "/opt/quarto/bin",
    "/Library/Frameworks/R.framework/Resources/bin",
    "/Library/TeX/texbin",
    "/Applications/quarto/bin",
];

/// Where programs often are when they are not on `PATH`, the best first. RStudio's own Quarto and
/// pandoc come last, so that one which the user installed wins.
pub(crate) fn usual_folders() -> Vec<PathBuf> {
    let rstudio_on_macos = [Some("/".into()), env::home_dir()]
        .into_iter()
        .flatten()
        .map(|top| top.join("Applications/RStudio.app/Contents/Resources/app/quarto/bin"));
    let rstudio_on_linux =
        ["/usr/lib/rstudio/resources/app/bin/quarto/bin", "/usr/lib/rstudio-server/bin/quarto/bin"];
    // Newer versions keep pandoc in a folder named after the processor.
    let with_tools = |quarto: PathBuf| {
        let tools = quarto.join("tools");
        [quarto, tools.join(env::consts::ARCH), tools]
    };
    let rstudio = rstudio_on_macos.chain(rstudio_on_linux.map(PathBuf::from)).flat_map(with_tools);
    SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(rstudio).collect()
}
