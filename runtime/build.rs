//! Decides whether this build has the engine: it sets `cfg(engine)`, or else says in `OFFLOAD_WHY_PLAIN` why not.

use std::env;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(engine)");
    println!("cargo::rerun-if-env-changed=OFFLOAD_CROSS_ISL");
    match why_plain() {
        None => println!("cargo::rustc-cfg=engine"),
        Some(reason) => println!("cargo::rustc-env=OFFLOAD_WHY_PLAIN={reason}"),
    }
}

/// A cause, and after a semicolon any remedy.
fn why_plain() -> Option<String> {
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let (host, target, system) = (variable("HOST"), variable("TARGET"), variable("CARGO_CFG_TARGET_OS"));
    let is_supported = ["linux", "macos"].contains(&&*system)
        && variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64"
        && variable("CARGO_CFG_TARGET_ENDIAN") == "little";
    // isl-rs builds isl for the machine that it runs on, whatever the target is.
    let processor = |triple: &str| triple.split('-').next().map(String::from);
    let is_cross = processor(&host) != processor(&target) || host.contains("apple") != target.contains("apple");
    let has_isl = !["", "0", "false", "no", "off"].contains(&&*variable("OFFLOAD_CROSS_ISL").trim().to_lowercase());
    Some(if env::var_os("CARGO_FEATURE_ENGINE").is_none() {
        "this program was built with offloading off; add `loop-offload` to the application's dependencies".into()
    } else if !is_supported {
        format!("offload has no compiler for {target}; it has one for 64-bit Linux and macOS")
    } else if env::var_os("CARGO_CFG_OFFLOAD_PLAIN").is_some() {
        "this program was built with `--cfg offload_plain`; leave that out".into()
    } else if is_cross && !has_isl {
        format!(
            "this program was built on {host}, so it has no isl; build it on {target}, or see the manual's systems.md"
        )
    } else {
        return None;
    })
}
