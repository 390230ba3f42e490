//! Times the versions of a workload, and checks that they agree.

use std::time::Instant;

const RUNS: usize = 9;

pub type Version<'a, T> = &'a dyn Fn(&mut [T]);

pub struct Race {
    /// The names of the workloads to run. With none, all run.
    wanted: Vec<String>,
    speed_ups: Vec<f64>,
}

/// Races some loops that write `out`, as they are and in a region, against a version with rayon if there is one.
macro_rules! contest {
    ($race:ident, $name:literal, $out:ident: [$element:ty] = $start:expr, { $($loops:tt)* } $(, rayon: $rayon:expr)? $(,)?) => {
        if $race.wants($name) {
            let plain = |$out: &mut [$element]| { $($loops)* };
            let offloaded = |$out: &mut [$element]| offload::offload! { $($loops)* };
            $race.enter($name, &$start, &[&plain, $(&|$out: &mut [$element]| $rayon,)? &offloaded]);
        }
    };
}

impl Race {
    pub fn new(wanted: Vec<String>) -> Self {
        println!("| workload | plain ms | rayon ms | offload ms | speed-up |\n|---|--:|--:|--:|--:|");
        Self { wanted, speed_ups: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|wanted| name.contains(wanted))
    }

    /// The plain loop comes first, and the region last.
    pub fn enter<T: Clone + PartialEq>(&mut self, name: &str, start: &[T], versions: &[Version<'_, T>]) {
        let mut rivals = best_milliseconds(name, start, versions, T::eq);
        let offloaded = rivals.pop().expect("there is a region");
        let speed_up = rivals.iter().copied().fold(f64::INFINITY, f64::min) / offloaded;
        let rayon = rivals.get(1).map_or(String::new(), |time| format!("{time:.2}"));
        println!("| {name} | {:.2} | {rayon} | {offloaded:.2} | {speed_up:.2} |", rivals[0]);
        self.speed_ups.push(speed_up);
    }

    pub fn sum_up(&self) {
        let mean = self.speed_ups.iter().map(|speed_up| speed_up.ln()).sum::<f64>() / self.speed_ups.len() as f64;
        println!("\nOver the quicker of plain and rayon, the geometric mean of the speed-ups is {:.2}.", mean.exp());
    }
}

/// The versions take turns, so that a busy spell of the machine slows them all.
pub fn best_milliseconds<T: Clone>(
    name: &str,
    start: &[T],
    versions: &[Version<'_, T>],
    agree: impl Fn(&T, &T) -> bool,
) -> Vec<f64> {
    let (mut expected, mut best) = (None, vec![f64::INFINITY; versions.len()]);
    for _ in 0..RUNS {
        for (number, version) in versions.iter().enumerate() {
            let (mut result, started) = (start.to_vec(), Instant::now());
            version(&mut result);
            best[number] = best[number].min(1e3 * started.elapsed().as_secs_f64());
            let expected = expected.get_or_insert_with(|| result.clone());
            assert!(
                result.iter().zip(expected).all(|(got, want)| agree(got, want)),
                "{name}: version {number} is wrong"
            );
        }
    }
    best
}

/// The same values in each run.
pub fn drawn<T>(count: usize, draw: impl Fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| draw(&mut random)).collect()
}
