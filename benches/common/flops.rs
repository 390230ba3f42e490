//! The arithmetic operations of PolyBench's kernels, to the leading order.

use crate::suite::reference::Dataset;

pub fn of(dataset: &Dataset) -> f64 {
    let size = |name: &str| dataset.sizes.iter().find(|size| size.0 == name).expect(name).1 as f64;
    let product = |names: &str| names.split(' ').map(size).product::<f64>();
    match dataset.kernel {
        "2mm" => 3.0 * product("NI NJ NK") + 2.0 * product("NI NJ NL"),
        "3mm" => 2.0 * (product("NI NJ NK") + product("NJ NL NM") + product("NI NJ NL")),
        "adi" => 30.0 * product("TSTEPS N N"),
        "atax" | "bicg" => 4.0 * product("M N"),
        "cholesky" => product("N N N") / 3.0,
        "correlation" | "covariance" | "trmm" => product("M M N"),
        "deriche" => 32.0 * product("W H"),
        "doitgen" => 2.0 * product("NR NQ NP NP"),
        "durbin" => 2.0 * product("N N"),
        "fdtd-2d" => 11.0 * product("TMAX NX NY"),
        "floyd-warshall" => 2.0 * product("N N N"),
        "gemm" => 3.0 * product("NI NJ NK"),
        "gemver" => 10.0 * product("N N"),
        "gesummv" | "mvt" => 4.0 * product("N N"),
        "gramschmidt" => 2.0 * product("M N N"),
        "heat-3d" => 30.0 * product("TSTEPS N N N"),
        "jacobi-1d" => 6.0 * product("TSTEPS N"),
        "jacobi-2d" => 10.0 * product("TSTEPS N N"),
        "lu" | "ludcmp" => 2.0 * product("N N N") / 3.0,
        "nussinov" => product("N N N") / 3.0,
        "seidel-2d" => 9.0 * product("TSTEPS N N"),
        "symm" => 2.5 * product("M M N"),
        "syr2k" => 3.0 * product("N N M"),
        "syrk" => 1.5 * product("N N M"),
        "trisolv" => product("N N"),
        other => panic!("no count of operations for {other}"),
    }
}
