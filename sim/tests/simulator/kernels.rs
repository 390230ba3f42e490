//! Whole kernels: control flow, memory spaces, calls and cooperation between threads.

use offload_sim::Shape;

use crate::gpu::{Gpu, line, output_of};

fn each_thread<T>(count: u32, value: impl FnMut(u32) -> T) -> Vec<T> {
    (0..count).map(value).collect()
}

#[test]
fn tiled_matrix_product_with_partial_tiles() {
    let n = 37;
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| (0..n * n).map(|_| random.f32()).collect::<Vec<_>>());
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(include_str!("gemm.cu"));
        let arguments = [gpu.allocate::<f32>(n * n), gpu.upload(&a), gpu.upload(&b), n as u64];
        gpu.launch(kernel, Shape { grid: [3, 3, 1], block: [16, 16, 1], shared_bytes: 0 }, &arguments);
        let expected: Vec<f32> =
            (0..n * n).map(|at| (0..n).map(|k| a[at / n * n + k] * b[k * n + at % n]).sum()).collect();
        assert_eq!(gpu.download::<f32>(arguments[0], n * n), expected);
    }
}

#[test]
fn indices_in_three_dimensions() {
    let source = "KERNEL(unsigned* out) {
        unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, lane, below;
        asm(\"mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;\" : \"=r\"(lane), \"=r\"(below));
        out[block * 105 + thread] = block * 10000 + lane * 100 + __popc(below);
    }";
    let shape = Shape { grid: [2, 3, 2], block: [5, 7, 3], shared_bytes: 0 };
    assert_eq!(output_of::<u32>(source, shape, 1260), each_thread(1260, |at| at / 105 * 10000 + at % 105 % 32 * 101));
}

#[test]
fn loops_of_different_lengths_with_break_and_continue() {
    let source = "KERNEL(unsigned* out) {
        unsigned steps = 0;
        for (unsigned long long x = threadIdx.x + 1; x != 1; steps++) {
            if (x % 2 == 0) { x /= 2; continue; }
            if (steps > 100) break;
            for (int i = 0; i < x % 3; i++) out[threadIdx.x] += 1000;
            x = 3 * x + 1;
        }
        out[threadIdx.x] += steps;
    }";
    let expected = each_thread(70, |thread| {
        let (mut x, mut steps, mut extra) = (thread + 1, 0, 0);
        while x != 1 && (x % 2 == 0 || steps <= 100) {
            (x, extra) = if x % 2 == 0 { (x / 2, extra) } else { (3 * x + 1, extra + x % 3 * 1000) };
            steps += 1;
        }
        steps + extra
    });
    assert_eq!(output_of::<u32>(source, line(1, 70), 70), expected);
}

#[test]
fn branch_table() {
    let ptx = ".version 9.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out) {
        .reg .b32 %r<3>; .reg .b64 %rd<2>;
        ld.param.u64 %rd0, [out]; mov.u32 %r0, %tid.x; rem.u32 %r1, %r0, 3; mad.wide.u32 %rd1, %r0, 4, %rd0;
        table: .branchtargets a, b, c;
        brx.idx %r1, table;
        c: mov.u32 %r2, 30; bra done;
        a: mov.u32 %r2, 10; bra done;
        b: mov.u32 %r2, 20;
        done: st.global.u32 [%rd1], %r2; ret;
    }";
    let mut gpu = Gpu::new();
    let (kernel, out) = (gpu.load(ptx).unwrap(), gpu.allocate::<u32>(32));
    assert_eq!(gpu.launch(kernel, line(1, 32), &[out]).global_requests, 1);
    assert_eq!(gpu.download::<u32>(out, 32), each_thread(32, |thread| thread % 3 * 10 + 10));
}

#[test]
fn dense_switch() {
    let cases: String =
        (0..24).map(|case| format!("case {case}: atomicAdd(out + {case}, {case} * {case}); break;")).collect();
    let source = format!("KERNEL(unsigned* out) {{ switch (threadIdx.x) {{ {cases} }} }}");
    assert_eq!(output_of::<u32>(&source, line(1, 32), 24), each_thread(24, |x| x * x));
}

#[test]
fn local_arrays_and_module_tables() {
    let source = "__constant__ short primes[] = {2, 3, 5, -7};
    __device__ double halves[3] = {0.5, 1.5};
    __device__ double* second = &halves[1];
    KERNEL(int* out) {
        int t = threadIdx.x, squares[20];
        for (int i = 0; i < 20; i++) squares[(i + t) % 20] = i * i;
        out[t] = squares[t * 7 % 20] + primes[t % 4] + int(2 * (halves[t % 3] + *second));
    }";
    let expected =
        each_thread(40, |t| (t * 6 % 20).pow(2) as i32 + [2, 3, 5, -7][t as usize % 4] + [1, 3, 0][t as usize % 3] + 3);
    assert_eq!(output_of::<i32>(source, line(1, 40), 40), expected);
}

#[test]
fn calls_with_structs_and_generic_pointers() {
    let source = "struct Pair { char tag; double value; int more[3]; };
    __device__ __noinline__ void bump(int* at, int by) { if (by % 5 == 0) return; *at += by; }
    __device__ __noinline__ Pair twice(Pair p, int i) { p.value *= 2; bump(&p.more[i], p.tag); return p; }
    KERNEL(int* out) {
        __shared__ int shared[32];
        int t = threadIdx.x, local = 0;
        shared[t] = 0;
        bump(t % 3 == 0 ? &out[t] : t % 3 == 1 ? &shared[t] : &local, t);
        Pair p = twice(Pair{char(t), t + 0.5, {0, 0, 0}}, t % 3);
        out[t] += 2 * shared[t] + 3 * local + 100 * int(p.value) + 10000 * p.more[1];
    }";
    let expected = each_thread(32, |t| {
        let bumped = if t % 5 == 0 { 0 } else { t };
        bumped * (t % 3 + 1) + 100 * (2 * t + 1) + if t % 3 == 1 { 10000 * bumped } else { 0 }
    });
    assert_eq!(output_of::<u32>(source, line(1, 32), 32), expected);
}

#[test]
fn struct_parameter_indexed_at_run_time() {
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(
            "struct Bytes { signed char at[8]; };
        KERNEL(char scale, int* out, Bytes bytes) { out[threadIdx.x] = scale * bytes.at[threadIdx.x]; }",
        );
        let out = gpu.allocate::<i32>(8);
        gpu.launch(kernel, line(1, 8), &[3, out, u64::from_le_bytes([1, 2, 3, 4, 5, 6, 7, 0xff])]);
        assert_eq!(gpu.download::<i32>(out, 8), [3, 6, 9, 12, 15, 18, 21, -3]);
    }
}

#[test]
fn vector_loads_and_stores() {
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(
            "KERNEL(float4* floats, char4* bytes, double2* doubles) {
            float4 f = floats[0]; char4 c = bytes[0]; double2 d = doubles[0];
            floats[0] = make_float4(f.w, f.z, f.y + c.x, f.x + c.w);
            bytes[0] = make_char4(c.w, c.z, c.y, c.x);
            doubles[0] = make_double2(d.y, d.x);
        }",
        );
        let arrays = [gpu.upload(&[1f32, 2., 3., 4.]), gpu.upload(&[-1i8, 2, -3, 4]), gpu.upload(&[0.25f64, 8.])];
        assert_eq!(gpu.launch(kernel, line(1, 1), &arrays).global_requests, 6);
        assert_eq!(gpu.download::<f32>(arrays[0], 4), [4., 3., 1., 5.]);
        assert_eq!(gpu.download::<i8>(arrays[1], 4), [4, -3, 2, -1]);
        assert_eq!(gpu.download::<f64>(arrays[2], 2), [8., 0.25]);
    }
}

#[test]
fn dynamic_shared_memory_past_the_default() {
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(
            "extern __shared__ int big[];
        KERNEL(int* out) {
            __shared__ int small[64];
            small[threadIdx.x] = 1;
            big[threadIdx.x * 400] = threadIdx.x;
            __syncthreads();
            out[threadIdx.x] = big[(63 - threadIdx.x) * 400] + small[63 - threadIdx.x];
        }",
        );
        let (out, shape) = (gpu.allocate::<u32>(64), Shape { shared_bytes: 102_400, ..line(1, 64) });
        assert!(gpu.try_launch(kernel, shape, &[out]).is_err());
        gpu.driver.set_function_attribute(kernel, 8, 102_400).unwrap();
        assert_eq!(gpu.driver.function_attribute(kernel, 1), Ok(256));
        assert_eq!(gpu.launch(kernel, shape, &[out]).shared_bytes, 102_656);
        assert_eq!(gpu.download::<u32>(out, 64), each_thread(64, |thread| 64 - thread));
    }
}

#[test]
fn shuffles() {
    let source = "KERNEL(long long* out) {
        long long t = threadIdx.x, value = t << 33 | t;
        out[t] = __shfl_up_sync(~0u, value, 3, 8);
        out[32 + t] = __shfl_down_sync(~0u, value, 5, 16);
        out[64 + t] = __shfl_xor_sync(~0u, value, 9);
        out[96 + t] = __shfl_sync(~0u, value, t * 3, 8);
    }";
    let expected = each_thread(128, |at| {
        let t = u64::from(at % 32);
        let up = if t % 8 >= 3 { t - 3 } else { t };
        let down = if t % 16 + 5 < 16 { t + 5 } else { t };
        let source = [up, down, t ^ 9, t / 8 * 8 + t * 3 % 8][at as usize / 32];
        source << 33 | source
    });
    assert_eq!(output_of::<u64>(source, line(1, 32), 128), expected);
}

#[test]
fn votes_and_reductions_after_some_lanes_exit() {
    let source = "KERNEL(int* out) {
        int t = threadIdx.x;
        if (t >= 20) return;
        int results[] = {
            int(__ballot_sync(~0u, t % 2)), __all_sync(~0u, t < 20), __any_sync(~0u, t > 19), __uni_sync(~0u, t < 5),
            __reduce_add_sync(~0u, t), __reduce_min_sync(~0u, 3 - t), int(__reduce_or_sync(~0u, unsigned(t))),
            int(__match_any_sync(~0u, t / 4)), int(__activemask()), __reduce_max_sync(t < 8 ? 0xff : 0xfff00, t),
        };
        if (t == 5) for (int i = 0; i < 10; i++) out[i] = results[i];
    }";
    assert_eq!(output_of::<i32>(source, line(1, 32), 10), [0xaaaaa, 1, 0, 0, 190, -16, 31, 0xf0, 0xfffff, 7]);
}

#[test]
fn barriers_that_count() {
    let source = "KERNEL(int* out) {
        int t = threadIdx.x, count = __syncthreads_count(t % 3 == 0);
        int all = __syncthreads_and(t < 70), most = __syncthreads_and(t < 69), any = __syncthreads_or(t == 69);
        out[t] = count * 1000 + !!all * 100 + !!most * 10 + !!any;
    }";
    assert_eq!(output_of::<i32>(source, line(1, 70), 70), [24_101; 70]);
}

#[test]
fn atomics_in_global_and_shared_memory() {
    let source = "KERNEL(unsigned* out) {
        __shared__ unsigned count;
        unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
        if (threadIdx.x == 0) count = 0;
        __syncthreads();
        atomicAdd(&count, 2);
        atomicAdd(out, t);
        atomicMin((int*)out + 1, 5 - int(t));
        atomicMax(out + 2, 5 - t);
        atomicXor(out + 3, t * t);
        atomicInc(out + 4, 6);
        atomicDec(out + 5, 6);
        atomicAdd((float*)out + 6, 0.5f);
        for (unsigned seen = *(volatile unsigned*)(out + 7), old; (old = atomicCAS(out + 7, seen, seen + 3)) != seen;)
            seen = old;
        atomicAdd((unsigned long long*)(out + 8), 1ull << 31);
        atomicAdd((double*)(out + 10), 1.0);
        atomicAdd(out + 13, atomicExch(out + 12, 1));
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) asm volatile(\"red.global.add.u32 [%0], %1;\" :: \"l\"(out + 14), \"r\"(count));
    }";
    let squares = (0..150).fold(0, |all, t| all ^ (t * t));
    let double = (150f64.to_bits() >> 32) as u32;
    let expected =
        [11175, -144i32 as u32, u32::MAX, squares, 3, 4, 75f32.to_bits(), 450, 0, 75, 0, double, 1, 149, 300];
    assert_eq!(output_of::<u32>(source, line(3, 50), 15), expected);
}

#[test]
fn asynchronous_copies_land_group_by_group() {
    for mut gpu in Gpu::each_way() {
        let kernel = gpu.compile(
            r#"KERNEL(int* out, const int* in) {
            __shared__ __align__(16) int stage[2][8];
            unsigned t = threadIdx.x, to = __cvta_generic_to_shared(&stage[0][4 * t]);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;"
                :: "r"(to), "l"(in + 4 * t) : "memory");
            asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
                :: "r"(to + 32), "l"(in + 8), "r"(4 * t) : "memory");
            asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
            __syncthreads();
            out[t] = stage[0][7 - 4 * t];
            asm volatile("cp.async.wait_all;" ::: "memory");
            out[2 + t] = stage[1][4 * t] + stage[1][4 * t + 1];
        }"#,
        );
        let arrays = [gpu.allocate::<i32>(4), gpu.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])];
        gpu.launch(kernel, line(1, 2), &arrays);
        assert_eq!(gpu.download::<i32>(arrays[0], 4), [8, 4, 0, 9]);
    }
}
