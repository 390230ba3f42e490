//! Regions at the edge of what is reasonable, shared with the benchmark of compile times.

/// Gives `compare!` a head and a body that is doubled once for each `x`.
macro_rules! doubled {
    ($changed:tt [$($head:tt)*] [] $($body:tt)*) => { support::compare!($changed { $($head)* { $($body)* } }).unwrap() };
    ($changed:tt $head:tt [x $($rest:tt)*] $($body:tt)*) => { doubled!($changed $head [$($rest)*] $($body)* $($body)*) };
}

pub const REGIONS: [(&str, fn()); 4] =
    [("long-body", long_body), ("many-nests", many_nests), ("mixed-loops", mixed_loops), ("deep-nest", deep_nest)];

fn numbers(count: usize) -> Vec<f32> {
    (0..count).map(|at| (at * 7 % 11) as f32 / 11.0).collect()
}

/// One loop of 256 statements.
fn long_body() {
    let (mut a, mut b, mut c, n) = (numbers(100), numbers(100), numbers(100), 99);
    doubled!([a, b, c] [for i in 1..n] [x x x x x x]
        a[i] = 0.5 * b[i] + 0.25 * c[i - 1];
        b[i] = 0.5 * a[i] - 0.25 * a[i + 1];
        c[i] = 0.5 * c[i] + 0.25 * b[i - 1];
        a[i] -= 0.5 * c[i + 1];
    );
}

/// A time loop around 256 nests.
fn many_nests() {
    let (mut a, mut b, n, steps) = (numbers(400), numbers(400), 20, 2);
    doubled!([a, b] [for _ in 0..steps] [x x x x x x x]
        for i in 1..n { for j in 1..n { a[i * n + j] = 0.5 * (b[(i - 1) * n + j] + b[i * n + j - 1]); } }
        for i in 1..n { for j in 1..n { b[i * n + j] = 0.5 * (a[i * n + j] + a[j * n + i]); } }
    );
}

/// A time loop around 64 loops: stencils, products, sums and maps.
fn mixed_loops() {
    let (mut a, mut b, mut u, mut v, n) = (numbers(400), numbers(400), numbers(20), numbers(20), 20);
    doubled!([a, b, u, v] [for _ in 0..2] [x x x]
        for i in 1..n - 1 { for j in 1..n - 1 { b[i * n + j] = 0.3 * (a[(i - 1) * n + j] + a[i * n + j + 1]); } }
        for i in 0..n { for j in 0..n { u[i] += 0.01 * b[i * n + j] * v[j]; } }
        for i in 0..n { v[i] = u[i].sqrt(); }
        for i in 1..n { u[i] = 0.5 * (u[i] + v[i - 1]); }
        for i in 0..n { for j in 0..n { a[i * n + j] = a[i * n + j].max(b[j * n + i]); } }
    );
}

/// Twelve loops, some triangular, with a recurrence.
fn deep_nest() {
    let (mut a, n) = (numbers(4096), 2);
    support::compare!([a] {
        for i in 0..n { for j in 0..n { for k in 0..=j { for l in 0..n { for m in 0..n { for o in m..n {
        for p in 0..n { for q in 0..n { for r in 0..n { for s in 0..=r { for t in 0..n { for u in 1..n {
            let row = ((((((((((i * n + j) * n + k) * n + l) * n + m) * n + o) * n + p) * n + q) * n + r) * n + s) * n + t) * n;
            a[row + u] += a[row + u - 1];
        } } } } } } } } } } } }
    })
    .unwrap();
}
