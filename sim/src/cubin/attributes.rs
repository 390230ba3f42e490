//! The records of the `.nv.info` sections. Each is a format, a code, and two bytes: a value, or a payload's length.

use super::{Entry, bank};
use crate::error::CubinError;

/// The format of a record that has a payload.
const SIZED: u8 = 4;

// The codes, under the names that nvdisasm prints after `EIATTR_`.
const MAX_THREADS: u8 = 0x05;
const REQNTID: u8 = 0x10;
const MIN_STACK_SIZE: u8 = 0x12;
const KPARAM_INFO: u8 = 0x17;
const COOP_GROUP_INSTR_OFFSETS: u8 = 0x28;
const REGCOUNT: u8 = 0x2f;
const CUDA_API_VERSION: u8 = 0x37;

/// A parameter's size fills the bits of its third word from this one up.
const PARAMETER_SIZE_SHIFT: u32 = 18;

/// Completes `entry`, whose symbol has the index `symbol`, from the records of one section.
pub(super) fn apply(mut records: &[u8], symbol: u32, entry: &mut Entry) -> Result<(), CubinError> {
    while let Some((&[format, code, low, high], rest)) = records.split_first_chunk() {
        let length = if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 };
        let (payload, rest) =
            rest.split_at_checked(length).ok_or_else(|| CubinError::Malformed("an attribute is cut short".into()))?;
        let words: Vec<u32> = payload.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        match (code, &words[..]) {
            (REGCOUNT, &[owner, count]) if owner == symbol => entry.registers = count,
            (MIN_STACK_SIZE, &[owner, bytes]) if owner == symbol => entry.stack_bytes = bytes,
            (MAX_THREADS, &[x, y, z]) => entry.max_block = Some([x, y, z]),
            (REQNTID, &[x, y, z]) => entry.required_block = Some([x, y, z]),
            (CUDA_API_VERSION, &[version]) => entry.toolkit = version,
            (COOP_GROUP_INSTR_OFFSETS, offsets) => entry.warp_wide.extend(offsets),
            (KPARAM_INFO, &[_, ordinal_and_offset, details]) => {
                let start = bank::PARAMETERS as u32 + (ordinal_and_offset >> 16);
                entry.parameters.push(start..start + (details >> PARAMETER_SIZE_SHIFT));
            }
            _ => {}
        }
        records = rest;
    }
    entry.parameters.sort_by_key(|range| range.start);
    Ok(())
}
