//! These need NVRTC: run them under `scripts/on-sim`, or beside a CUDA toolkit.

use std::fs;
use std::path::PathBuf;

use super::*;

const DRIVER: u32 = 13000;
const HOPPER: (u32, u32) = (9, 0);

fn on(driver_version: u32, capability: (u32, u32)) -> Destination {
    Destination { capability, driver_version: Some(driver_version) }
}

fn nvrtc() -> Nvrtc {
    Nvrtc::load(on(DRIVER, HOPPER)).unwrap_or_else(|error| panic!("{error} (or run this under scripts/on-sim)"))
}

fn installed_library() -> PathBuf {
    let libraries = Search::from_environment().places().into_iter().flat_map(|place| place.libraries(&[13, 12]));
    libraries.into_iter().find(|library| library.is_absolute()).expect("NVRTC is in none of the searched folders")
}

fn load_only(place: &Path, driver_version: u32, capability: (u32, u32)) -> Result<Nvrtc, NvrtcError> {
    Nvrtc::load_from(&Search::new([("OFFLOAD_NVRTC", place)]), on(driver_version, capability))
}

#[test]
fn compiles_exact_arithmetic_to_cubin_and_ptx() {
    let source = r#"extern "C" __global__ void exact(float* x, __int128* wide) {
        x[0] = sqrtf(x[1] * x[2] + x[3]) / x[4];
        wide[0] *= wide[1];
    }"#;
    let nvrtc = nvrtc();
    let compiled = nvrtc.compile(source, &nvrtc.flags(false)).unwrap();
    assert!(compiled.cubin.starts_with(b"\x7fELF"));
    assert!(!compiled.log.contains("warning"), "{}", compiled.log);
    assert!(matches!(resources(&compiled.log)[..], [Resources { registers: 1.., spill_bytes: 0, .. }]));
    let ptx = std::ffi::CStr::from_bytes_with_nul(&compiled.ptx).unwrap().to_str().unwrap();
    for wanted in [".target sm_90", "mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"] {
        assert!(ptx.contains(wanted), "no {wanted} in {ptx}");
    }
    assert!(!ptx.contains("fma.") && !ptx.contains(".ftz"), "{ptx}");
}

#[test]
fn a_hazard_that_cannot_be_hidden_is_refused() {
    let source = r#"extern "C" __global__ void unmarked(int* out, short* in) { *out = short(0u - *in); }"#;
    let nvrtc = nvrtc();
    assert_eq!(nvrtc.compile(source, &nvrtc.flags(false)).unwrap_err(), NvrtcError::Unsafe(Hazard::NarrowNegation));
}

#[test]
fn bad_source_is_an_error_with_the_log() {
    let nvrtc = nvrtc();
    let error = nvrtc.compile("__global__ void broken() { undeclared = 1; }", &nvrtc.flags(false)).unwrap_err();
    assert!(matches!(&error, NvrtcError::Rejected { log, .. } if log.contains("undeclared")), "{error}");
    assert_eq!(nvrtc.compile("\0", &[]).unwrap_err(), NvrtcError::Nul);
}

#[test]
fn chosen_file_or_folder_is_used() {
    let library = installed_library();
    for place in [&library, library.parent().unwrap()] {
        assert!(load_only(place, DRIVER, HOPPER).unwrap().version() >= (12, 0));
    }
}

#[test]
fn chosen_place_is_the_only_one_tried_and_the_error_has_a_remedy() {
    let empty = tempfile::tempdir().unwrap();
    let looked = vec![empty.path().display().to_string()];
    for (driver, package) in [(13000, "nvidia-cuda-nvrtc==13.*"), (12040, "nvidia-cuda-nvrtc-cu12")] {
        let error = load_only(empty.path(), driver, HOPPER).err().unwrap();
        assert!(error.to_string().contains(&format!("pip install --upgrade '{package}'")), "{error}");
        assert_eq!(error, NvrtcError::NotFound { package, looked: looked.clone() });
    }
}

#[test]
fn unusable_library_is_named_with_the_reason() {
    let elsewhere = Destination { capability: (99, 0), driver_version: None };
    let error = Nvrtc::load_from(&Search::new([("OFFLOAD_NVRTC", installed_library())]), elsewhere).err().unwrap();
    assert!(error.to_string().contains("--upgrade 'nvidia-cuda-nvrtc==13.*'"), "{error}");
    assert!(error.to_string().contains("does not know sm_990"), "{error}");

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("libnvrtc.so.13"), "not a library").unwrap();
    let error = load_only(folder.path(), DRIVER, HOPPER).err().unwrap();
    assert!(error.to_string().contains("libnvrtc.so.13"), "{error}");
}

#[test]
fn major_version_suits_driver_and_device() {
    assert_eq!(suitable_majors(on(14000, HOPPER)), Ok(vec![13, 12]));
    assert_eq!(suitable_majors(on(13000, (7, 5))), Ok(vec![13, 12]));
    assert_eq!(suitable_majors(on(13000, (7, 0))), Ok(vec![12]));
    assert_eq!(suitable_majors(on(12080, HOPPER)), Ok(vec![12]));
    assert_eq!(suitable_majors(Destination { capability: HOPPER, driver_version: None }), Ok(vec![12, 13]));
    assert_eq!(suitable_majors(on(11080, HOPPER)), Err(NvrtcError::DriverTooOld));
    assert_eq!(suitable_majors(on(12000, (3, 7))), Err(NvrtcError::DeviceTooOld(3, 7)));
}

#[test]
fn toolkits_and_wheels_are_searched_in_order() {
    let root = tempfile::tempdir().unwrap();
    let expected = [
        "listed",
        "toolkit/lib64",
        "conda/lib",
        "venv/lib/python3.12/site-packages/nvidia/cu13/lib",
        "home/.local/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib",
    ]
    .map(|folder| root.path().join(folder));
    expected.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    let variables = [
        ("LD_LIBRARY_PATH", "listed"),
        ("CUDA_HOME", "toolkit"),
        ("CUDA_PATH", "toolkit"),
        ("CONDA_PREFIX", "conda"),
        ("VIRTUAL_ENV", "venv"),
        ("HOME", "home"),
    ];
    let mut places = Search::new(variables.map(|(name, folder)| (name, root.path().join(folder)))).places();
    assert_eq!(places[1], Place::SystemLoader);
    places.retain(|place| matches!(place, Place::Folder(folder) if folder.starts_with(&root)));
    assert_eq!(places, expected.map(Place::Folder));
}

#[test]
fn a_wheel_in_one_of_pyenvs_pythons_is_found() {
    let home = tempfile::tempdir().unwrap();
    let wheel = home.path().join(".pyenv/versions/3.12.1/lib/python3.12/site-packages/nvidia/cu13/lib");
    std::fs::create_dir_all(&wheel).unwrap();
    assert!(Search::new([("HOME", home.path())]).places().contains(&Place::Folder(wheel)));
}
