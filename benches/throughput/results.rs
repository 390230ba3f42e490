//! The figures so far. Each one is checked, printed and saved as it arrives.

use crate::case::Case;
use crate::measure::{Unmeasured, Way};
use crate::peers::Peers;
use crate::worker::Sample;
use crate::{roofline, table};
use serde::Serialize;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{fs, io};

#[derive(Serialize)]
pub struct Results {
    #[serde(skip)]
    folder: PathBuf,
    simulated: bool,
    rows: Vec<Row>,
    peers: Option<Peers>,
    failures: Vec<String>,
    out_of_time: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    pub case: Case,
    /// Only those whose result was right.
    #[serde(flatten)]
    pub samples: BTreeMap<Way, Sample>,
}

impl Row {
    fn check(&self, way: Way, sample: Sample) -> Result<Sample, Unmeasured> {
        let by_rayon = if way == Way::Rayon { Some(&sample) } else { self.samples.get(&Way::Rayon) };
        match self.case.reference().or(by_rayon.map(|reference| &*reference.hash)) {
            Some(expected) if expected == sample.hash => Ok(sample),
            Some(_) => Err(Unmeasured::Failed("its result is wrong".into())),
            None => Err(Unmeasured::Failed("there is no result to check it against".into())),
        }
    }
}

impl Results {
    pub fn create(folder: PathBuf, cases: &[Case]) -> Result<Self, String> {
        let rows = cases.iter().map(|case| Row { case: case.clone(), samples: BTreeMap::new() }).collect();
        let simulated = !support::on_real_gpu();
        let results = Self { folder, simulated, rows, peers: None, failures: Vec::new(), out_of_time: Vec::new() };
        match fs::create_dir_all(&results.folder).and_then(|()| results.save()) {
            Ok(()) => Ok(results),
            Err(error) => Err(format!("cannot write to {}: {error}", results.folder.display())),
        }
    }

    pub fn add(&mut self, case: &Case, way: Way, measured: Result<Sample, Unmeasured>) -> io::Result<()> {
        let row = self.rows.iter_mut().find(|row| row.case.name == case.name).expect("each case has a row");
        match measured.and_then(|sample| row.check(way, sample)) {
            Ok(sample) => {
                println!("{:15} {way:16} {}", case.name, table::in_brief(&sample));
                row.samples.insert(way, sample);
            }
            Err(Unmeasured::OutOfTime) => self.out_of_time.push(format!("{} ({way})", case.name)),
            Err(Unmeasured::Failed(why)) => {
                println!("{:15} {way:16} FAILED: {why}", case.name);
                self.failures.push(format!("{} ({way}): {why}", case.name));
            }
        }
        self.save()
    }

    pub fn add_peers(&mut self, peers: Peers) -> io::Result<()> {
        println!("{peers}");
        self.failures.extend(peers.failure.clone());
        self.peers = Some(peers);
        self.save()
    }

    fn markdown(&self) -> String {
        let rows = if self.simulated { table::counters(&self.rows) } else { table::times(&self.rows) };
        rows + &self.peers.as_ref().map(Peers::to_string).unwrap_or_default()
    }

    fn save(&self) -> io::Result<()> {
        fs::write(self.folder.join("results.json"), serde_json::to_string_pretty(self)?)?;
        fs::write(self.folder.join("results.md"), self.markdown())?;
        if self.simulated {
            fs::write(self.folder.join("counters.tsv"), table::recorded(&self.rows))?;
        }
        Ok(())
    }

    /// Fails if any measurement did.
    pub fn conclude(&self) -> Result<(), Box<dyn Error>> {
        roofline::draw(&self.rows, &self.folder.join("roofline.svg"))?;
        println!("\n{}\nThe results are in {}.", self.markdown(), self.folder.display());
        if !self.out_of_time.is_empty() {
            println!("There was no time for: {}.", self.out_of_time.join(", "));
        }
        if self.failures.is_empty() { Ok(()) } else { Err(format!("failed:\n{}", self.failures.join("\n")).into()) }
    }
}
