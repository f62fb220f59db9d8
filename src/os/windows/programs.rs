//! Where installers put R, Quarto and pandoc on Windows. R's does not add itself to `PATH`.

use std::cmp::Reverse;
use std::env;
use std::path::{Path, PathBuf};

use windows_registry::{CURRENT_USER, LOCAL_MACHINE};

/// What follows a program's name in its file's name. Not every client passes on `PATHEXT`.
pub(crate) const PROGRAM_SUFFIXES: &[&str] = &[".exe", ".cmd", ".bat", ""];

/// The folders with programs inside a conda environment or R's home.
pub(crate) const PROGRAM_SUBFOLDERS: &[&str] = &[r"bin\x64", "bin", "", "Scripts", r"Library\bin"];

/// Where programs often are when they are not on `PATH`, the best first. RStudio's own Quarto and
/// pandoc come last, so that one which the user installed wins.
pub(crate) fn usual_folders() -> Vec<PathBuf> {
    const QUARTO_AND_PANDOC: [&str; 4] = [
        r"Quarto\bin",
        "Pandoc",
        r"RStudio\resources\app\bin\quarto\bin",
        r"RStudio\resources\app\bin\quarto\bin\tools",
    ];
    let roots = installation_roots();
    let r = newest_r_home(&roots).into_iter().flat_map(|home| r_program_folders(&home));
    let others =
        QUARTO_AND_PANDOC.iter().flat_map(|it| roots.iter().map(move |root| root.join(it)));
    r.chain(others).collect()
}

/// Where programs are installed for all users, and for this one alone.
fn installation_roots() -> Vec<PathBuf> {
    let for_all = env::var_os("ProgramFiles").unwrap_or_else(|| r"C:\Program Files".into());
    let for_user = env::var_os("LOCALAPPDATA").map(|data| Path::new(&data).join("Programs"));
    [for_all.into()].into_iter().chain(for_user).collect()
}

/// The programs directly in `bin` only start those in `bin\x64`, where there is such a folder.
fn r_program_folders(home: &Path) -> [PathBuf; 2] {
    [home.join(r"bin\x64"), home.join("bin")]
}

fn newest_r_home(roots: &[PathBuf]) -> Option<PathBuf> {
    let in_folders = roots
        .iter()
        .flat_map(|root| root.join("R").read_dir().into_iter().flatten().flatten())
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    // Uninstalling can leave a registry key or an empty folder behind.
    let is_installed =
        |home: &Path| r_program_folders(home).iter().any(|it| it.join("Rscript.exe").is_file());
    registered_r_homes()
        .into_iter()
        .chain(in_folders)
        .filter(|(_, home)| is_installed(home))
        .min_by_key(|(name, _)| Reverse(version_numbers(name)))
        .map(|(_, home)| home)
}

/// Each version that R's installer has recorded, and its folder.
fn registered_r_homes() -> Vec<(String, PathBuf)> {
    let mut homes = Vec::new();
    for key in [CURRENT_USER, LOCAL_MACHINE].iter().flat_map(|it| it.open(r"Software\R-core\R")) {
        for version in key.keys().into_iter().flatten() {
            if let Ok(home) = key.open(&version).and_then(|it| it.get_string("InstallPath")) {
                homes.push((version, home.into()));
            }
        }
    }
    homes
}

/// `[4, 10, 1]` for `R-4.10.1`, which is newer than `4.9.0` though it sorts before it as text.
fn version_numbers(name: &str) -> Vec<u32> {
    name.split(|it: char| !it.is_ascii_digit()).flat_map(str::parse).take(3).collect()
}
