//! Reads the sections, symbols and relocations of a cubin.

use std::collections::HashMap;

use object::read::elf::{ElfFile64, ElfSection64, FileHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use object::{SectionIndex, SymbolIndex, SymbolKind};

use super::{Cubin, Data, Entry, RESERVED_SHARED_BYTES, Relocation, Role, Spot, attributes};
use crate::error::CubinError;

pub const MAGIC: &[u8] = b"\x7fELF";
pub const HEADER_BYTES: usize = size_of::<Header>();

/// `R_CUDA_64` and `R_CUDA_G64`: a whole address.
const ADDRESS_RELOCATIONS: [u32; 2] = [2, 4];
/// From this version of the ELF ABI on, the architecture is the second byte of the flags, and not the first.
const MOVED_FLAGS_ABI: u8 = 8;

type Header = object::elf::FileHeader64<LittleEndian>;
type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Section<'a, 'file> = ElfSection64<'a, 'file, LittleEndian>;

impl From<object::Error> for CubinError {
    fn from(error: object::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// How long the cubin with this header is. Its two tables come last.
pub fn length(header: &[u8]) -> Result<usize, CubinError> {
    let (header, order) = (Header::parse(header)?, LittleEndian);
    let sections = usize::from(header.e_shnum(order)) * usize::from(header.e_shentsize(order));
    let segments = usize::from(header.e_phnum(order)) * usize::from(header.e_phentsize(order));
    Ok((header.e_shoff(order) as usize + sections).max(header.e_phoff(order) as usize + segments))
}

/// The number in `sm_90`.
pub fn architecture(image: &[u8]) -> Result<u32, CubinError> {
    let header = Header::parse(image)?;
    let flags = header.e_flags(LittleEndian).0.to_le_bytes();
    Ok(flags[usize::from(header.e_ident().abi_version >= MOVED_FLAGS_ABI)].into())
}

pub fn parse(image: &[u8]) -> Result<Cubin<'_>, CubinError> {
    let elf = Elf::parse(image)?;
    let mut reader = Reader { elf: &elf, cubin: Cubin::default(), pieces: HashMap::new() };
    for section in elf.sections() {
        let name = section.name()?;
        if let Some(kernel) = name.strip_prefix(".text.") {
            reader.entry(kernel, &section)?;
        } else if let Some(bank) = name.strip_prefix(".nv.constant") {
            reader.bank(bank, &section)?;
        } else if name.starts_with(".nv.global") {
            reader.variables(&section)?;
        }
    }
    elf.sections().try_for_each(|section| reader.relocations(&section))?;
    Ok(reader.cubin)
}

struct Reader<'a, 'file> {
    elf: &'file Elf<'a>,
    cubin: Cubin<'a>,
    /// For each section of data: where each of its pieces starts, and its index in [`Cubin::data`].
    pieces: HashMap<SectionIndex, Vec<(u64, usize)>>,
}

impl<'a> Reader<'a, '_> {
    fn entry(&mut self, name: &'a str, text: &Section<'a, '_>) -> Result<(), CubinError> {
        let section = |prefix: &str| self.elf.section_by_name(&format!("{prefix}.{name}"));
        let missing = |what: &str| CubinError::Malformed(format!("{name} has no {what}"));
        let shared_bytes = section(".nv.shared").map_or(0, |shared| shared.size() as u32);
        let mut entry = Entry {
            name,
            text: text.data()?,
            static_shared_bytes: shared_bytes.saturating_sub(RESERVED_SHARED_BYTES),
            ..Entry::default()
        };
        let SymbolIndex(symbol) = self.elf.symbol_by_name(name).ok_or_else(|| missing("symbol"))?.index();
        for info in [self.elf.section_by_name(".nv.info"), section(".nv.info")] {
            attributes::apply(info.ok_or_else(|| missing("attributes"))?.data()?, symbol as u32, &mut entry)?;
        }
        self.cubin.entries.push(entry);
        Ok(())
    }

    /// `suffix` is such as `3` or `2.kernel`.
    fn bank(&mut self, suffix: &'a str, section: &Section<'a, '_>) -> Result<(), CubinError> {
        let (number, kernel) = suffix.split_once('.').map_or((suffix, None), |(number, kernel)| (number, Some(kernel)));
        let number = number.parse().map_err(|_| CubinError::Malformed(format!("no bank is named {suffix}")))?;
        // Bank 0 is filled at each launch.
        if number != 0 {
            let role = Role::Bank { number, kernel, variables: self.objects_in(section)? };
            self.add(section, 0, Data { role, contents: section.data()?.to_vec() });
        }
        Ok(())
    }

    fn variables(&mut self, section: &Section<'a, '_>) -> Result<(), CubinError> {
        let initial = section.data()?;
        for (name, range) in self.objects_in(section)? {
            let contents = initial.get(range.clone()).map_or_else(|| vec![0; range.len()], <[u8]>::to_vec);
            self.add(section, range.start as u64, Data { role: Role::Variable(name), contents });
        }
        Ok(())
    }

    fn objects_in(&self, section: &Section) -> Result<Vec<(&'a str, std::ops::Range<usize>)>, CubinError> {
        let symbols = self.elf.symbols().filter(|symbol| symbol.section_index() == Some(section.index()));
        let objects = symbols.filter(|symbol| symbol.kind() == SymbolKind::Data);
        objects.map(|it| Ok((it.name()?, it.address() as usize..(it.address() + it.size()) as usize))).collect()
    }

    fn add(&mut self, section: &Section, start: u64, data: Data<'a>) {
        self.pieces.entry(section.index()).or_default().push((start, self.cubin.data.len()));
        self.cubin.data.push(data);
    }

    fn relocations(&mut self, section: &Section<'a, '_>) -> Result<(), CubinError> {
        let name = section.name()?;
        if !self.pieces.contains_key(&section.index()) && !name.starts_with(".text.") {
            return Ok(());
        }
        let unsupported = || CubinError::Malformed(format!("{name} has a relocation that the simulator cannot apply"));
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err(unsupported());
            };
            let symbol = self.elf.symbol_by_index(symbol)?;
            let target = symbol.section_index().and_then(|home| self.spot(home, symbol.address()));
            match (self.spot(section.index(), offset), target) {
                (Some(at), Some(Spot { data, offset })) if ADDRESS_RELOCATIONS.contains(&r_type.0) => {
                    let address_of = Spot { data, offset: offset + relocation.addend() };
                    self.cubin.relocations.push(Relocation { at, address_of });
                }
                _ => return Err(unsupported()),
            }
        }
        Ok(())
    }

    fn spot(&self, section: SectionIndex, offset: u64) -> Option<Spot> {
        let &(start, data) = self.pieces.get(&section)?.iter().filter(|(start, _)| *start <= offset).max()?;
        Some(Spot { data, offset: (offset - start) as i64 })
    }
}
