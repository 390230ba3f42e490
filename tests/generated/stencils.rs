//! Time loops of sweeps over neighbours, and updates around a pivot. Free-form programs almost never hit on either.

use fastrand::Rng;

const ARRAYS: [&str; 3] = ["a", "b", "c"];

/// The statements that set up the arrays, and the call of `compare!`.
pub fn program(seed: u64) -> (String, String) {
    let mut random = Rng::with_seed(seed);
    let is_flat = random.u8(..4) == 0;
    let length = if is_flat { "n * m + 4" } else { "(n + 4) * (m + 4)" };
    let setup = ARRAYS.map(|name| format!("let mut {name}: Vec<f32> = case.values({length}, 0, 1);")).join("\n");
    let body = if !is_flat && random.u8(..5) == 0 { pivots(&mut random) } else { time_loop(&mut random, is_flat) };
    // A budget also keeps small cases out of a single block.
    let budget = random.choice([3000, 9000, 20_000, 49_152]).unwrap();
    (
        format!("{setup}\nlet w = m + 4;"),
        format!("support::compare!([a, b, c] #![shared_memory({budget})] {{\n{body}\n}})"),
    )
}

fn time_loop(random: &mut Rng, is_flat: bool) -> String {
    let in_place = random.u8(..4) == 0;
    let count = random.usize(2..=3) - usize::from(in_place);
    let sweeps: Vec<String> = (0..count).map(|number| sweep(random, number, is_flat, in_place)).collect();
    let times = random.choice(["0..steps", "1..3 * steps", "(0..2 * steps + 1).rev()"]).unwrap();
    format!("for t in {times} {{\n{}\n}}", sweeps.join("\n"))
}

/// `in_place`: it reads the array that it writes, which makes a wavefront.
fn sweep(random: &mut Rng, number: usize, is_flat: bool, in_place: bool) -> String {
    let element = |name: &str, random: &mut Rng, reach: usize| {
        let [row, column] = [(); 2].map(|()| random.usize(2 - reach..=2 + reach));
        if is_flat { format!("{name}[j + {column}]") } else { format!("{name}[(i + {row}) * w + j + {column}]") }
    };
    let target = element(ARRAYS[number], random, 0);
    let read = |random: &mut Rng| {
        let source = if in_place { number } else { (number + random.usize(1..=2)) % 3 };
        let reach = 1 + usize::from(random.u8(..6) == 0);
        element(ARRAYS[source], random, reach)
    };
    let value = format!("0.3 * ({} + {}) + 0.01 * t as f32", read(random), read(random));
    let update = match random.u8(..4) {
        0 => format!("if {} > 0.5 {{\n{target} = {value};\n}}", read(random)),
        1 => format!("{target} = 0.25 * {target} + {value};"),
        _ => format!("{target} = {value};"),
    };
    let start = random.usize(..3);
    let rows = random.choice(["0..n", "0..n", "1..n", "0..n / 2", "0..n.min(1)"]).unwrap();
    match is_flat {
        true => format!("for j in {start}..n * m {{\n{update}\n}}"),
        false => format!("for i in {rows} {{\nfor j in {start}..m {{\n{update}\n}}\n}}"),
    }
}

fn pivots(random: &mut Rng) -> String {
    let reads = random
        .choice(["a[i * w + k] - a[k * w + j]", "a[k * w + j]", "a[i * w + k] * b[k * w + j]", "a[k * w + k]"])
        .unwrap();
    let rows = random.choice(["0..n", "0..n", "k + 1..n"]).unwrap();
    let columns = random.choice(["0..m", "(0..m).rev()", "1..m", "k + 1..m", "k + 1..m.min(i + 1)"]).unwrap();
    let update = format!("a[i * w + j] = 0.5 * a[i * w + j] + 0.25 * ({reads});");
    format!("for k in 0..n.min(m).min(9) {{\nfor i in {rows} {{\nfor j in {columns} {{\n{update}\n}}\n}}\n}}")
}
