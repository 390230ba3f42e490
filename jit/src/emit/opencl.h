#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
typedef float f32;
// The standard leaves this open, and Rust's arrays of them have one byte for each.
typedef char bool_has_one_byte[sizeof(bool) == 1 ? 1 : -1];

#define HELPER static inline __attribute__((always_inline))
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define ALONG_EACH_AXIS(query) ((uint3)((u32)query(0), (u32)query(1), (u32)query(2)))

// LLVM 15, which drivers are built on, takes `x < 0 ? -0.0 : x` for a maximum if it sees the constant, and chooses the wrong zero.
HELPER u64 hidden_bits(u64 x) {
    volatile u64 hidden = x;
    return hidden;
}

// The built-in functions are overloaded, so these fix the types of their operands.
HELPER i32 count_ones(u64 x) { return popcount(x); }
HELPER i32 leading_zeros(u64 x) { return clz(x); }
HELPER u64 high_product_u64(u64 x, u64 y) { return mul_hi(x, y); }
HELPER i64 high_product_i64(i64 x, i64 y) { return mul_hi(x, y); }
HELPER u64 reverse_bits(u64 x) {
    u64 reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
