//! A kernel together with its arrays, whatever their element types.

use fastrand::Rng;
use fnv::FnvHasher;
use std::any::Any;
use std::fmt::Debug;
use std::hash::Hasher;
use support::Outcome;

pub trait Element: Copy + Debug + 'static {
    fn random(rng: &mut Rng) -> Self;
    fn hash(self, hasher: &mut FnvHasher);
}

macro_rules! elements {
    ($($type:ty: $random:expr),*) => {$(
        impl Element for $type {
            fn random(rng: &mut Rng) -> Self {
                $random(rng)
            }

            fn hash(self, hasher: &mut FnvHasher) {
                hasher.write(&self.to_le_bytes());
            }
        }
    )*};
}

elements! {
    f64: |rng: &mut Rng| 2.0 * rng.f64() - 1.0,
    f32: |rng: &mut Rng| 2.0 * rng.f32() - 1.0,
    i32: |rng: &mut Rng| rng.i32(1..1000),
    u8: |rng: &mut Rng| rng.u8(0..4)
}

pub trait Array: Any + Debug {
    fn randomise(&mut self, rng: &mut Rng);
    fn shorten(&mut self, length: fn(usize) -> usize);
    fn hash(&self, hasher: &mut FnvHasher);
    fn duplicate(&self) -> Box<dyn Array>;
    fn copy_from(&mut self, other: &dyn Array);
}

impl<T: Element> Array for Vec<T> {
    fn randomise(&mut self, rng: &mut Rng) {
        self.fill_with(|| T::random(rng));
    }

    fn shorten(&mut self, length: fn(usize) -> usize) {
        self.truncate(length(self.len()));
    }

    fn hash(&self, hasher: &mut FnvHasher) {
        self.iter().for_each(|element| element.hash(hasher));
    }

    fn duplicate(&self) -> Box<dyn Array> {
        Box::new(self.clone())
    }

    fn copy_from(&mut self, other: &dyn Array) {
        self.clone_from((other as &dyn Any).downcast_ref().expect("the arrays have one element type"));
    }
}

pub fn elements<T: Element>(array: &mut dyn Array) -> &mut [T] {
    (array as &mut dyn Any).downcast_mut::<Vec<T>>().expect("the array has the parameter's element type")
}

type Action = Box<dyn Fn(&mut [Box<dyn Array>])>;

pub struct Problem {
    pub names: &'static [&'static str],
    pub arrays: Vec<Box<dyn Array>>,
    pub kernel: Action,
    /// Mends random data on which the kernel would give NaNs or leave a branch untried.
    pub conditioner: Option<Action>,
}

/// `problem! { a = first values, … => the call }`; in the call, each name is a slice.
macro_rules! problem {
    ($($name:ident = $values:expr),+ => $call:expr) => {
        $crate::suite::problem::Problem {
            names: &[$(stringify!($name)),+],
            arrays: vec![$(Box::new($values)),+],
            kernel: Box::new(move |arrays| {
                let [$($name),+] = arrays else { unreachable!("there is an array for each name") };
                $(let $name = $crate::suite::problem::elements(&mut **$name);)+
                $call
            }),
            conditioner: None,
        }
    };
}
pub(crate) use problem;

impl Problem {
    /// Has `condition` applied to the first array whenever that is made random.
    pub fn conditioned<T: Element>(self, condition: impl Fn(&mut [T]) + 'static) -> Self {
        Self { conditioner: Some(Box::new(move |arrays| condition(elements(&mut *arrays[0])))), ..self }
    }

    /// Outputs and scratch arrays too, so that an element which was not written shows.
    pub fn randomised(mut self, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        self.arrays.iter_mut().for_each(|array| array.randomise(&mut rng));
        if let Some(condition) = &self.conditioner {
            condition(&mut self.arrays);
        }
        self
    }

    pub fn saved_arrays(&self) -> Vec<Box<dyn Array>> {
        self.arrays.iter().map(|array| array.duplicate()).collect()
    }

    pub fn restore(&mut self, saved: &[Box<dyn Array>]) {
        self.arrays.iter_mut().zip(saved).for_each(|(array, saved)| array.copy_from(&**saved));
    }

    pub fn run(&mut self) {
        (self.kernel)(&mut self.arrays);
    }

    /// Runs the kernel, which may panic.
    pub fn outcome(mut self) -> Outcome {
        let result = support::catch(|| self.run());
        let arrays = self.arrays.iter().map(|array| array as &dyn Debug);
        Outcome::new(&result, &self.names.iter().copied().zip(arrays).collect::<Vec<_>>())
    }

    /// The hash of `data/results.tsv`, over the arrays that it names in `outputs`.
    pub fn hash(&self, outputs: &str) -> String {
        let mut hasher = FnvHasher::default();
        for output in outputs.split(' ') {
            let index = self.names.iter().position(|name| name.replace('_', "").eq_ignore_ascii_case(output));
            self.arrays[index.unwrap_or_else(|| panic!("no array is named {output}"))].hash(&mut hasher);
        }
        format!("{:016x}", hasher.finish())
    }
}
