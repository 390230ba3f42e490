//! PolyBench against the C original, the plain loop and PPCG: `scripts/on-sim cargo test --test polybench gemm`.

mod checks;
mod speed;
mod suite;
mod trials;

macro_rules! kernel_tests {
    ($($test:ident: $kernel:literal,)*) => {
        $(#[test]
        fn $test() {
            checks::check($kernel);
        })*

        mod on_opencl {
            $(#[test]
            #[ignore = "PoCL takes minutes over all of them; scripts/test-opencl runs these"]
            fn $test() {
                crate::checks::check_on_opencl($kernel);
            })*
        }

        #[test]
        fn every_kernel_has_a_test() {
            assert_eq!(suite::reference::kernel_names().collect::<Vec<_>>(), [$($kernel),*]);
        }
    };
}

/// The benchmark builds its inputs once, and restores them between runs.
#[test]
fn restored_inputs_give_the_same_result_again() {
    let plain = support::Child::on("plain").run(|| {
        let dataset = suite::reference::Dataset::find("gemm", "MINI");
        let mut problem = dataset.problem();
        let inputs = problem.saved_arrays();
        problem.run();
        problem.restore(&inputs);
        problem.run();
        assert_eq!(problem.hash(dataset.outputs), dataset.hash);
    });
    plain.assert_ran_on("plain");
}

kernel_tests! {
    two_mm: "2mm",
    three_mm: "3mm",
    adi: "adi",
    atax: "atax",
    bicg: "bicg",
    cholesky: "cholesky",
    correlation: "correlation",
    covariance: "covariance",
    deriche: "deriche",
    doitgen: "doitgen",
    durbin: "durbin",
    fdtd_2d: "fdtd-2d",
    floyd_warshall: "floyd-warshall",
    gemm: "gemm",
    gemver: "gemver",
    gesummv: "gesummv",
    gramschmidt: "gramschmidt",
    heat_3d: "heat-3d",
    jacobi_1d: "jacobi-1d",
    jacobi_2d: "jacobi-2d",
    lu: "lu",
    ludcmp: "ludcmp",
    mvt: "mvt",
    nussinov: "nussinov",
    seidel_2d: "seidel-2d",
    symm: "symm",
    syr2k: "syr2k",
    syrk: "syrk",
    trisolv: "trisolv",
    trmm: "trmm",
}
