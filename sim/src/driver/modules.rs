//! Modules and their kernels.

use super::objects::{Function, Module};
use super::{Driver, Handle};
use crate::error::Error;
use crate::ir::{Kernel, Space};
use crate::memory::Owner;
use crate::{decode, limits, ptx};

/// How a cubin and a fat binary start.
const MACHINE_CODE: [&[u8]; 2] = [b"\x7fELF", b"\x50\xed\x55\xba"];

// The numbers of `CUfunction_attribute`.
const MAX_THREADS: i32 = 0;
const STATIC_SHARED_BYTES: i32 = 1;
const CONSTANT_BYTES: i32 = 2;
const LOCAL_BYTES: i32 = 3;
const REGISTERS: i32 = 4;
const PTX_ARCHITECTURE: i32 = 5;
const BINARY_ARCHITECTURE: i32 = 6;
const CACHE_MODE: i32 = 7;
const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const SHARED_CARVEOUT: i32 = 9;

/// Only ptxas knows a kernel's registers. With this many, a block of any size fits.
const NOMINAL_REGISTERS: u32 = 32;

impl Driver {
    /// `cuModuleLoadData`, given the image up to its first NUL.
    pub fn load_module(&mut self, image: &[u8]) -> Result<Handle, Error> {
        let device = self.current_device()?;
        if MACHINE_CODE.iter().any(|magic| image.starts_with(magic)) {
            return Err(Error::NotPtx);
        }
        let text = String::from_utf8_lossy(image);
        let syntax = ptx::parse(&text).map_err(Error::Ptx)?;
        let handle = self.objects.modules.insert(device, Module::default());
        self.populate(device, handle, &syntax)
            .map(|()| handle)
            .or_else(|error| self.unload_module(handle).and(Err(error)))
    }

    fn populate(&mut self, device: usize, handle: Handle, syntax: &ptx::Module) -> Result<(), Error> {
        let module = self.objects.modules.get(device, handle)?;
        let on_device = || syntax.variables.iter().filter(|it| matches!(it.space, Space::Global | Space::Constant));
        let mut addresses = decode::Addresses::new();
        for variable in on_device() {
            let bytes = decode::size_of_variable(variable);
            let address = self.heap.allocate(device, Owner::Module, bytes)?;
            addresses.insert(variable.name, address);
            module.variables.insert(variable.name.to_owned(), (address, bytes));
        }
        for variable in on_device() {
            let contents = decode::initial_bytes(variable, &addresses).map_err(Error::Ptx)?;
            self.heap.overwrite(addresses[variable.name], contents.len())?.copy_from_slice(&contents);
        }
        for entry in syntax.functions.iter().filter(|function| function.is_kernel) {
            let kernel = decode::kernel(syntax, &addresses, entry).map_err(Error::Ptx)?;
            let max_dynamic_shared_bytes = limits::DEFAULT_SHARED_BYTES - kernel.static_shared_bytes;
            let function = self.objects.functions.insert(device, Function { kernel, max_dynamic_shared_bytes });
            module.functions.insert(entry.name.to_owned(), function);
        }
        Ok(())
    }

    /// `cuModuleUnload`.
    pub fn unload_module(&mut self, module: Handle) -> Result<(), Error> {
        let device = self.current_device()?;
        self.objects.modules.get(device, module)?;
        let Module { functions, variables } = self.objects.modules.remove(module)?;
        functions.into_values().try_for_each(|function| self.objects.functions.remove(function).map(drop))?;
        variables.into_values().try_for_each(|(address, _)| self.heap.free(Owner::Module, address))
    }

    /// `cuModuleGetFunction`.
    pub fn function(&mut self, module: Handle, name: &str) -> Result<Handle, Error> {
        let module = self.objects.modules.get(self.current_device()?, module)?;
        module.functions.get(name).copied().ok_or_else(|| Error::NoSuchSymbol(name.to_owned()))
    }

    /// `cuModuleGetGlobal`: the variable's address and size.
    pub fn global(&mut self, module: Handle, name: &str) -> Result<(u64, usize), Error> {
        let module = self.objects.modules.get(self.current_device()?, module)?;
        module.variables.get(name).copied().ok_or_else(|| Error::NoSuchSymbol(name.to_owned()))
    }

    /// `cuFuncGetAttribute`.
    pub fn function_attribute(&mut self, function: Handle, attribute: i32) -> Result<i32, Error> {
        let function = self.objects.functions.get(self.current_device()?, function)?;
        let Kernel { max_threads, static_shared_bytes, local_bytes, .. } = function.kernel;
        let value = match attribute {
            MAX_THREADS => max_threads.unwrap_or(u32::MAX).min(limits::BLOCK_THREADS),
            STATIC_SHARED_BYTES => static_shared_bytes,
            CONSTANT_BYTES | CACHE_MODE => 0,
            LOCAL_BYTES => local_bytes,
            REGISTERS => NOMINAL_REGISTERS,
            PTX_ARCHITECTURE | BINARY_ARCHITECTURE => limits::ARCHITECTURE,
            MAX_DYNAMIC_SHARED_BYTES => function.max_dynamic_shared_bytes,
            SHARED_CARVEOUT => return Ok(-1),
            _ => return Err(Error::BadArgument("attribute")),
        };
        Ok(value as i32)
    }

    /// `cuFuncSetAttribute`.
    pub fn set_function_attribute(&mut self, function: Handle, attribute: i32, value: i32) -> Result<(), Error> {
        let function = self.objects.functions.get(self.current_device()?, function)?;
        let room = (limits::OPT_IN_SHARED_BYTES - function.kernel.static_shared_bytes) as i32;
        match attribute {
            MAX_DYNAMIC_SHARED_BYTES if (0..=room).contains(&value) => function.max_dynamic_shared_bytes = value as u32,
            SHARED_CARVEOUT if (-1..=100).contains(&value) => {}
            _ => return Err(Error::BadArgument("the attribute or its value")),
        }
        Ok(())
    }
}
