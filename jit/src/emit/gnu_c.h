#include <math.h>
#include <stdbool.h>

// gcc 12 may lose a dependence when it splits a long loop. The schedule has split all that should be. clang knows no
// such flags, and an older gcc would forget the others at this line.
#if __GNUC__ >= 12 && !defined(__clang__)
#pragma GCC optimize("no-tree-loop-distribution", "no-tree-loop-distribute-patterns")
#endif

typedef float f32;
typedef double f64;
#define HELPER static inline __attribute__((always_inline))
typedef struct { u32 x, y, z; } dim3;

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || __FINITE_MATH_ONLY__
#error "the C compiler has fast mathematics on, which changes results; take that flag out of OFFLOAD_CC and OFFLOAD_CFLAGS"
#endif

// gcc 11 and 12 fuse what looks like complex arithmetic even under -ffp-contract=off.
#if __GNUC__ >= 12
#define TERM(x) __builtin_assoc_barrier(x)
#elif __GNUC__ == 11 && defined(__ARM_FEATURE_COMPLEX)
#error "gcc 11 does not round as Rust does on this CPU; set OFFLOAD_CC to a later one, or to clang"
#else
#define TERM(x) (x)
#endif

// clang 14 takes `x < 0 ? -0.0 : x` for a maximum, and then chooses the wrong zero. It cannot know a global variable.
#ifdef __clang__
u64 hidden_zero;
HELPER u64 hidden_bits(u64 x) { return x | hidden_zero; }
#else
HELPER u64 hidden_bits(u64 x) { return x; }
#endif

HELPER f32 f32_from_bits(u32 x) { return (union { u32 from; f32 to; }){x}.to; }
HELPER u32 f32_to_bits(f32 x) { return (union { f32 from; u32 to; }){x}.to; }
HELPER f64 f64_from_bits(i64 x) { return (union { i64 from; f64 to; }){x}.to; }
HELPER i64 f64_to_bits(f64 x) { return (union { f64 from; i64 to; }){x}.to; }
HELPER i32 leading_zeros(u64 x) { return x ? __builtin_clzll(x) : 64; }
HELPER u64 high_product_u64(u64 x, u64 y) { return (unsigned __int128)x * y >> 64; }
HELPER i64 high_product_i64(i64 x, i64 y) { return (__int128)x * y >> 64; }
HELPER i32 min(i32 x, i32 y) { return y < x ? y : x; }
HELPER i32 max(i32 x, i32 y) { return y > x ? y : x; }
HELPER u64 reverse_bits(u64 x) {
    u64 reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
// Fractions are taken apart, since gcc 12 turns a cast there and back into `trunc`, which may give -0.
#define SATURATING(from, to, least, greatest, limit) \
    HELPER to from##_to_##to(from x) { return x > -1 && x < 1 ? 0 : x >= limit ? greatest : x > least ? (to)x : least; }
#define FROM_BOTH(...) SATURATING(f32, __VA_ARGS__) SATURATING(f64, __VA_ARGS__)
FROM_BOTH(i32, -0x7fffffff - 1, 0x7fffffff, 0x1p31f)
FROM_BOTH(u32, 0, ~0u, 0x1p32f)
FROM_BOTH(i64, -0x7fffffffffffffffll - 1, 0x7fffffffffffffffll, 0x1p63f)
FROM_BOTH(u64, 0, ~0ull, 0x1p64f)
HELPER void fetch_or(u32* word, u32 bits) { __atomic_fetch_or(word, bits, __ATOMIC_RELAXED); }
HELPER u64 compare_and_swap(u64* word, u64 seen, u64 next) {
    __atomic_compare_exchange_n(word, &seen, next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return seen;
}
