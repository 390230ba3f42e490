#include <math.h>
#include <stdbool.h>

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

// The few functions of CUDA's that the shared printer uses.
HELPER f32 __uint_as_float(u32 x) { return (union { u32 from; f32 to; }){x}.to; }
HELPER u32 __float_as_uint(f32 x) { return (union { f32 from; u32 to; }){x}.to; }
HELPER f64 __longlong_as_double(i64 x) { return (union { i64 from; f64 to; }){x}.to; }
HELPER i64 __double_as_longlong(f64 x) { return (union { f64 from; i64 to; }){x}.to; }
HELPER i32 __popcll(u64 x) { return __builtin_popcountll(x); }
HELPER i32 __clzll(u64 x) { return x ? __builtin_clzll(x) : 64; }
HELPER u64 __umul64hi(u64 x, u64 y) { return (unsigned __int128)x * y >> 64; }
HELPER i64 __mul64hi(i64 x, i64 y) { return (__int128)x * y >> 64; }
HELPER i32 min(i32 x, i32 y) { return y < x ? y : x; }
HELPER i32 max(i32 x, i32 y) { return y > x ? y : x; }
HELPER u64 __brevll(u64 x) {
    u64 reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
// Fractions are taken apart, since gcc 12 turns a cast there and back into `trunc`, which may give -0.
#define SATURATING(name, from, to, least, greatest, limit) \
    HELPER to name(from x) { return x > -1 && x < 1 ? 0 : x >= limit ? greatest : x > least ? (to)x : least; }
#define FROM_BOTH(kind, ...) SATURATING(__float2##kind##_rz, f32, __VA_ARGS__) SATURATING(__double2##kind##_rz, f64, __VA_ARGS__)
FROM_BOTH(int, i32, -0x7fffffff - 1, 0x7fffffff, 0x1p31f)
FROM_BOTH(uint, u32, 0, ~0u, 0x1p32f)
FROM_BOTH(ll, i64, -0x7fffffffffffffffll - 1, 0x7fffffffffffffffll, 0x1p63f)
FROM_BOTH(ull, u64, 0, ~0ull, 0x1p64f)
HELPER void atomicOr(u32* word, u32 bits) { __atomic_fetch_or(word, bits, __ATOMIC_RELAXED); }
// A block that has failed may just leave, as it has no barriers.
#define REQUIRE(holds) if (__builtin_expect(!(holds), 0)) return atomicOr(flag, 1u)
// Neighbours on a ring are mostly in range already.
HELPER u64 on_ring(u64 x, u64 length) { return x < length ? x : x - length < length ? x - length : x % length; }
HELPER u64 atomicCAS(u64* word, u64 seen, u64 next) {
    __atomic_compare_exchange_n(word, &seen, next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return seen;
}
