//! This process's place among the ranks of a job on one machine, from the launcher's variables.

use std::env;

/// Of Open MPI, MVAPICH, MPICH and Intel MPI, HPE's PALS under two names, Flux, and Slurm. The last two come last
/// because `mpirun` inside a job inherits theirs.
const LOCAL_RANKS: [&str; 7] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

const LOCAL_SIZES: [&str; 5] =
    ["OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ranks {
    pub(crate) own: u32,
    /// On this machine.
    pub(crate) count: u32,
    /// The cores that the job has here, if the scheduler says.
    pub(crate) job_cores: Option<u32>,
}

impl Ranks {
    pub(super) fn from_environment() -> Self {
        Self::from_variables(|name| env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
        let of_flux = || Some(number("FLUX_JOB_SIZE")?.div_ceil(number("FLUX_JOB_NNODES")?.max(1)));
        // Only a step has this. `SLURM_NTASKS_PER_NODE` is also set for a batch script, which runs alone.
        let of_slurm = || tasks_on_node(&variable("SLURM_STEP_TASKS_PER_NODE")?, number("SLURM_NODEID").unwrap_or(0));
        Self {
            own: LOCAL_RANKS.into_iter().find_map(number).unwrap_or(0),
            count: LOCAL_SIZES.into_iter().find_map(number).or_else(of_flux).or_else(of_slurm).unwrap_or(1),
            job_cores: number("SLURM_CPUS_ON_NODE"),
        }
    }
}

/// From Slurm's list, in which `4(x2),3` means four tasks on each of two nodes, and three on the third.
fn tasks_on_node(list: &str, mut node: u32) -> Option<u32> {
    for item in list.split(',').map(str::trim) {
        let (tasks, repeats) = item.strip_suffix(')').and_then(|item| item.split_once("(x")).unwrap_or((item, "1"));
        match node.checked_sub(repeats.parse().ok()?) {
            Some(later) => node = later,
            None => return tasks.parse().ok(),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rank and the count, from text such as `A=1 B=2`.
    fn ranks(variables: &str) -> (u32, u32) {
        let value = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        let ranks = Ranks::from_variables(|name| value(name).map(String::from));
        (ranks.own, ranks.count)
    }

    #[test]
    fn each_launcher_is_understood() {
        for (variables, expected) in [
            ("", (0, 1)),
            ("SLURM_LOCALID=0 SLURM_NTASKS_PER_NODE=8", (0, 1)),
            ("SLURM_LOCALID=3 SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_NODEID=1", (3, 4)),
            ("SLURM_LOCALID=2 SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_NODEID=2", (2, 3)),
            (
                "SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1 OMPI_COMM_WORLD_LOCAL_RANK=5 OMPI_COMM_WORLD_LOCAL_SIZE=6",
                (5, 6),
            ),
            ("PALS_LOCAL_RANKID=2 PALS_LOCAL_SIZE=4", (2, 4)),
            ("PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=2", (1, 2)),
            ("SLURM_LOCALID=0 FLUX_TASK_LOCAL_ID=3 FLUX_JOB_SIZE=7 FLUX_JOB_NNODES=2", (3, 4)),
        ] {
            assert_eq!(ranks(variables), expected, "{variables}");
        }
    }
}
