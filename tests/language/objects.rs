//! Trait objects.

use crate::{on_both, reals};
use offload::{Element, device, offload};
use std::rc::Rc;
use std::sync::Arc;
use support::compare;

#[device]
trait Curve {
    fn at(&self, x: f64) -> f64;

    fn len(&self) -> usize {
        1
    }

    fn twice(&self, x: f64) -> f64 {
        self.at(self.at(x))
    }
}

#[derive(Element)]
struct Line(f64, f64);
#[derive(Element)]
struct Same;
#[derive(Element)]
struct Scaled<C>(C, f32);
#[derive(Element)]
struct Sum(Vec<Box<dyn Curve>>);
/// Its `impl` is not for devices.
struct Foreign;

#[device]
impl Curve for Line {
    fn at(&self, x: f64) -> f64 {
        self.0 * x + self.1
    }
}

#[device]
impl Curve for Same {
    fn at(&self, x: f64) -> f64 {
        x
    }
}

#[device]
impl Curve for Vec<f64> {
    fn at(&self, x: f64) -> f64 {
        self.iter().fold(0.0, |total, factor| total * x + factor)
    }

    fn len(&self) -> usize {
        7
    }
}

#[device]
impl<C: Curve> Curve for Scaled<C> {
    fn at(&self, x: f64) -> f64 {
        self.0.at(x) * f64::from(self.1)
    }
}

#[device]
impl Curve for Sum {
    fn at(&self, x: f64) -> f64 {
        self.0.iter().map(|part| part.at(x)).sum()
    }
}

impl Curve for Foreign {
    fn at(&self, x: f64) -> f64 {
        -x
    }
}

fn curves() -> Vec<Box<dyn Curve>> {
    let sum = Sum(vec![Box::new(Same), Box::new(Line(0.5, 1.0))]);
    vec![Box::new(Line(2.0, 3.0)), Box::new(Same), Box::new(reals(4, 2)), Box::new(Scaled(Same, 1.5)), Box::new(sum)]
}

#[test]
fn a_call_finds_the_method_of_the_objects_type() {
    let run = on_both(|| {
        let (curves, x) = (curves(), reals(300, 1));
        compare!([] { x.iter().enumerate().map(|(at, &x)| curves[at % 5].twice(x) + curves[at % 5].len() as f64).collect::<Vec<_>>() })
            .unwrap();
        for curve in &curves {
            let curve: &dyn Curve = curve.as_ref();
            compare!([] { x.iter().map(|&x| curve.at(x)).collect::<Vec<_>>() }).unwrap();
        }
        let (counted, shared): (Rc<dyn Curve>, Arc<dyn Curve + Send + Sync>) =
            (Rc::new(Same), Arc::new(Line(1.0, 2.0)));
        compare!([] { x.iter().map(|&x| counted.at(x) - shared.at(x)).collect::<Vec<_>>() }).unwrap();
    });
    run.assert_parallel();
}

#[device]
fn gap(first: &dyn Curve, second: &dyn Curve, x: f64) -> f64 {
    first.at(x) - second.at(x)
}

#[test]
fn a_region_makes_objects_of_its_own() {
    let run = on_both(|| {
        let (curves, factors, x) = (curves(), reals(3, 5), reals(300, 1));
        compare!([] {
            x.iter().map(|&x| {
                let own = Line(x, 1.0);
                let chosen = if x < 0.0 { &own as &dyn Curve } else { &factors as &dyn Curve };
                gap(&own, &factors, x) + gap(chosen, curves[4].as_ref(), x) + gap(&*curves[0], &Scaled(Same, 2.0), x)
            }).collect::<Vec<_>>()
        })
        .unwrap();
    });
    run.assert_parallel();
}

#[device]
mod shop {
    use std::sync::Arc;

    pub trait Price {
        fn of(&self, amount: f64) -> f64;
    }

    pub struct Flat(pub f64);
    pub struct Share(pub f32);
    pub struct Stall {
        pub place: f64,
        pub price: Arc<dyn Price>,
    }
    pub struct Offer {
        pub distance: f64,
        pub price: Arc<dyn Price>,
    }

    impl Price for Flat {
        fn of(&self, _: f64) -> f64 {
            self.0
        }
    }

    impl Price for Share {
        fn of(&self, amount: f64) -> f64 {
            amount * f64::from(self.0)
        }
    }

    pub fn nearest(stalls: &[Stall], place: f64) -> Option<Offer> {
        let (mut best, mut least) = (None, 0.3);
        for stall in stalls {
            let distance = (stall.place - place).abs();
            if distance < least {
                let price = if place < 0.0 { stall.price.clone() } else { Arc::clone(&stall.price) };
                (best, least) = (Some(Offer { distance, price }), distance);
            }
        }
        best
    }
}

#[test]
fn a_variable_keeps_a_counted_pointer_to_an_object() {
    let run = on_both(|| {
        let prices: [Arc<dyn shop::Price>; 2] = [Arc::new(shop::Flat(2.0)), Arc::new(shop::Share(0.1))];
        let stall = |(at, place): (usize, f64)| shop::Stall { place, price: prices[at % 2].clone() };
        let (stalls, x): (Vec<_>, _) = (reals(5, 3).into_iter().enumerate().map(stall).collect(), reals(300, 1));
        compare!([] { x.iter().map(|&x| shop::nearest(&stalls, x).map_or(0.0, |own| own.price.of(own.distance))).collect::<Vec<_>>() })
            .unwrap();
        assert_eq!(Arc::strong_count(&prices[0]), 4);
    });
    run.assert_parallel();
}

#[test]
fn an_unknown_type_and_a_deep_nest_run_as_written() {
    let run = on_both(|| {
        let (x, deep) =
            (reals(300, 1), (0..4).fold(Box::new(Same) as Box<dyn Curve>, |inner, _| Box::new(Sum(vec![inner]))));
        for curve in [Box::new(Foreign), deep] {
            compare!([] { x.iter().map(|&x| curve.at(x)).collect::<Vec<_>>() }).unwrap();
        }
    });
    assert!(run.calls.iter().all(|call| call.target == "plain" && call.schedule_hash.is_some()), "{:?}", run.calls);
}

#[device]
trait Counter {
    fn count(&mut self) -> u32;
    fn peek(&self) -> u32;
}

#[derive(Element)]
struct Steps(u32);

#[device]
impl Counter for Steps {
    fn count(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    fn peek(&self) -> u32 {
        self.0
    }
}

/// It is not the method of what it points to.
impl Counter for Box<dyn Counter> {
    fn count(&mut self) -> u32 {
        (**self).count()
    }

    fn peek(&self) -> u32 {
        99
    }
}

#[device]
fn count_twice(counter: &mut dyn Counter) -> u32 {
    counter.count() * counter.count() + counter.peek()
}

#[test]
fn a_region_changes_only_its_own_objects() {
    let run = on_both(|| compare!([] { (0..300).map(|at| count_twice(&mut Steps(at))).collect::<Vec<_>>() }).unwrap());
    run.assert_parallel();
    let run = on_both(|| {
        let (mut steps, mut out) = (Steps(0), [0; 50]);
        let counter: &mut dyn Counter = &mut steps;
        offload! { for at in 0..50 { out[at] = counter.count(); } }
        assert_eq!((out[49], steps.0), (50, 50));
    });
    run.assert_ran_on("plain");
}

#[test]
fn a_method_of_the_pointer_comes_first() {
    let run = on_both(|| {
        let counter: Box<dyn Counter> = Box::new(Steps(1));
        assert_eq!(compare!([] { (0..300).map(|_| counter.peek()).sum::<u32>() }).unwrap(), 300 * 99);
    });
    run.assert_plain_because("the method `peek`");
}

#[test]
fn other_trait_objects_compile_and_stay_plain() {
    trait Bare {
        fn value(&self) -> u8;
        fn end(self: Box<Self>) -> u8;
    }
    impl Bare for u8 {
        fn value(&self) -> u8 {
            *self
        }
        fn end(self: Box<Self>) -> u8 {
            *self
        }
    }
    let run = on_both(|| {
        let bare: Box<dyn Bare> = Box::new(3);
        assert_eq!(offload! { (0..9).map(|_| bare.value()).sum::<u8>() }, 27);
    });
    run.assert_plain_because("unless its trait has `#[offload::device]`");

    use std::io::{Read, Write};
    let (bare, mut items): (Box<dyn Bare>, Box<dyn ExactSizeIterator<Item = u8>>) = (Box::new(3), Box::new(0..9));
    let (mut source, mut sink, mut byte): (Box<dyn Read>, _, _) = (Box::new(&b"ab"[..]), Vec::new(), [0]);
    let (any, shown): (&dyn std::any::Any, Rc<dyn std::fmt::Display>) = (&1_u8, Rc::new(5));
    let (lent, text): (&mut dyn Write, Box<str>) = (&mut sink, "abc".into());
    let total = offload! {
        let borrowed: &mut dyn Iterator<Item = u8> = &mut items;
        borrowed.next();
        borrowed.take(2).count();
        source.read_exact(&mut byte).unwrap();
        source.by_ref().take(1).limit();
        lent.write_all(&byte).unwrap();
        let known = usize::from(any.is::<u8>()) + shown.to_string().len() + text.len() + text.trim().len();
        known + items.len() + usize::from(items.next().unwrap() + bare.end()) + items.count()
    };
    assert_eq!((total, sink), (25, b"a".to_vec()));
}
