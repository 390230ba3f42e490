//! Finds out what an OpenCL device does exactly, by trying it. Some fail at what they claim, and some claim too little.
//!
//! There is one test for each type of floats, and one for atomic operations. Each runs when a region first needs it, and
//! its outcome is kept in the cache.

use std::collections::BTreeSet;

use offload_jit::Scalar;
use offload_jit::program::Ability;

use super::opencl;
use crate::cache::disk::EntryKind;
use crate::cache::{self, MemoryCache};
use crate::driver::opencl::{Device, OpenClError, Optimiser};
use crate::driver::{DriverError, Entry};
use crate::gpu::Gpu;
use crate::key::Key;
use crate::reason::Reason;
use crate::task;

/// Each is a thread's own: three floats and an integer as operands, and then a result for each probe. All are `u64`s.
const ROWS: usize = 3072;
const OPERANDS: usize = 4;
const THREADS: u32 = 16;

/// An expression over the operands `x`, `y`, `z` and `n`, which the device and the host must agree on.
struct Probe {
    ability: Ability,
    in_opencl: &'static str,
    /// Is given a row's operands and the device's result, as bits.
    agrees: fn(&[u64], u64) -> bool,
}

macro_rules! probes {
    ($real:ident, $ty:expr, |$x:ident, $y:ident, $z:ident, $n:ident| $($ability:ident: $in_opencl:literal = $in_rust:expr,)*) => {
        vec![$(Probe {
            ability: Ability::$ability($ty),
            in_opencl: $in_opencl,
            #[allow(unused_variables, clippy::unnecessary_cast, reason = "one table serves both types")]
            agrees: |row, got| {
                type Real = $real;
                let ([$x, $y, $z, got], $n) = ([row[0], row[1], row[2], got].map(|bits| Real::from_bits(bits as _)), row[3]);
                let wanted: Real = $in_rust;
                got.to_bits() == wanted.to_bits() || (got.is_nan() && wanted.is_nan())
            },
        },)*]
    };
    ($real:ident, $ty:expr) => {
        probes! { $real, $ty, |x, y, z, n|
            Arithmetic: "x + y" = x + y,
            Arithmetic: "x * y" = x * y,
            Arithmetic: "x * y + z" = x * y + z,
            Arithmetic: "x < y ? x : y" = if x < y { x } else { y },
            Arithmetic: "x == 0 ? y : z" = if x == 0.0 { y } else { z },
            Arithmetic: "floor(x)" = x.floor(),
            Arithmetic: "ceil(x)" = x.ceil(),
            Arithmetic: "trunc(x)" = x.trunc(),
            Arithmetic: "round(x)" = x.round(),
            Arithmetic: "rint(x)" = x.round_ties_even(),
            Arithmetic: "(real)n" = n as Real,
            Arithmetic: "(real)(i64)n" = n as i64 as Real,
            Arithmetic: "(real)(x != x ? 0 : convert_long_sat_rtz(x))" = x as i64 as Real,
            Arithmetic: "(real)(x != x ? 0 : convert_uint_sat_rtz(x))" = x as u32 as Real,
            Division: "x / y" = x / y,
            Division: "1 / y" = 1.0 / y,
            Division: "x / 3" = x / 3.0,
            Division: "sqrt(fabs(x))" = x.abs().sqrt(),
            FusedProduct: "fma(x, y, z)" = x.mul_add(y, z),
            Remainder: "fmod(x, y)" = x % y,
        }
    };
}

struct Test {
    /// Defines `real`, and the macros `REAL` and `BITS` that turn bits into that and back.
    definitions: &'static str,
    probes: Vec<Probe>,
    /// Of a `real`: its bits, and those of its fraction.
    bits: [u32; 2],
}

const SINGLES: &str = "typedef f32 real;\n#define REAL(x) as_float((u32)(x))\n#define BITS(x) as_uint((real)(x))\n";
const DOUBLES: &str = "typedef f64 real;\n#define REAL(x) as_double(x)\n#define BITS(x) as_ulong((real)(x))\n";
const INTEGERS: &str = "typedef u64 real;\n#define REAL(x) (x)\n#define BITS(x) (x)\n";

/// An extension that a device does not name may not be used, so that much is taken at its word.
pub(super) fn passes(ability: Ability, gpu: &'static Gpu, device: &'static Device) -> Result<bool, Reason> {
    static OUTCOMES: MemoryCache<BTreeSet<Ability>> = MemoryCache::new();
    let test = match ability {
        Ability::WideAtomics if !device.facts.has_wide_atomics => return Ok(false),
        Ability::WideAtomics => Test::of_wide_atomics(),
        Ability::Arithmetic(ty) | Ability::Division(ty) | Ability::FusedProduct(ty) | Ability::Remainder(ty) => {
            match ty {
                Scalar::F32 => Test { definitions: SINGLES, probes: probes!(f32, ty), bits: [32, 23] },
                _ if !device.facts.has_doubles => return Ok(false),
                _ => Test { definitions: DOUBLES, probes: probes!(f64, ty), bits: [64, 52] },
            }
        }
    };
    let key = Key::of(&("self-test", ROWS, test.source(), opencl::fingerprint(device)));
    let recall_or_run = || {
        let run = || test.run(gpu, device).inspect(|passed| cache::store(EntryKind::Verdict, key, passed));
        cache::load(EntryKind::Verdict, key).map_or_else(run, Ok)
    };
    Ok(OUTCOMES.get_or_try(key, recall_or_run)?.contains(&ability))
}

impl Test {
    fn of_wide_atomics() -> Self {
        let probe = |in_opencl, agrees| Probe { ability: Ability::WideAtomics, in_opencl, agrees };
        let probes = vec![
            probe("(*own = x, atom_add(own, y), *own)", |row, got| got == row[0].wrapping_add(row[1])),
            probe("(*own = x, atom_min(own, y), *own)", |row, got| got == row[0].min(row[1])),
            probe("(*own = x, atom_cmpxchg(own, x, y), *own)", |row, got| got == row[1]),
        ];
        Self { definitions: INTEGERS, probes, bits: [64, 52] }
    }

    fn columns(&self) -> usize {
        OPERANDS + self.probes.len()
    }

    fn source(&self) -> String {
        let line = |(column, probe): (usize, &Probe)| {
            format!("    own = row + {column};\n    row[{column}] = BITS({});\n", probe.in_opencl)
        };
        format!(
            "{}{}kernel void test(u64 offset, global u8* buffer) {{
    global u64* row = (global u64*)(buffer + offset) + {} * get_global_id(0);
    volatile global u64* own;
    const real x = REAL(row[0]), y = REAL(row[1]), z = REAL(row[2]);
    const u64 n = row[3];
{}}}
",
            offload_jit::opencl_preamble(),
            self.definitions,
            self.columns(),
            (OPERANDS..).zip(&self.probes).map(line).collect::<String>()
        )
    }

    /// Each float has random bits, is within a few powers of two of 1, or is tiny.
    fn table(&self) -> Vec<u64> {
        let [width, fraction] = self.bits;
        let (of_one, all) = ((1 << (width - fraction - 2)) - 1, (1_u64 << (width - fraction - 1)) - 1);
        let mut stream = blake3::Hasher::new().finalize_xof();
        let mut random = || {
            let mut bytes = [0; size_of::<u64>()];
            stream.fill(&mut bytes);
            u64::from_le_bytes(bytes)
        };
        let mut table = vec![0; ROWS * self.columns()];
        for row in table.chunks_mut(self.columns()) {
            for float in &mut row[..OPERANDS - 1] {
                let exponents = [random() & all, of_one - 4 + random() % 12, of_one - 4 + random() % 12, random() % 3];
                *float = (random() >> (64 - width)) & !(all << fraction) | exponents[random() as usize % 4] << fraction;
            }
            row[OPERANDS - 1] = random() >> (random() % 48);
        }
        table
    }

    /// The abilities whose probes all agree. A test that does not even compile shows that there are none.
    fn run(self, gpu: &'static Gpu, device: &'static Device) -> Result<BTreeSet<Ability>, Reason> {
        let image = match opencl::compile(device, self.source(), Optimiser::On) {
            Err(Reason::Driver(DriverError::OpenCl(OpenClError::Rejected(_)))) => return Ok(BTreeSet::new()),
            image => image?,
        };
        // A driver may compile again at the launch. And the host's results need a thread that rounds as usual.
        Ok(task::run_foreign_compiler(move || self.results(&image, gpu).map(|table| self.passed(&table)))??)
    }

    fn results(&self, image: &[u8], gpu: &'static Gpu) -> Result<Vec<u64>, DriverError> {
        let (driver, mut table) = (gpu.enter()?, self.table());
        let kernel =
            driver.function(driver.load(image)?, &Entry { name: "test", addresses: vec![0], threads: THREADS })?;
        let (bytes, buffer) = (size_of_val(&*table), driver.buffer(size_of_val(&*table))?);
        // SAFETY: the pointer and the length are the table's, which is left alone until the wait.
        unsafe { driver.copy_in(buffer.ptr(), table.as_ptr().cast(), bytes) }.and_then(|()| driver.wait())?;
        driver.launch(kernel, [ROWS as u32 / THREADS, 1, 1], [THREADS, 1, 1], &[buffer.ptr().0])?;
        // SAFETY: the pointer and the length are the table's.
        unsafe { driver.copy_out(table.as_mut_ptr().cast(), buffer.ptr(), bytes) }.map(|()| table)
    }

    fn passed(&self, table: &[u64]) -> BTreeSet<Ability> {
        let mut passed: BTreeSet<Ability> = self.probes.iter().map(|probe| probe.ability).collect();
        for (column, probe) in (OPERANDS..).zip(&self.probes) {
            if !table.chunks(self.columns()).all(|row| (probe.agrees)(row, row[column])) {
                passed.remove(&probe.ability);
            }
        }
        passed
    }
}
