//! Lists the devices of all platforms, and chooses one.

use cl3::device::*;
use cl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_ids, get_platform_info};

use super::{Handle, OpenClError};
use crate::driver::DeviceChoice;

/// Where a device may say how many of its threads run in step: NVIDIA's, AMD's and OpenCL 3's names for that.
const WIDTH_QUERIES: [u32; 3] =
    [CL_DEVICE_WARP_SIZE_NV, CL_DEVICE_WAVEFRONT_WIDTH_AMD, CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE];

/// What a device says of itself.
#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(super) id: Handle,
    /// The number of its platform, and its own there.
    pub(crate) place: (u32, u32),
    pub(crate) platform: String,
    pub(crate) name: String,
    /// Of the device and of its driver.
    pub(crate) versions: String,
    /// A simulator, which claims to be every kind of device, is neither.
    pub(crate) is_gpu: bool,
    pub(crate) is_cpu: bool,
    pub(crate) compute_units: u32,
    pub(crate) threads_in_step: Option<u32>,
    /// Of a work-group, in all and along each axis.
    pub(crate) max_threads: u32,
    pub(crate) max_block: [u32; 3],
    pub(crate) local_bytes: u32,
    pub(crate) argument_bytes: usize,
    pub(super) memory_bytes: u64,
    pub(crate) has_doubles: bool,
    pub(crate) has_wide_atomics: bool,
    /// Whether the option for correctly rounded division may be given.
    pub(super) offers_exact_division: bool,
}

/// Which devices will do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wanted<'a> {
    pub(crate) only_gpus: bool,
    /// The user's setting: `PLATFORM`, `PLATFORM:DEVICE`, or some words of a platform's or a device's name.
    pub(crate) named: Option<&'a str>,
}

/// Those that can run offload's kernels at all; at least one.
pub(crate) fn all() -> Result<Vec<Facts>, OpenClError> {
    let platforms = match get_platform_ids() {
        Err(DLOPEN_RUNTIME_LOAD_FAILED) => return Err(OpenClError::NotInstalled),
        platforms => platforms.unwrap_or_default(),
    };
    let mut found = Vec::new();
    for (platform_number, platform) in (0..).zip(platforms) {
        let name = get_platform_info(platform, CL_PLATFORM_NAME).map(String::from).unwrap_or_default();
        // One broken driver must not hide the others.
        let devices = (0..).zip(get_device_ids(platform, CL_DEVICE_TYPE_ALL).unwrap_or_default());
        found.extend(devices.filter_map(|(number, id)| describe(Handle(id), (platform_number, number), &name)));
    }
    if found.is_empty() { Err(OpenClError::NoDevice) } else { Ok(found) }
}

fn describe(id: Handle, place: (u32, u32), platform: &str) -> Option<Facts> {
    let text = |query| get_device_info(id.0, query).ok().map(|info| String::from(info).trim().to_owned());
    let number = |query| {
        let bytes = get_device_data(id.0, query).ok()?;
        Some(bytes.iter().rev().fold(0_u64, |high, &byte| high << 8 | u64::from(byte)))
    };
    let small = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
    let (version, extensions) = (text(CL_DEVICE_VERSION)?, text(CL_DEVICE_EXTENSIONS)?);
    let is_old = ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| version.starts_with(old));
    let musts = [CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_ENDIAN_LITTLE];
    if is_old || musts.into_iter().any(|query| number(query) == Some(0)) {
        return None;
    }
    let has = |extension: &str| extensions.split_whitespace().any(|own| own == extension);
    let sides = Vec::<usize>::from(get_device_info(id.0, CL_DEVICE_MAX_WORK_ITEM_SIZES).ok()?);
    Some(Facts {
        id,
        place,
        platform: platform.into(),
        name: text(CL_DEVICE_NAME)?,
        versions: format!("{version}, driver {}", text(CL_DRIVER_VERSION)?),
        is_gpu: number(CL_DEVICE_TYPE)? & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU) == CL_DEVICE_TYPE_GPU,
        is_cpu: number(CL_DEVICE_TYPE)? & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU) == CL_DEVICE_TYPE_CPU,
        compute_units: small(number(CL_DEVICE_MAX_COMPUTE_UNITS)?).max(1),
        threads_in_step: WIDTH_QUERIES.into_iter().filter_map(number).map(small).find(|&width| width > 0),
        max_threads: small(number(CL_DEVICE_MAX_WORK_GROUP_SIZE)?),
        max_block: sides.first_chunk::<3>()?.map(|side| small(side as u64)),
        local_bytes: small(number(CL_DEVICE_LOCAL_MEM_SIZE)?),
        argument_bytes: number(CL_DEVICE_MAX_PARAMETER_SIZE)? as usize,
        memory_bytes: number(CL_DEVICE_GLOBAL_MEM_SIZE)?,
        has_doubles: has("cl_khr_fp64"),
        has_wide_atomics: has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
        offers_exact_division: number(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
    })
}

/// Also gives the device's number among those that suit. Other devices count only if no GPU does.
pub(super) fn choose(all: Vec<Facts>, wanted: Wanted, choice: DeviceChoice) -> Result<(u32, Facts), OpenClError> {
    let mut suiting: Vec<Facts> =
        all.iter().filter(|facts| wanted.named.is_none_or(|name| facts.is(name))).cloned().collect();
    if suiting.is_empty() {
        let all: Vec<String> = all.iter().map(|facts| format!("`{}`", facts.label())).collect();
        return Err(OpenClError::NoSuchDevice { wanted: wanted.named.unwrap_or_default().into(), all: all.join(", ") });
    }
    if wanted.only_gpus || suiting.iter().any(|facts| facts.is_gpu) {
        suiting.retain(|facts| facts.is_gpu);
    }
    let number = match (choice, suiting.len()) {
        (_, 0) => return Err(OpenClError::NoGpu),
        (DeviceChoice::Number(number), count) if number as usize >= count => {
            return Err(OpenClError::NoSuchNumber { number, count });
        }
        (DeviceChoice::Number(number) | DeviceChoice::LocalRank(number), count) => number % count as u32,
    };
    Ok((number, suiting.swap_remove(number as usize)))
}

impl Facts {
    /// As [`Wanted::named`] takes it, too.
    pub(crate) fn label(&self) -> String {
        format!("{}:{} {}, {}", self.place.0, self.place.1, self.platform, self.name)
    }

    fn is(&self, name: &str) -> bool {
        let (platform, device) = self.place;
        let numbers: Result<Vec<u32>, _> = name.split([':', '.', ',']).map(|number| number.trim().parse()).collect();
        // A number alone may also be a part of a name, as in "RX 7900".
        match numbers.as_deref() {
            Ok(&[first, second]) => (first, second) == (platform, device),
            Ok(&[only]) if only < 100 => only == platform,
            _ => name.to_lowercase().split_whitespace().all(|word| self.label().to_lowercase().contains(word)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<Facts> {
        let device = |place, platform: &str, name: &str, is_gpu| Facts {
            id: Handle(std::ptr::null_mut()),
            place,
            platform: platform.into(),
            name: name.into(),
            versions: String::new(),
            is_gpu,
            is_cpu: !is_gpu,
            compute_units: 1,
            threads_in_step: None,
            max_threads: 256,
            max_block: [256; 3],
            local_bytes: 0,
            argument_bytes: 0,
            memory_bytes: 0,
            has_doubles: true,
            has_wide_atomics: true,
            offers_exact_division: true,
        };
        vec![
            device((0, 0), "Portable Computing Language", "cpu", false),
            device((1, 0), "AMD APP", "Radeon RX 7900", true),
            device((1, 1), "AMD APP", "Radeon 780M", true),
        ]
    }

    fn chosen(named: Option<&str>, only_gpus: bool, choice: DeviceChoice) -> Result<(u32, u32), OpenClError> {
        choose(machine(), Wanted { only_gpus, named }, choice).map(|(_, facts)| facts.place)
    }

    #[test]
    fn gpus_come_first_and_ranks_take_them_in_turn() {
        let of_rank = |rank| chosen(None, false, DeviceChoice::LocalRank(rank)).unwrap();
        assert_eq!([0, 1, 2].map(of_rank), [(1, 0), (1, 1), (1, 0)]);
        assert_eq!(
            chosen(None, false, DeviceChoice::Number(2)),
            Err(OpenClError::NoSuchNumber { number: 2, count: 2 })
        );
    }

    #[test]
    fn a_device_is_named_by_numbers_or_by_words() {
        let named = |name| chosen(Some(name), false, DeviceChoice::LocalRank(0)).unwrap();
        assert_eq!(["0", "1", "1:1", "1 : 1", "1.1"].map(named), [(0, 0), (1, 0), (1, 1), (1, 1), (1, 1)]);
        let words = ["portable", "amd 780m", "7900", "1:1 AMD APP, Radeon 780M"];
        assert_eq!(words.map(named), [(0, 0), (1, 1), (1, 0), (1, 1)]);
        let missing = chosen(Some("intel"), false, DeviceChoice::LocalRank(0)).unwrap_err().to_string();
        assert!(missing.contains("`intel`") && missing.contains("`1:0 AMD APP, Radeon RX 7900`"), "{missing}");
    }

    #[test]
    fn a_cpu_is_not_taken_for_a_gpu_even_if_it_is_named() {
        assert_eq!(chosen(Some("0:0"), true, DeviceChoice::LocalRank(0)), Err(OpenClError::NoGpu));
    }
}
