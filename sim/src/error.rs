//! Everything that can go wrong, with its CUDA status and its wording in the report.

use std::fmt::{self, Display, Formatter};

use crate::ir::{Code, Space};
use crate::limits;
use crate::memory::AccessKind;

macro_rules! statuses {
    ($($variant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        /// The values of `CUresult` that the simulator returns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Status {
            $(#[doc = $name] $variant = $code,)*
        }

        impl Status {
            pub(crate) fn numbered(code: i32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The name and the description of a status code, each ending in NUL.
            pub(crate) fn describe(code: i32) -> Option<(&'static str, &'static str)> {
                match code {
                    $($code => Some((concat!($name, "\0"), concat!($text, "\0"))),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    Success = 0, "CUDA_SUCCESS", "no error";
    InvalidValue = 1, "CUDA_ERROR_INVALID_VALUE", "invalid argument";
    OutOfMemory = 2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory";
    NotInitialized = 3, "CUDA_ERROR_NOT_INITIALIZED", "initialization error";
    DeviceUnavailable = 46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "the device is busy or unavailable";
    NoDevice = 100, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected";
    InvalidDevice = 101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal";
    InvalidImage = 200, "CUDA_ERROR_INVALID_IMAGE", "device kernel image is invalid";
    InvalidContext = 201, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context";
    NoBinaryForGpu = 209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image is available for execution on the device";
    InvalidPtx = 218, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed";
    JitCompilerNotFound = 221, "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "the driver cannot compile PTX";
    UnsupportedPtxVersion = 222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver";
    Contained = 226, "CUDA_ERROR_CONTAINED", "the GPU contained an exception";
    InvalidHandle = 400, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle";
    NotFound = 500, "CUDA_ERROR_NOT_FOUND", "named symbol not found";
    IllegalAddress = 700, "CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered";
    LaunchOutOfResources = 701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "too many resources requested for launch";
    LaunchTimeout = 702, "CUDA_ERROR_LAUNCH_TIMEOUT", "the launch timed out and was terminated";
    MisalignedAddress = 716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address";
    LaunchFailed = 719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure";
    TensorMemoryLeak = 721, "CUDA_ERROR_TENSOR_MEMORY_LEAK", "a kernel did not free its tensor memory";
    NotSupported = 801, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported";
    MpsClientTerminated = 810, "CUDA_ERROR_MPS_CLIENT_TERMINATED", "the MPS server ended this client";
    ExternalDevice = 911, "CUDA_ERROR_EXTERNAL_DEVICE", "a device outside CUDA failed";
    Unknown = 999, "CUDA_ERROR_UNKNOWN", "unknown error";
}

impl Status {
    /// Whether every later call gives it too.
    pub(crate) fn is_sticky(self) -> bool {
        use Status::*;
        let of_kernels = [IllegalAddress, LaunchTimeout, MisalignedAddress, LaunchFailed, TensorMemoryLeak];
        of_kernels.contains(&self) || [Contained, MpsClientTerminated, ExternalDevice].contains(&self)
    }
}

/// Why a driver call failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The simulator was set up without devices.
    NoDevice,
    /// The device's memory is used up.
    OutOfMemory,
    /// Another process has the device to itself.
    Busy,
    /// The image is machine code, and the simulator was set up to take PTX.
    NotPtx,
    /// The image is PTX, and the simulator was set up to take cubins.
    NotCubin,
    /// The call was chosen to fail.
    Injected(Status),
    /// An earlier kernel left a sticky error.
    Poisoned(Status),
    /// The call came before `cuInit`.
    NotInitialised,
    /// The calling thread has no current context.
    NoContext,
    /// There is no device of this ordinal.
    NoSuchDevice(i32),
    /// The handle was never made, has been destroyed, or belongs to another context.
    BadHandle(HandleKind),
    /// The named argument is null or out of its range.
    BadArgument(&'static str),
    /// The module has no kernel or variable of this name.
    NoSuchSymbol(String),
    /// An allocation of no bytes.
    EmptyAllocation,
    /// The freed address is not the start of a live allocation.
    BadFree(u64),
    /// A copy or fill does not lie within one live allocation.
    CopyOutOfBounds {
        /// Where it starts.
        address: u64,
        /// Its length.
        bytes: usize,
    },
    /// A copy to the host includes this address, which was never written.
    CopyOfUninitialised(u64),
    /// Work touches this address, and is not ordered after the work on another stream that does too.
    MissingWait(u64),
    /// The host changed pinned memory at this address before it had waited for the copy that reads it.
    SourceChanged(usize),
    /// The PTX cannot be loaded.
    Ptx(PtxError),
    /// The cubin cannot be loaded.
    Cubin(CubinError),
    /// The named kernel ran past the watchdog's limit.
    Timeout(String),
    /// The launch of the named kernel is past a limit.
    Launch(String, LaunchProblem),
    /// A kernel went wrong as it ran.
    Fault(Box<Fault>),
    /// The simulator panicked, with this message.
    Bug(String),
}

impl Error {
    /// The status that the C entry point returns.
    pub fn status(&self) -> Status {
        match self {
            Self::NoDevice => Status::NoDevice,
            Self::OutOfMemory => Status::OutOfMemory,
            Self::Busy => Status::DeviceUnavailable,
            Self::NotPtx | Self::Cubin(CubinError::OtherArchitecture(_)) => Status::NoBinaryForGpu,
            Self::NotCubin => Status::JitCompilerNotFound,
            Self::Cubin(_) => Status::InvalidImage,
            Self::Timeout(_) => Status::LaunchTimeout,
            Self::Launch(_, LaunchProblem::Registers { .. }) => Status::LaunchOutOfResources,
            Self::Injected(status) | Self::Poisoned(status) => *status,
            Self::NotInitialised => Status::NotInitialized,
            Self::NoContext | Self::BadHandle(HandleKind::Context) => Status::InvalidContext,
            Self::NoSuchDevice(_) => Status::InvalidDevice,
            Self::BadHandle(_) => Status::InvalidHandle,
            Self::NoSuchSymbol(_) => Status::NotFound,
            Self::BadArgument(_)
            | Self::EmptyAllocation
            | Self::BadFree(_)
            | Self::CopyOutOfBounds { .. }
            | Self::CopyOfUninitialised(_)
            | Self::MissingWait(_)
            | Self::SourceChanged(_)
            | Self::Launch(..) => Status::InvalidValue,
            Self::Ptx(PtxError { problem: PtxProblem::NewerVersion, .. }) => Status::UnsupportedPtxVersion,
            Self::Ptx(_) => Status::InvalidPtx,
            Self::Fault(fault) => match fault.kind {
                FaultKind::OutOfBounds(..) => Status::IllegalAddress,
                FaultKind::Misaligned(..) => Status::MisalignedAddress,
                _ => Status::LaunchFailed,
            },
            Self::Bug(_) => Status::Unknown,
        }
    }

    /// Whether the report gets a line. A correct program can meet the other errors.
    pub(crate) fn is_mistake(&self) -> bool {
        match self {
            Self::NoDevice | Self::OutOfMemory | Self::Busy | Self::Injected(_) | Self::Poisoned(_) => false,
            // A program finds out by trying whether this device and this driver take an image.
            Self::NotPtx | Self::NotCubin => false,
            Self::Ptx(error) => error.problem != PtxProblem::NewerVersion,
            Self::Cubin(error) => !matches!(error, CubinError::OtherArchitecture(_) | CubinError::NewerToolkit),
            _ => true,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::NoDevice => write!(f, "there is no device"),
            Self::OutOfMemory => write!(f, "the device is out of memory"),
            Self::Busy => write!(f, "another process has the device"),
            Self::NotCubin => write!(f, "the image is PTX, not machine code"),
            Self::NotPtx => write!(f, "the image is machine code, not PTX"),
            Self::Injected(_) => write!(f, "OFFLOAD_SIM_FAIL chose this call"),
            Self::Poisoned(status) => write!(f, "an earlier kernel failed with {status:?}"),
            Self::NotInitialised => write!(f, "cuInit has not been called"),
            Self::NoContext => write!(f, "the thread has no current context"),
            Self::NoSuchDevice(ordinal) => write!(f, "there is no device {ordinal}"),
            Self::BadHandle(kind) => write!(f, "the {kind:?} handle is not live, or is another context's"),
            Self::BadArgument(name) => write!(f, "invalid argument: {name}"),
            Self::NoSuchSymbol(name) => write!(f, "the module has no symbol {name}"),
            Self::EmptyAllocation => write!(f, "an allocation of zero bytes"),
            Self::BadFree(address) => write!(f, "{address:#x} is not the start of a live allocation"),
            Self::CopyOutOfBounds { address, bytes } => {
                write!(f, "out of bounds: {bytes} bytes at {address:#x} are not within one live allocation")
            }
            Self::CopyOfUninitialised(address) => write!(f, "copy of uninitialised memory at {address:#x}"),
            Self::MissingWait(address) => {
                write!(f, "missing wait: earlier work on another stream may still be using {address:#x}")
            }
            Self::SourceChanged(address) => {
                write!(f, "missing wait: the host changed the source at {address:#x} of a copy that was on its way")
            }
            Self::Ptx(error) => error.fmt(f),
            Self::Cubin(error) => error.fmt(f),
            Self::Timeout(kernel) => write!(f, "kernel {kernel} ran past the watchdog's limit"),
            Self::Launch(kernel, problem) => write!(f, "kernel {kernel}: {problem}"),
            Self::Fault(fault) => fault.fmt(f),
            Self::Bug(message) => write!(f, "a bug in the simulator: {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// What a handle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    /// A device's primary context.
    Context,
    /// A loaded module.
    Module,
    /// A kernel of a loaded module.
    Function,
    /// A stream.
    Stream,
    /// An event.
    Event,
    /// A graph that nodes can be added to.
    Graph,
    /// One launch in a graph.
    Node,
    /// A graph that is ready to be launched.
    ReadyGraph,
}

/// Why a module's text was rejected, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct PtxError {
    /// The line of the PTX, from 1.
    pub line: u32,
    /// What is wrong there.
    pub problem: PtxProblem,
}

/// What can be wrong with PTX.
#[derive(Clone, Debug, PartialEq)]
pub enum PtxProblem {
    /// The grammar needs this here.
    Expected(&'static str),
    /// The opcode, one of its modifiers, or the shape of its operands is not known.
    UnknownInstruction(String),
    /// The name is not declared, or cannot be used in this way.
    UnknownName(String),
    /// The function calls itself. Calls are inlined, so it cannot be run.
    Recursion(String),
    /// A kernel declares more memory in this space than an H100 has.
    TooMuchMemory(Space),
    /// `.version` is newer than the driver.
    NewerVersion,
    /// `.target` is newer than the device.
    NewerTarget,
}

impl Display for PtxError {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "PTX line {}: ", self.line)?;
        match &self.problem {
            PtxProblem::Expected(what) => write!(f, "expected {what}"),
            PtxProblem::UnknownInstruction(opcode) => write!(f, "unknown instruction {opcode}"),
            PtxProblem::UnknownName(name) => write!(f, "{name} is not defined, or cannot be used here"),
            PtxProblem::Recursion(name) => write!(f, "{name} is recursive, which the simulator does not support"),
            PtxProblem::TooMuchMemory(space) => write!(f, "too much static {space} memory"),
            PtxProblem::NewerVersion => write!(f, "the PTX version is newer than the driver"),
            PtxProblem::NewerTarget => write!(f, "the target is newer than the device"),
        }
    }
}

/// Why a cubin was rejected.
#[derive(Clone, Debug, PartialEq)]
pub enum CubinError {
    /// It is for this architecture, which the device cannot run.
    OtherArchitecture(u32),
    /// It is for this architecture, whose machine code the simulator does not know.
    Undecodable(u32),
    /// It comes from a later major version of CUDA than the driver's.
    NewerToolkit,
    /// The file is not as the assembler writes it.
    Malformed(String),
    /// `nvdisasm` failed, or its text is not understood.
    Disassembler(String),
    /// The opcode, one of its modifiers, or the shape of its operands is not known.
    UnknownInstruction {
        /// The kernel's name.
        kernel: String,
        /// Bytes from the kernel's start.
        offset: u32,
        /// As the disassembler prints it.
        text: String,
    },
}

impl From<CubinError> for Error {
    fn from(error: CubinError) -> Self {
        Self::Cubin(error)
    }
}

impl Display for CubinError {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::OtherArchitecture(number) => write!(f, "the cubin is for sm_{number}"),
            Self::Undecodable(number) => {
                write!(f, "only machine code for sm_90 is known, not for sm_{number}; set OFFLOAD_SIM_CODE=ptx")
            }
            Self::NewerToolkit => write!(f, "the cubin is newer than the driver"),
            Self::Malformed(problem) => write!(f, "the cubin cannot be read: {problem}"),
            Self::Disassembler(problem) => {
                write!(
                    f,
                    "the disassembler failed ({problem}); scripts/on-sim installs it and sets OFFLOAD_SIM_NVDISASM"
                )
            }
            Self::UnknownInstruction { kernel, offset, text } => {
                write!(f, "kernel {kernel}, offset {offset:#x}: unknown instruction {text}")
            }
        }
    }
}

/// The limit that a launch breaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LaunchProblem {
    /// This grid is empty or too large.
    Grid([u32; 3]),
    /// This block is empty or too large.
    Block([u32; 3]),
    /// This block does not fit the kernel's `.maxntid` or `.reqntid`.
    LaunchBounds([u32; 3]),
    /// The block needs more registers than a multiprocessor has.
    Registers {
        /// Threads asked for.
        threads: u32,
        /// Threads that fit.
        most: u32,
    },
    /// The dynamic shared memory is more than the kernel is allowed.
    SharedMemory {
        /// Bytes asked for.
        asked: u32,
        /// Bytes allowed.
        allowed: u32,
    },
    /// The parameters take this many bytes.
    Parameters(u32),
}

impl Display for LaunchProblem {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Grid(grid) => write!(f, "grid {grid:?} is empty or past {:?}", limits::GRID),
            Self::Block(block) => {
                write!(f, "block {block:?} is empty or past {:?} or {} threads", limits::BLOCK, limits::BLOCK_THREADS)
            }
            Self::LaunchBounds(block) => write!(f, "block {block:?} does not fit the launch bounds"),
            Self::Registers { threads, most } => write!(f, "{threads} threads, where there are registers for {most}"),
            Self::SharedMemory { asked, allowed } => {
                write!(f, "{asked} bytes of dynamic shared memory, where {allowed} are allowed")
            }
            Self::Parameters(bytes) => write!(f, "{bytes} bytes of parameters, past {}", limits::PARAMETER_BYTES),
        }
    }
}

/// A mistake of a running kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// `blockIdx` of the guilty thread.
    pub block: [u32; 3],
    /// `threadIdx` of the guilty thread.
    pub thread: [u32; 3],
    /// What the kernel was loaded from.
    pub code: Code,
    /// The line of the PTX, from 1, or the offset in the machine code.
    pub line: u32,
    /// What the thread did.
    pub kind: FaultKind,
}

/// What a thread did wrong. The numbers are addresses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// An access outside every live allocation or variable.
    OutOfBounds(AccessKind, Space, u64),
    /// An access at an address that is no multiple of its width.
    Misaligned(AccessKind, Space, u64),
    /// A read of a byte that was never written.
    Uninitialised(Space, u64),
    /// An access that no barrier orders after a conflicting one.
    Race(AccessKind, Space, u64, Rival),
    /// The thread has exited or waits elsewhere, while others of its block wait at this barrier.
    DivergentBarrier,
    /// The mask of a warp-wide instruction does not match the lanes that reach it.
    DivergentWarp,
    /// A barrier for a part of the block, which the simulator does not model.
    PartialBarrier,
    /// `trap`, or an indirect branch to no known place.
    Trap,
}

impl FaultKind {
    /// Whether hardware would notice too, and then fail every later call.
    pub(crate) fn is_sticky(self) -> bool {
        matches!(self, Self::OutOfBounds(..) | Self::Misaligned(..) | Self::Trap)
    }
}

/// The earlier access of a race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rival {
    /// One by the thread of this linear index in the same block.
    Thread(AccessKind, u32),
    /// Those of several warps of the same block.
    Warps(AccessKind),
    /// One by another block.
    Block(AccessKind),
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { kernel, code, block, thread, line, kind } = self;
        write!(f, "kernel {kernel}, block {block:?}, thread {thread:?}, ")?;
        match code {
            Code::Ptx => write!(f, "PTX line {line}: "),
            Code::Cubin => write!(f, "offset {line:#x}: "),
        }?;
        match kind {
            FaultKind::OutOfBounds(access, space, at) => write!(f, "out of bounds {space} {access} at {at:#x}"),
            FaultKind::Misaligned(access, space, at) => write!(f, "misaligned {space} {access} at {at:#x}"),
            FaultKind::Uninitialised(space, at) => write!(f, "read of uninitialised {space} memory at {at:#x}"),
            FaultKind::Race(access, space, at, rival) => {
                write!(f, "data race: {space} {access} at {at:#x}, not ordered after the ")?;
                match rival {
                    Rival::Thread(access, thread) => write!(f, "{access} by thread {thread} of the block"),
                    Rival::Warps(access) => write!(f, "{access} by another warp"),
                    Rival::Block(access) => write!(f, "{access} by another block"),
                }
            }
            FaultKind::DivergentBarrier => write!(f, "divergent barrier: others wait here, but not this thread"),
            FaultKind::DivergentWarp => write!(f, "divergent warp: the mask does not match the lanes that arrive"),
            FaultKind::PartialBarrier => write!(f, "the simulator has no barriers for a part of a block"),
            FaultKind::Trap => write!(f, "trap"),
        }
    }
}
