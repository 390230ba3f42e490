//! The figures of a launch, on kernels small enough to count by reasoning.

use offload_sim::{Code, Counters, Shape};
use serde_json::json;

use crate::gpu::{Gpu, line};

/// Launches a kernel whose one parameter is 64 KiB of zeros, as PTX and as machine code.
fn count(source: &str, shape: Shape) -> [Counters; 2] {
    [Code::Ptx, Code::Cubin].map(Gpu::running).map(|mut gpu| {
        let (kernel, data) = (gpu.compile(source), gpu.upload(&vec![0u8; 64 << 10]));
        gpu.launch(kernel, shape, &[data])
    })
}

#[test]
fn report_has_a_line_for_each_launch() {
    let ptx = ".version 9.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 data) {
        .reg .b32 %r; .reg .f32 %f; .reg .b64 %a; .reg .pred %p; .shared .align 4 .b8 cell[4];
        mov.u32 %r, %tid.x; setp.ge.u32 %p, %r, 4; @%p bra done;
        ld.param.u64 %a, [data]; mad.wide.u32 %a, %r, 64, %a;
        ld.global.f32 %f, [%a]; add.rn.f32 %f, %f, %f; st.global.f32 [%a], %f;
        done: ret;
    }";
    let mut gpu = Gpu::new();
    let (kernel, data) = (gpu.load(ptx).unwrap(), gpu.upload(&[0f32; 64]));
    gpu.launch(kernel, line(1, 40), &[data]);
    gpu.launch(kernel, line(1, 40), &[data]);
    let expected = json!({
        "kernel": "k", "grid": [1, 1, 1], "block": [40, 1, 1], "code": "ptx", "in_graph": false, "registers": 0,
        "instructions": 9 + 4, "float_instructions": 1, "thread_instructions": 4 * 9 + 36 * 4, "longest_thread": 9,
        "global_requests": 2, "global_load_requests": 1, "global_store_requests": 1,
        "global_sectors": 8, "global_ideal_sectors": 2,
        "shared_requests": 0, "shared_load_requests": 0, "shared_store_requests": 0,
        "shared_conflicts": 0, "shared_bytes": 4,
    });
    assert_eq!(gpu.report(), [expected.clone(), expected]);
}

#[test]
fn sectors_follow_the_pattern_of_addresses() {
    for (element, index, sectors, ideal) in [
        ("float", "t", 4, 4),
        ("float", "t + 1", 5, 4),
        ("float", "31 - t", 4, 4),
        ("float", "t % 2 * 64 + t / 2", 4, 4),
        ("float", "t * 8", 32, 4),
        ("float", "t / 32", 1, 4),
        ("double", "t", 8, 8),
        ("char", "t", 1, 1),
    ] {
        let source = format!("KERNEL({element}* data) {{ int t = threadIdx.x; if (data[{index}]) data[999] = 1; }}");
        for counters in count(&source, line(1, 32)) {
            assert_eq!((counters.global_sectors, counters.global_ideal_sectors), (sectors, ideal), "{element} {index}");
        }
    }
}

#[test]
fn bank_conflicts_are_the_extra_passes() {
    for (element, index, conflicts) in [
        ("float", "t", 0),
        ("float", "t * 2", 1),
        ("float", "t * 32", 31),
        ("float", "t * 33", 0),
        ("float", "t / 16 * 32", 1),
        ("char", "t", 0),
        ("double", "t", 0),
        ("double", "t * 2", 2),
        ("double", "t * 16", 30),
    ] {
        let source = format!(
            "KERNEL({element}* data) {{
                __shared__ {element} tile[1056];
                int t = threadIdx.x;
                for (int row = 0; row < 33; row++) tile[row * 32 + t] = t;
                __syncthreads();
                data[t] = tile[{index}];
            }}"
        );
        for counters in count(&source, line(1, 32)) {
            assert_eq!((counters.shared_store_requests, counters.shared_load_requests), (33, 1));
            assert_eq!((counters.shared_requests, counters.shared_conflicts), (34, conflicts), "{element} {index}");
        }
    }
}

#[test]
fn lanes_reconverge_after_a_rare_branch_and_in_every_iteration() {
    // The rare branch lies after the `ret`, and goes back to the loop's head by an edge of its own.
    let ptx = ".version 9.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 data) {
        .reg .b32 %t, %i; .reg .b64 %a; .reg .pred %p;
        mov.u32 %t, %tid.x; mov.u32 %i, 0; ld.param.u64 %a, [data];
        head: red.global.add.u32 [%a], 1;
        add.u32 %i, %i, 1; setp.eq.u32 %p, %i, %t; @%p bra rare;
        setp.lt.u32 %p, %i, 40; @%p bra head;
        red.global.add.u32 [%a], 1;
        ret;
        rare: bra head;
    }";
    let mut gpu = Gpu::new();
    let (kernel, data) = (gpu.load(ptx).unwrap(), gpu.upload(&[0u32]));
    assert_eq!(gpu.launch(kernel, line(1, 32), &[data]).global_requests, 41);
    assert_eq!(gpu.download::<u32>(data, 1), [41 * 32]);
}
