//! Hashes the compiler's source, so that no cache entry outlives the compiler that made it.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = blake3::Hasher::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            hasher.update(blake3::hash(&std::fs::read(entry.path())?).as_bytes());
        }
    }
    println!("cargo::rustc-env=OFFLOAD_SOURCE_HASH={}", hasher.finalize());
    Ok(())
}
