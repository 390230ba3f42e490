use offload::offload;

fn wrong_type(x: &mut [f32], y: &[f64]) {
    offload! {
        for i in 0..x.len() {
            x[i] = y[i];
        }
    }
}

fn conflicting_borrow(x: &mut [f32]) {
    offload! {
        for v in x.iter_mut() {
            *v = x[0];
        }
    }
}

fn main() {}
