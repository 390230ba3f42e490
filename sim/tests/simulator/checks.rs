//! Deliberately wrong kernels, each of which must be caught, and their correct neighbours, which must not.

use offload_sim::{Code, Error, Shape, Status};

use crate::gpu::{Gpu, line};

/// Launches `body` with `t`, 64 zeros in `data`, and 64 unwritten integers in `fresh`.
fn run(gpu: &mut Gpu, body: &str, shape: Shape) -> Result<(), Error> {
    let kernel = gpu.compile(&format!("KERNEL(int* data, int* fresh) {{ int t = threadIdx.x; {body} }}"));
    let arrays = [gpu.upload(&[0i32; 64]), gpu.allocate::<i32>(64)];
    gpu.try_launch(kernel, shape, &arrays).map(drop)
}

#[track_caller]
fn caught_in(code: Code, body: &str, shape: Shape, status: Status, words: &str) {
    let mut gpu = Gpu::running(code);
    assert_eq!(run(&mut gpu, body, shape).expect_err(body).status(), status, "{code:?}: {body}");
    gpu.assert_one_mistake(words);
}

#[track_caller]
fn caught(body: &str, shape: Shape, status: Status, words: &str) {
    caught_in(Code::Ptx, body, shape, status, words);
    caught_in(Code::Cubin, body, shape, status, words);
}

#[track_caller]
fn passes(body: &str, shape: Shape) {
    for mut gpu in [Code::Ptx, Code::Cubin].map(Gpu::running) {
        assert_eq!(run(&mut gpu, body, shape), Ok(()), "{:?}: {body}", gpu.code);
        assert!(gpu.report().iter().all(|line| line.get("error").is_none()));
    }
}

#[track_caller]
fn races(body: &str, shape: Shape, words: &str) {
    caught(body, shape, Status::LaunchFailed, words);
}

#[test]
fn out_of_bounds() {
    for (body, words) in [
        ("data[t + 1] = 1;", "out of bounds global write"),
        ("fresh[t] = data[t - 1];", "out of bounds global read"),
        ("atomicAdd(data + t + 1, 1);", "out of bounds global atomic"),
        ("*(int*)size_t(data[t]) = 1;", "out of bounds global write at 0x0"),
        ("extern __shared__ int dynamic[]; dynamic[t] = 1;", "out of bounds shared write"),
        ("int own[8] = {}; own[t] = 1; data[t] = own[data[t]];", "out of bounds local write"),
    ] {
        caught(body, line(1, 64), Status::IllegalAddress, words);
    }
    passes("data[t] = 1;", line(1, 64));
    // Machine code has one stretch of shared memory, and knows no variables in it.
    let into_neighbour = "__shared__ int a[63], b[64]; b[t] = 1; a[t] = 2; __syncthreads(); data[t] = a[t / 2] + b[t];";
    caught_in(Code::Ptx, into_neighbour, line(1, 64), Status::IllegalAddress, "bounds shared");
}

#[test]
fn fault_names_the_thread() {
    let shape = Shape { grid: [1, 2, 1], block: [8, 5, 1], shared_bytes: 0 };
    let body = "data[blockIdx.y * 40 + threadIdx.y * 8 + t] = 1;";
    for (code, place) in [(Code::Ptx, "PTX line"), (Code::Cubin, "offset 0x")] {
        caught_in(
            code,
            body,
            shape,
            Status::IllegalAddress,
            &format!("kernel k, block [0, 1, 0], thread [0, 3, 0], {place}"),
        );
    }
}

#[test]
fn use_after_free() {
    let mut gpu = Gpu::new();
    let (kernel, freed) = (gpu.compile("KERNEL(int* data) { *data = 1; }"), gpu.allocate::<i32>(1));
    gpu.driver.free(freed).unwrap();
    gpu.allocate::<i32>(1);
    assert_eq!(gpu.try_launch(kernel, line(1, 1), &[freed]).unwrap_err().status(), Status::IllegalAddress);
    gpu.assert_one_mistake("out of bounds");
}

#[test]
fn misaligned() {
    for (body, words) in [
        ("*(int*)((char*)data + 2) = 1;", "misaligned global write"),
        ("*(int4*)fresh = *(int4*)(data + 2);", "misaligned global read"),
        ("extern __shared__ char bytes[]; *(double*)(bytes + 4 + data[0]) = 1;", "misaligned shared write"),
    ] {
        caught(body, Shape { shared_bytes: 64, ..line(1, 1) }, Status::MisalignedAddress, words);
    }
}

#[test]
fn only_faults_that_hardware_notices_are_sticky() {
    for (body, later) in [
        ("data[64] = 1;", Err(Error::Poisoned(Status::IllegalAddress))),
        ("__trap();", Err(Error::Poisoned(Status::LaunchFailed))),
        ("data[0] = fresh[0];", Ok(())),
    ] {
        let mut gpu = Gpu::running(Code::Cubin);
        assert!(run(&mut gpu, body, line(1, 1)).is_err());
        assert_eq!(gpu.driver.call("cuMemAlloc_v2", |driver| driver.allocate(4)).map(drop), later);
        gpu.assert_one_mistake("kernel k");
    }
}

#[test]
fn uninitialised_reads() {
    for (body, words) in [
        ("data[0] = fresh[0];", "uninitialised global"),
        ("*(short*)fresh = 1; __syncthreads(); data[0] = fresh[0];", "uninitialised global"),
        ("atomicAdd(fresh, 1);", "uninitialised global"),
        // The second block must not see what the first left behind.
        ("__shared__ int s[2]; s[blockIdx.x] = 1; data[blockIdx.x] = s[t];", "block [1, 0, 0]"),
    ] {
        caught(body, line(2, 1), Status::LaunchFailed, words);
    }
}

#[test]
fn unwritten_local_memory_is_a_mistake_in_ptx_and_poison_in_machine_code() {
    // The second block reads the element that the first one wrote.
    let body = "int own[8]; own[blockIdx.x] = 1; data[blockIdx.x] = own[data[2]];";
    caught_in(Code::Ptx, body, line(2, 1), Status::LaunchFailed, "uninitialised local");

    let mut gpu = Gpu::running(Code::Cubin);
    let (kernel, data) = (gpu.compile(&format!("KERNEL(int* data) {{ {body} }}")), gpu.upload(&[0u32; 3]));
    gpu.launch(kernel, line(2, 1), &[data]);
    assert_eq!(gpu.download::<u32>(data, 2), [1, 0xa5a5_a5a5]);
}

#[test]
fn a_vector_of_shared_memory_needs_one_written_byte() {
    let body = "__shared__ int4 s[2]; ((int*)s)[data[0]] = 7; __syncthreads(); *(int4*)data = s[data[1]];";
    for code in [Code::Ptx, Code::Cubin] {
        let mut gpu = Gpu::running(code);
        let (kernel, data) = (gpu.compile(&format!("KERNEL(int* data) {{ {body} }}")), gpu.upload(&[1u32, 0, 0, 0]));
        gpu.launch(kernel, line(1, 1), &[data]);
        assert_eq!(gpu.download::<u32>(data, 4), [0xa5a5_a5a5, 7, 0xa5a5_a5a5, 0xa5a5_a5a5]);
    }
    caught(&body.replace("data[1]", "1 + data[1]"), line(1, 1), Status::LaunchFailed, "uninitialised shared");
}

#[test]
fn asynchronous_copy_read_before_the_wait() {
    let body = r#"__shared__ int s[1];
        s[t] = 0;
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group; cp.async.wait_group 1;"
            :: "r"(unsigned(__cvta_generic_to_shared(s))), "l"(data) : "memory");
        fresh[0] = s[t];"#;
    caught(body, line(1, 1), Status::LaunchFailed, "uninitialised shared");
}

#[test]
fn races_in_global_memory() {
    races("data[0] = t;", line(1, 2), "the write by thread 0");
    races("data[t % 32] = t;", line(1, 33), "the write by thread 0");
    races("data[t] = data[t + 1];", line(1, 2), "the read by thread 0");
    races("if (t < 32) data[t] = 1; else fresh[t] = data[t - 29];", line(1, 33), "the write by thread 3");
    races("fresh[t] = data[0]; if (t == 63) data[0] = 1;", line(1, 64), "the read by another warp");
    races("atomicAdd(data, 1); fresh[t] = data[0];", line(1, 2), "the atomic by thread");
    passes("data[t] += data[63]; data[t] *= 2;", line(1, 63));
    passes("data[t] = 1; __syncthreads(); fresh[t] = data[63 - t];", line(1, 64));
    passes("atomicOr(data, 1); fresh[t] = *(volatile int*)data;", line(1, 64));
}

#[test]
fn races_between_blocks() {
    races("data[t] = 1;", line(2, 4), "the write by another block");
    races(
        "fresh[blockIdx.x] = data[0]; __syncthreads(); if (blockIdx.x) data[0] = 1;",
        line(2, 1),
        "the read by another block",
    );
    races(
        "data[blockIdx.x + 1] = 1; __syncthreads(); fresh[blockIdx.x] = data[blockIdx.x];",
        line(2, 1),
        "another block",
    );
    passes("__shared__ int s[4]; s[t] = t; __syncthreads(); data[blockIdx.x * 4 + t] = s[3 - t];", line(3, 4));
}

#[test]
fn launches_do_not_race_with_each_other() {
    let mut gpu = Gpu::new();
    let kernel = gpu.compile("KERNEL(int* data, int shift) { data[(blockIdx.x + shift) % 4] += 1; }");
    let data = gpu.upload(&[0i32; 4]);
    (0..3).for_each(|shift| _ = gpu.launch(kernel, line(4, 1), &[data, shift]));
    assert_eq!(gpu.download::<i32>(data, 4), [3; 4]);
}

#[test]
fn races_in_shared_memory() {
    let exchange = |first: &str, second: &str, partner: &str| {
        format!(
            "__shared__ int s[64]; s[t] = t; {first} data[t] = s[{partner}]; {second} s[t] = data[t];
            __syncthreads(); fresh[t] = s[63 - t];"
        )
    };
    let (block, warp) = ("__syncthreads();", "__syncwarp();");
    passes(&exchange(block, block, "63 - t"), line(1, 64));
    passes(&exchange(warp, warp, "t ^ 1"), line(1, 64));
    races(&exchange("", block, "t ^ 1"), line(1, 64), "data race: shared read");
    races(&exchange(block, "", "t ^ 1"), line(1, 64), "data race: shared write");
    races(&exchange(block, warp, "63 - t"), line(1, 64), "data race: shared read");

    let half_warp = "__syncwarp(t & 16 ? 0xffff0000 : 0xffff);";
    passes(&exchange(half_warp, half_warp, "t ^ 8"), line(1, 64));
    races(&exchange(half_warp, block, "t ^ 16"), line(1, 64), "data race: shared read");
}

#[test]
fn races_are_exact_to_the_byte() {
    passes("((char*)data)[blockIdx.x * 3 + t] = 1;", line(5, 3));
    passes("if (t == 0) data[0] = 1; else ((char*)data)[4] = 1;", line(1, 2));
    races("if (blockIdx.x == 0) data[0] = 1; else ((char*)data)[3] = 1;", line(2, 1), "data race");
    races("if (blockIdx.x == 0) ((char*)data)[15] = 1; else *(int4*)fresh = *(int4*)data;", line(2, 1), "data race");
}

#[test]
fn divergent_barriers() {
    for body in [
        "if (t == 5) return; __syncthreads(); data[t] = 1;",
        "if (t < 32) __syncthreads(); data[t] = 1;",
        "for (int i = 0; i <= t % 2; i++) { data[t]++; __syncthreads(); }",
        "if (t % 2) { __syncthreads(); data[t] = 1; } else { fresh[t] = 2; __syncthreads_or(t); }",
    ] {
        caught(body, line(1, 64), Status::LaunchFailed, "divergent barrier");
    }
    passes("if (blockIdx.x == 0) return; __syncthreads(); data[t] = 1;", line(2, 50));
}

#[test]
fn wrong_masks_and_partial_barriers() {
    // Where the assembler knows the warp to be whole, it drops the mask.
    caught_in(Code::Ptx, "data[t] = __shfl_sync(0xffff, t, 0);", line(1, 32), Status::LaunchFailed, "divergent warp");
    let absent = "if (t < 16) data[t] = __shfl_sync(~0u, t, 0); __syncthreads();";
    caught_in(Code::Ptx, absent, line(1, 32), Status::LaunchFailed, "divergent warp");
    caught(r#"asm volatile("bar.sync 1, 32;");"#, line(1, 64), Status::LaunchFailed, "a part of a block");
}

#[test]
fn launches_past_the_limits() {
    let one = line(1, 1);
    for (shape, words) in [
        (line(0, 1), "grid [0, 1, 1]"),
        (line(1 << 31, 1), "grid"),
        (Shape { grid: [1, 65_536, 1], ..one }, "grid"),
        (line(1, 1025), "block [1025, 1, 1]"),
        (Shape { block: [32, 33, 1], ..one }, "block"),
        (Shape { block: [1, 1, 65], ..one }, "block"),
        (Shape { shared_bytes: 49_153, ..one }, "dynamic shared memory"),
    ] {
        caught("", shape, Status::InvalidValue, words);
    }
    passes("", Shape { grid: [1, 65_535, 1], block: [1, 1, 64], shared_bytes: 49_152 });
}

#[test]
fn launches_past_the_kernels_own_limits() {
    for (source, words) in [
        ("extern \"C\" __global__ void __launch_bounds__(64) k() {}", "launch bounds"),
        ("struct Big { char bytes[4097]; }; KERNEL(Big) {}", "4097 bytes of parameters"),
    ] {
        for mut gpu in Gpu::each_way() {
            let kernel = gpu.compile(source);
            assert_eq!(gpu.try_launch(kernel, line(1, 65), &[]).unwrap_err().status(), Status::InvalidValue);
            gpu.assert_one_mistake(words);
        }
    }
}

#[test]
fn modules_that_cannot_run() {
    for (body, words) in [
        ("frobnicate.b32 %r, %r;", "PTX line 5: unknown instruction frobnicate.b32"),
        ("add.sideways.s32 %r, %r, 1;", "unknown instruction add.sideways.s32"),
        ("add.s32 %r, %r;", "unknown instruction add.s32"),
        ("add.s32 %r, %r, %undeclared;", "%undeclared is not defined"),
        ("add.s32 %r %r", "expected"),
        (".shared .b8 big[49153];", "too much static shared memory"),
        ("call again;", "again is recursive"),
    ] {
        let mut gpu = Gpu::new();
        let header = ".version 9.0\n.target sm_90\n.func again() { call again; }\n.entry k() { .reg .b32 %r;";
        assert_eq!(gpu.load(format!("{header}\n{body} }}")).unwrap_err().status(), Status::InvalidPtx);
        gpu.assert_one_mistake(words);
    }
    assert_eq!(Gpu::new().load(".version 9.1\n.target sm_90").unwrap_err().status(), Status::UnsupportedPtxVersion);
    assert_eq!(Gpu::new().load(".version 9.0\n.target sm_100").unwrap_err().status(), Status::InvalidPtx);
}
