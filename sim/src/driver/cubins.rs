//! Loads a cubin: its data into device memory, and its kernels through the disassembler and the decoder.

use super::{Driver, Handle};
use crate::cubin::{self, Cubin, Listing, Relocation, Role};
use crate::error::{CubinError, Error};
use crate::memory::Owner;
use crate::{limits, sass};

impl Driver {
    /// Refuses what this device and this driver would.
    pub(super) fn accept_cubin<'a>(&self, image: &'a [u8]) -> Result<Cubin<'a>, CubinError> {
        let (architecture, device) = (cubin::architecture(image)?, self.settings.architecture);
        // A cubin also runs on later devices of its major version.
        if architecture / 10 != device / 10 || architecture > device {
            return Err(CubinError::OtherArchitecture(architecture));
        }
        if architecture != limits::ARCHITECTURE {
            return Err(CubinError::Undecodable(architecture));
        }
        let cubin = cubin::parse(image)?;
        if cubin.entries.iter().any(|entry| entry.toolkit / 10 > self.settings.cuda.0) {
            return Err(CubinError::NewerToolkit);
        }
        Ok(cubin)
    }

    pub(super) fn populate_from_cubin(&mut self, module: Handle, cubin: &Cubin, image: &[u8]) -> Result<(), Error> {
        let addresses = self.place_data(module, cubin)?;
        let text = cubin::disassemble(&self.settings.disassembler, image)?;
        for entry in &cubin.entries {
            let banks = cubin.data.iter().zip(&addresses).filter_map(|(data, &address)| match data.role {
                Role::Bank { number, kernel, .. } if kernel.is_none_or(|name| name == entry.name) => {
                    Some((number, address))
                }
                _ => None,
            });
            self.add_kernel(module, sass::kernel(entry, &Listing::of(entry.name, &text)?, &banks.collect())?)?;
        }
        Ok(())
    }

    /// Gives the address of each piece of data.
    fn place_data(&mut self, module: Handle, cubin: &Cubin) -> Result<Vec<u64>, Error> {
        let device = self.current_device()?;
        let module = self.objects.modules.get(device, module)?;
        let mut addresses = Vec::new();
        for data in &cubin.data {
            let address = self.heap.allocate(device, Owner::Module, data.contents.len())?;
            module.allocations.push(address);
            addresses.push(address);
            self.heap.overwrite(address, data.contents.len())?.copy_from_slice(&data.contents);
            let variables = match &data.role {
                Role::Variable(name) => vec![(*name, 0..data.contents.len())],
                Role::Bank { variables, .. } => variables.clone(),
            };
            for (name, range) in variables {
                module.variables.insert(name.to_owned(), (address + range.start as u64, range.len()));
            }
        }
        for Relocation { at, address_of } in &cubin.relocations {
            let [at, value] = [at, address_of].map(|spot| addresses[spot.data].wrapping_add_signed(spot.offset));
            self.heap.overwrite(at, size_of::<u64>())?.copy_from_slice(&value.to_le_bytes());
        }
        Ok(addresses)
    }
}
