//! The named sets of instructions for which kernels can be baked.

#[derive(Debug)]
pub(crate) struct Level {
    /// As the C compiler's `-march` takes it.
    pub(crate) name: &'static str,
    pub(super) vector_bytes: u32,
    /// Whether this CPU has what the level adds to the one before it.
    is_here: fn() -> bool,
}

/// Each has all of those before it.
#[cfg(target_arch = "x86_64")]
pub(crate) const LEVELS: &[Level] = {
    macro_rules! has {
        ($($feature:tt)*) => { || true $(&& is_x86_feature_detected!($feature))* };
    }
    &[
        Level { name: "x86-64", vector_bytes: 16, is_here: has!("sse2") },
        Level { name: "x86-64-v2", vector_bytes: 16, is_here: has!("cmpxchg16b" "popcnt" "ssse3" "sse4.1" "sse4.2") },
        Level { name: "x86-64-v3", vector_bytes: 32, is_here: has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe") },
        Level {
            name: "x86-64-v4",
            vector_bytes: 64,
            is_here: has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
        },
    ]
};

#[cfg(target_arch = "aarch64")]
pub(crate) const LEVELS: &[Level] = &[Level { name: "armv8-a", vector_bytes: 16, is_here: || true }];

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) const LEVELS: &[Level] = &[];

/// Best first.
pub(super) fn of_this_cpu() -> impl Iterator<Item = &'static Level> {
    LEVELS[..LEVELS.iter().take_while(|level| (level.is_here)()).count()].iter().rev()
}
