//! Finds Postgres's programs: where they were configured, installed, or downloaded before.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};

use super::{Settings, download};

const OLDEST_MAJOR: u32 = 13;

/// Folders whose subfolders, named as given, hold a version each.
const INSTALL_ROOTS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// An existing cluster needs the major version that made it.
pub async fn find(settings: &Settings, folder: &Path, needed: Option<u32>) -> Result<PathBuf> {
    let fits = |major: u32| needed.map_or(major >= OLDEST_MAJOR, |needed| major == needed);
    let wanted = needed.map_or(format!("{OLDEST_MAJOR} or newer"), |major| major.to_string());
    let downloaded = folder.join("download/bin");
    let candidates: Box<dyn Iterator<Item = PathBuf> + Send> = match &settings.bin_dir {
        Some(configured) => Box::new([configured.clone()].into_iter()),
        None => Box::new(installed()),
    };
    let mut candidates = candidates.chain([downloaded.clone()]);
    if let Some(found) = candidates.find(|bin| major_version(bin).is_ok_and(fits)) {
        return Ok(found.canonicalize()?);
    }
    let missing = match &settings.bin_dir {
        Some(configured) => format!("{} holds no PostgreSQL {wanted}", configured.display()),
        None => format!("PostgreSQL {wanted} is not installed"),
    };
    let remedy = format!(
        "Install it with `{}`, or set DATABASE_URL to a server of yours",
        install_command()
    );
    // A folder that was named is not second-guessed, unless a place to download from was too.
    if settings.bin_dir.is_some() && settings.download_url.is_none() {
        bail!("{missing}; correct GFXTRIAGE_POSTGRES_BIN. {remedy}");
    }
    let url = settings.download_url.as_deref();
    if let Err(error) = download::install(url, &folder.join("download")).await {
        bail!("{missing}, and its download failed ({error:#}). {remedy}");
    }
    let problem = match major_version(&downloaded) {
        Ok(major) if fits(major) => return Ok(downloaded),
        Ok(major) => format!("is of version {major}"),
        Err(error) => format!("does not run on this system ({error:#})"),
    };
    bail!("{missing}, and the build that was downloaded {problem}. {remedy}")
}

fn installed() -> impl Iterator<Item = PathBuf> {
    let on_path: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let by_pg_config =
        std::iter::once_with(|| Command::new("pg_config").arg("--bindir").output().ok())
            .flatten()
            .map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
    let mut versions: Vec<PathBuf> = (INSTALL_ROOTS.iter())
        .flat_map(|(root, start)| {
            let entries = std::fs::read_dir(root).into_iter().flatten().flatten();
            entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
        })
        .map(|entry| entry.path().join("bin"))
        .collect();
    versions.sort_by(|a, b| b.cmp(a));
    on_path.into_iter().chain(by_pg_config).chain(versions).filter(|bin| bin.is_absolute())
}

/// Running the program also shows whether a shared library is missing.
fn major_version(bin: &Path) -> Result<u32> {
    ensure!(bin.join("initdb").is_file(), "it has no bin/initdb");
    let output = Command::new(bin.join("postgres")).arg("-V").output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let text = String::from_utf8_lossy(&output.stdout);
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    numbers.next().and_then(|major| major.parse().ok()).context("`postgres -V` names no version")
}

fn install_command() -> &'static str {
    let has = |program: &str| Path::new("/usr/bin").join(program).exists();
    match () {
        () if cfg!(target_os = "macos") => "brew install postgresql@17",
        () if has("dnf") => "sudo dnf install postgresql-server",
        () if has("zypper") => "sudo zypper install postgresql-server",
        () if has("pacman") => "sudo pacman -S postgresql",
        () => "sudo apt-get install postgresql",
    }
}
