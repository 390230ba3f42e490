//! Power iteration in functional style. The closure from before the region needs `closure!`.

use super::noise;
use offload::offload;

struct Web {
    links: Vec<Vec<u32>>,
}

#[offload::device]
impl Web {
    fn leaving(&self, page: u32) -> impl Iterator<Item = &u32> + '_ {
        self.links[page as usize].iter()
    }
}

fn standing(web: &Web, follow: f64, rounds: usize) -> Vec<f64> {
    let pages = web.links.len();
    let id = offload::closure!(|place: usize| place as u32);
    let fan: Vec<f64> = web.links.iter().map(|out| out.len() as f64).collect();
    let mut worth = vec![1.0 / pages as f64; pages];
    offload! {
        for _ in 0..rounds {
            let inflow: Vec<f64> = (0..pages)
                .map(|to| {
                    worth.iter().enumerate().map(|(from, held)| {
                        let mut out = web.leaving(id(from));
                        match out.find(|&&link| link == id(to)) {
                            Some(_) => follow * *held / fan[from],
                            None => (1.0 - follow) * *held / pages as f64,
                        }
                    }).sum::<f64>()
                })
                .collect();
            let whole = inflow.iter().sum::<f64>();
            worth = inflow.iter().map(|part| *part / whole).collect();
        }
    }
    worth
}

pub fn output() -> String {
    let links = (0..80).map(|page| (0..page % 5).map(|k| (80.0 * noise(page * 5 + k)) as u32).collect()).collect();
    format!("{:?}", standing(&Web { links }, 0.8, 3))
}
