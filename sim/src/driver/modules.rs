//! Modules and their kernels.

use super::objects::{Function, Module};
use super::{Driver, Handle};
use crate::error::Error;
use crate::ir::{Code, Kernel, Space};
use crate::memory::Owner;
use crate::{cubin, decode, limits, ptx};

const FAT_BINARY_MAGIC: &[u8] = b"\x50\xed\x55\xba";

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

/// PTX does not say how many registers a kernel takes. With this many, a block of any size fits.
const NOMINAL_REGISTERS: u32 = 32;

impl Driver {
    /// `cuModuleLoadData`, given a whole cubin, or PTX without its NUL.
    pub fn load_module(&mut self, image: &[u8]) -> Result<Handle, Error> {
        self.current_device()?;
        let is_cubin = image.starts_with(cubin::MAGIC);
        match self.settings.code {
            _ if image.starts_with(FAT_BINARY_MAGIC) => Err(Error::NotPtx),
            Code::Ptx if is_cubin => Err(Error::NotPtx),
            Code::Cubin if !is_cubin => Err(Error::NotCubin),
            Code::Cubin => {
                let cubin = self.accept_cubin(image)?;
                self.new_module(|driver, module| driver.populate_from_cubin(module, &cubin, image))
            }
            Code::Ptx => {
                let text = String::from_utf8_lossy(image);
                let newest = ptx::Newest { version: self.settings.ptx_version(), target: self.settings.architecture };
                let syntax = ptx::parse(&text, newest).map_err(Error::Ptx)?;
                self.new_module(|driver, module| driver.populate_from_ptx(module, &syntax))
            }
        }
    }

    fn new_module(&mut self, populate: impl FnOnce(&mut Self, Handle) -> Result<(), Error>) -> Result<Handle, Error> {
        let handle = self.objects.modules.insert(self.current_device()?, Module::default());
        populate(self, handle).map(|()| handle).or_else(|error| self.unload_module(handle).and(Err(error)))
    }

    fn populate_from_ptx(&mut self, handle: Handle, syntax: &ptx::Module) -> Result<(), Error> {
        let device = self.current_device()?;
        let module = self.objects.modules.get(device, handle)?;
        let on_device = || syntax.variables.iter().filter(|it| matches!(it.space, Space::Global | Space::Constant));
        let mut addresses = decode::Addresses::new();
        for variable in on_device() {
            let bytes = decode::size_of_variable(variable);
            let address = self.heap.allocate(device, Owner::Module, bytes)?;
            addresses.insert(variable.name, address);
            module.allocations.push(address);
            module.variables.insert(variable.name.to_owned(), (address, bytes));
        }
        for variable in on_device() {
            let contents = decode::initial_bytes(variable, &addresses).map_err(Error::Ptx)?;
            self.heap.overwrite(addresses[variable.name], contents.len())?.copy_from_slice(&contents);
        }
        for entry in syntax.functions.iter().filter(|function| function.is_kernel) {
            self.add_kernel(handle, decode::kernel(syntax, &addresses, entry).map_err(Error::Ptx)?)?;
        }
        Ok(())
    }

    pub(super) fn add_kernel(&mut self, module: Handle, kernel: Kernel) -> Result<(), Error> {
        let (device, name) = (self.current_device()?, kernel.name.clone());
        let max_dynamic_shared_bytes = limits::DEFAULT_SHARED_BYTES.saturating_sub(kernel.static_shared_bytes);
        let function = self.objects.functions.insert(device, Function { kernel, max_dynamic_shared_bytes });
        self.objects.modules.get(device, module)?.functions.insert(name, function);
        Ok(())
    }

    /// `cuModuleUnload`.
    pub fn unload_module(&mut self, module: Handle) -> Result<(), Error> {
        let device = self.current_device()?;
        self.objects.modules.get(device, module)?;
        let Module { functions, allocations, .. } = self.objects.modules.remove(module)?;
        functions.into_values().try_for_each(|function| self.objects.functions.remove(function).map(drop))?;
        allocations.into_iter().try_for_each(|address| self.heap.free(Owner::Module, address))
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
        let Kernel { max_threads, static_shared_bytes, local_bytes, hardware_registers, .. } = function.kernel;
        let value = match attribute {
            MAX_THREADS => max_threads.unwrap_or(u32::MAX).min(function.kernel.threads_that_fit()),
            STATIC_SHARED_BYTES => static_shared_bytes,
            CONSTANT_BYTES | CACHE_MODE => 0,
            LOCAL_BYTES => local_bytes,
            REGISTERS => hardware_registers.unwrap_or(NOMINAL_REGISTERS),
            PTX_ARCHITECTURE | BINARY_ARCHITECTURE => self.settings.architecture,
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
