//! The two algorithms behind rand's seeded generators, as device functions.

/// What the distributions need of a generator.
pub(super) trait Source {
    fn word(&mut self) -> u32;
    fn double_word(&mut self) -> u64;
}

/// Blackman and Vigna's xoshiro256++, which is `SmallRng`.
#[derive(Clone, Copy, offload_macros::Element)]
#[repr(C)]
pub(super) struct Xoshiro(u64, u64, u64, u64);

#[offload_macros::device]
impl Xoshiro {
    /// The state is four outputs of SplitMix64.
    pub(super) fn seeded(seed: u64) -> Self {
        let output = |number: u64| {
            let state = seed.wrapping_add(number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let once = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let twice = (once ^ (once >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            twice ^ (twice >> 31)
        };
        Self(output(1), output(2), output(3), output(4))
    }
}

#[offload_macros::device]
impl Source for Xoshiro {
    fn word(&mut self) -> u32 {
        (Source::double_word(self) >> 32) as u32
    }

    fn double_word(&mut self) -> u64 {
        let Self(a, b, c, d) = *self;
        *self = Self(a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), (b ^ d).rotate_left(45));
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }
}

const BLOCK_WORDS: usize = 16;

/// Bernstein's ChaCha with twelve rounds, which is `StdRng`.
#[derive(Clone, Copy, offload_macros::Element)]
pub(super) struct ChaCha {
    key: [u32; 8],
    next_block: u64,
    block: [u32; BLOCK_WORDS],
    used: usize,
}

#[offload_macros::device]
fn quarter_round(words: &mut [u32; BLOCK_WORDS], [a, b, c, d]: [usize; 4]) {
    for (sum, term, mixed, turn) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
        words[sum] = words[sum].wrapping_add(words[term]);
        words[mixed] = (words[mixed] ^ words[sum]).rotate_left(turn);
    }
}

#[offload_macros::device]
impl ChaCha {
    /// The key is eight outputs of PCG32.
    pub(super) fn seeded(mut seed: u64) -> Self {
        let key = std::array::from_fn(|_| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(11_634_580_027_462_260_723);
            ((((seed >> 18) ^ seed) >> 27) as u32).rotate_right((seed >> 59) as u32)
        });
        Self { key, next_block: 0, block: [0; BLOCK_WORDS], used: BLOCK_WORDS }
    }

    fn refill(&mut self) {
        let ([a, b, c, d, e, f, g, h], low, high) = (self.key, self.next_block as u32, (self.next_block >> 32) as u32);
        let input = [0x6170_7865, 0x3320_646e, 0x7962_2d32, 0x6b20_6574, a, b, c, d, e, f, g, h, low, high, 0, 0];
        let mut words = input;
        // Columns and diagonals take turns.
        for _ in 0..6 {
            for slant in [0, 1] {
                for lane in [0, 1, 2, 3] {
                    quarter_round(&mut words, [0, 1, 2, 3].map(|row: usize| 4 * row + (lane + row * slant) % 4));
                }
            }
        }
        self.block = std::array::from_fn(|at| words[at].wrapping_add(input[at]));
        (self.next_block, self.used) = (self.next_block.wrapping_add(1), 0);
    }
}

#[offload_macros::device]
impl Source for ChaCha {
    fn word(&mut self) -> u32 {
        if self.used >= BLOCK_WORDS {
            self.refill();
        }
        let word = self.block[self.used % BLOCK_WORDS];
        self.used = self.used.wrapping_add(1);
        word
    }

    fn double_word(&mut self) -> u64 {
        // A loop, so that a kernel has one copy of the rounds and not two.
        (0..2).fold(0, |lower, _| (lower >> 32) | (u64::from(Source::word(self)) << 32))
    }
}
