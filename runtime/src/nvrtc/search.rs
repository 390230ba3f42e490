//! Where NVRTC may be installed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

/// Below a toolkit or a conda environment.
const TOOLKIT_FOLDERS: [&str; 2] = ["lib64", "lib"];

/// Below `site-packages`: the wheels of CUDA 13 and of CUDA 12.
const WHEEL_FOLDERS: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Place {
    File(PathBuf),
    Folder(PathBuf),
    SystemLoader,
}

impl Place {
    /// What to ask the loader for, in the order of `majors`.
    pub(super) fn libraries(&self, majors: &[u32]) -> Vec<PathBuf> {
        let names = majors.iter().map(|major| PathBuf::from(crate::os::library_file("nvrtc", major)));
        match self {
            Self::File(file) => vec![file.clone()],
            Self::Folder(folder) => names.map(|name| folder.join(name)).filter(|file| file.exists()).collect(),
            Self::SystemLoader => names.collect(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Folder(path) => path.display().fmt(formatter),
            Self::SystemLoader => formatter.write_str("the system's library folders"),
        }
    }
}

/// The environment variables that steer the search.
pub(super) struct Search(HashMap<OsString, OsString>);

impl Search {
    pub(super) fn from_environment() -> Self {
        Self::new(env::vars_os())
    }

    pub(super) fn new(variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// Every place to try, in order, once each.
    pub(super) fn places(&self) -> Vec<Place> {
        if let Some(chosen) = self.path("OFFLOAD_NVRTC").map(crate::settings::from_home) {
            // The loader would search for a bare file name, not open it.
            let chosen = std::path::absolute(&chosen).unwrap_or(chosen);
            return vec![if chosen.is_dir() { Place::Folder(chosen) } else { Place::File(chosen) }];
        }
        let library_path = self.path("LD_LIBRARY_PATH").unwrap_or_default();
        let listed = env::split_paths(&library_path).filter(|folder| folder.is_absolute()).map(Place::Folder);
        let installed = self.toolkit_folders().chain(self.wheel_folders()).filter(|folder| folder.is_dir());
        let mut places = Vec::new();
        for place in listed.chain([Place::SystemLoader]).chain(installed.map(Place::Folder)) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }

    fn toolkit_folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(|name| self.path(name));
        let usual = ["/usr/local/cuda".into(), "/opt/cuda".into()];
        let versioned = children_starting_with(Path::new("/usr/local"), "cuda-");
        let roots = named.chain(usual).chain(versioned).chain(self.path("CONDA_PREFIX"));
        roots.flat_map(|root| TOOLKIT_FOLDERS.map(|folder| root.join(folder)))
    }

    fn wheel_folders(&self) -> impl Iterator<Item = PathBuf> {
        let user = self.path("PYTHONUSERBASE").or_else(|| Some(self.path("HOME")?.join(".local")));
        let prefixes = [self.path("VIRTUAL_ENV"), self.path("CONDA_PREFIX"), user, Some("/usr/local".into())];
        let pyenv = self.path("PYENV_ROOT").or_else(|| Some(self.path("HOME")?.join(".pyenv")));
        let versions = pyenv.into_iter().flat_map(|root| children_starting_with(&root.join("versions"), ""));
        let prefixes = prefixes.into_iter().flatten().chain(versions);
        let pythons = prefixes.flat_map(|at| children_starting_with(&at.join("lib"), "python3"));
        let sites = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)));
        sites.flat_map(|site| WHEEL_FOLDERS.map(|folder| site.join(folder)))
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.0.get(std::ffi::OsStr::new(variable)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }
}

/// In falling order of name, which tends to put the newest version first.
fn children_starting_with(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let matching = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
    let mut children: Vec<_> = matching.map(|entry| entry.path()).collect();
    children.sort_by(|a, b| b.cmp(a));
    children
}
