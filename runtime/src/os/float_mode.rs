//! How a thread rounds, and whether it flushes subnormal numbers to zero. Audio code, for one, changes that.

/// The bits of the processor's control register that change results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FloatMode(u64);

impl FloatMode {
    /// To the nearest, with subnormals.
    pub(crate) const USUAL: Self = Self(0);

    #[inline]
    pub(crate) fn current() -> Self {
        Self(register::read() & register::MODE)
    }

    /// Sets the mode of one of offload's own threads.
    pub(crate) fn adopt(self) {
        register::write(register::read() & !register::MODE | self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// Flush to zero, the direction of rounding, and subnormal operands as zero.
    pub(super) const MODE: u64 = 0xe040;

    #[inline]
    pub(super) fn read() -> u64 {
        let mut bits = 0_u32;
        // SAFETY: this only stores the register to the variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits.into()
    }

    pub(super) fn write(bits: u64) {
        // SAFETY: the thread goes on to run only what its caller would have run in the same mode.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(bits as u32), options(nostack, readonly)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// Flush to zero, and the direction of rounding.
    pub(super) const MODE: u64 = 0x1c0_0000;

    #[inline]
    pub(super) fn read() -> u64 {
        let bits;
        // SAFETY: this only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)) };
        bits
    }

    pub(super) fn write(bits: u64) {
        // SAFETY: the thread goes on to run only what its caller would have run in the same mode.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nomem, nostack)) };
    }
}

/// Other processors are taken to be in the usual mode.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub(super) const MODE: u64 = 0;

    pub(super) fn read() -> u64 {
        0
    }

    pub(super) fn write(_: u64) {}
}
