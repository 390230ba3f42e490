//! What code uses from outside, and the weakest way to take hold of each.

use super::flow::Flow;
use super::marks::{Witness, hidden};
use super::names::{Name, member_name};
use offload_descriptor::{self as tree, IndexVec, OuterId, Role};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Member;

/// How the user's code uses a place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Copied or moved.
    Value,
    /// Compared, or borrowed with `&`.
    Borrow,
    /// Indexed, matched, or called a method on, which needs its type to be known already.
    Inspect,
    /// Written through: assigned by an index or a dereference, or the receiver of a mutator.
    Modify,
    /// The target of `+=` and its kin, or borrowed with `&mut`.
    Update,
    /// The target of `=`.
    Overwrite,
}

impl Use {
    /// The use of `a` that follows from this use of `a[i]`, `a.x` or `*a`.
    pub fn of_container(self) -> Self {
        match self {
            Self::Value | Self::Borrow | Self::Inspect => Self::Inspect,
            Self::Modify | Self::Update | Self::Overwrite => Self::Modify,
        }
    }
}

/// How the expansion gets a pointer. The borrowed modes are ordered by strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Shared,
    Exclusive,
    Assigned,
    /// See [`Role::Output`].
    Output {
        written: Option<OuterId>,
    },
    Flag,
    Result,
}

/// A path and the fields that follow it.
#[derive(Clone, Default)]
pub struct Path {
    pub root: TokenStream,
    /// The root's identity, unless each mention of it may have a type of its own.
    pub name: Option<Name>,
    pub fields: Vec<Member>,
}

impl Path {
    fn prefix(&self, count: usize) -> TokenStream {
        let (root, fields) = (&self.root, &self.fields[..count]);
        quote!(#root #(.#fields)*)
    }

    /// The fields that lead from `shorter` to this path.
    fn beyond(&self, shorter: &Self) -> Option<Vec<String>> {
        let [own, theirs] = [self, shorter].map(|path| path.fields.iter().map(member_name).collect::<Vec<_>>());
        own.strip_prefix(&theirs[..]).filter(|_| self.name.is_some() && self.name == shorter.name).map(<[_]>::to_vec)
    }
}

pub struct Outer {
    id: OuterId,
    name: String,
    path: Path,
    pub tokens: TokenStream,
    pub mode: Mode,
    witness: Witness,
    /// Every use so far is a plain assignment, or follows one.
    write_first: bool,
}

#[derive(Default)]
pub struct Outers {
    pub list: IndexVec<OuterId, Outer>,
    /// In the order of the source.
    pub mentions: Vec<OuterId>,
}

impl Outers {
    fn find(&self, path: &Path) -> Option<OuterId> {
        self.list.position(|outer| path.beyond(&outer.path).is_some_and(|fields| fields.is_empty()))
    }

    /// Whether the root of `path` may have had no value before the region, so that its fields cannot be borrowed.
    pub fn is_written_first(&self, path: &Path) -> bool {
        self.find(&Path { fields: Vec::new(), ..path.clone() }).is_some_and(|id| self.list[id].write_first)
    }

    pub fn add(&mut self, path: Path, how: Use, flow: &mut Flow) -> OuterId {
        let id = self.find(&path).unwrap_or_else(|| {
            let tokens = path.prefix(path.fields.len());
            let is_first_use = path.name.is_some() && self.list.iter().all(|outer| outer.path.name != path.name);
            let write_first = is_first_use && path.fields.is_empty() && how == Use::Overwrite;
            let (id, name, mode) = (self.list.next_idx(), tokens.to_string().replace(' ', ""), Mode::Shared);
            self.list.push(Outer { id, name, path, tokens, mode, witness: Witness::Itself, write_first })
        });
        self.mentions.push(id);
        let outer = &mut self.list[id];
        outer.mode = outer.mode.max(match how {
            Use::Value | Use::Borrow | Use::Inspect => Mode::Shared,
            Use::Modify => Mode::Exclusive,
            Use::Update | Use::Overwrite => Mode::Assigned,
        });
        if how == Use::Overwrite {
            flow.assigned.insert(id);
        }
        outer.write_first &= flow.assigned.contains(id);
        id
    }

    pub fn add_result(&mut self, witness: Witness) -> OuterId {
        self.add_hidden("the region's value".into(), Mode::Result, witness)
    }

    fn add_hidden(&mut self, name: String, mode: Mode, witness: Witness) -> OuterId {
        let (id, path, tokens) = (self.list.next_idx(), Path::default(), quote!());
        self.list.push(Outer { id, name, path, tokens, mode, witness, write_first: false })
    }

    /// Turns the variables that are assigned before any read into outputs.
    pub fn settle(&mut self, flow: &Flow) {
        for id in self.list.indices().filter(|&id| self.list[id].write_first).collect::<Vec<_>>() {
            let flag = format!("{}_written", self.list[id].name);
            let written = (!flow.assigned.contains(id)).then(|| self.add_hidden(flag, Mode::Flag, Witness::Itself));
            self.list[id].mode = Mode::Output { written };
        }
    }

    pub fn described(&self) -> IndexVec<OuterId, tree::Outer> {
        let describe = |outer: &Outer| {
            let shorter = self.list.iter().filter(|other| other.id != outer.id);
            let within = shorter.filter_map(|other| Some((other.id, outer.path.beyond(&other.path)?))).collect();
            let role = match outer.mode {
                Mode::Shared => Role::Shared,
                Mode::Exclusive | Mode::Assigned => Role::Exclusive,
                Mode::Output { written } => Role::Output { written },
                Mode::Flag | Mode::Result => Role::Output { written: None },
            };
            tree::Outer { name: outer.name.clone(), role, within }
        };
        self.list.iter().map(describe).collect()
    }
}

/// The pieces of the expansion that each outer adds.
impl Outer {
    /// The variable that carries the type.
    pub fn variable(&self) -> Ident {
        hidden("outer", self.id.index())
    }

    fn output(&self) -> Option<Ident> {
        (self.mode > Mode::Assigned).then(|| hidden("output", self.id.index()))
    }

    /// For each field of the path, whether it is reached without a `Deref` of the user's.
    fn gates(&self) -> impl Iterator<Item = Ident> {
        (0..self.path.fields.len()).map(|at| hidden(&format!("gate{}_", self.id.index()), at))
    }

    pub(super) fn declarations(&self) -> TokenStream {
        let (variable, output, gates) = (self.variable(), self.output().into_iter(), self.gates());
        let value = (self.mode == Mode::Result).then(|| hidden("value", 0)).into_iter();
        let room = self.output();
        quote! {
            let #variable = __offload::Described::new();
            #(let mut #output = __offload::Output::new();)*
            #(let #value = #room.slot();)*
            #(let #gates = __offload::Gate::new();)*
        }
    }

    pub(super) fn probes(&self) -> TokenStream {
        let (variable, path, output) = (self.variable(), &self.tokens, self.output());
        let tie = match (self.mode, &self.witness) {
            (Mode::Exclusive, _) => quote!(#variable.see(&#path);),
            (Mode::Flag, _) => quote!(#variable.see(&true); #variable.see(#output.peek());),
            (Mode::Output { .. } | Mode::Result, Witness::Itself) => quote!(#variable.see(#output.peek());),
            (_, Witness::Items(iterator)) => quote!(#variable.of(#iterator.collects().vector());),
            (_, Witness::None) => quote!(#variable.see(&());),
            _ => quote!(),
        };
        let owners = (0..self.path.fields.len()).map(|count| self.path.prefix(count));
        let gates = self.gates();
        quote! {
            #tie
            #variable.at(#variable.probe().level());
            #(#gates.is(__offload::owner(&#owners).derefs());)*
        }
    }

    /// An expression for the type, or `None` if the path cannot be evaluated early.
    pub(super) fn layout(&self) -> TokenStream {
        let (variable, gates) = (self.variable(), self.gates());
        match self.witness {
            Witness::Items(_) | Witness::None => {
                let slot = hidden("value", 0);
                quote!(#variable.witnessing(#slot))
            }
            _ => quote!(#variable.behind(&[#(#gates.open()),*])),
        }
    }

    pub fn pointer(&self) -> TokenStream {
        let (variable, path, output) = (self.variable(), &self.tokens, self.output());
        match self.mode {
            Mode::Shared => quote!(#variable.shared(&#path)),
            Mode::Assigned => quote!(#variable.exclusive(&mut #path)),
            Mode::Exclusive => {
                quote!(#variable.reborrowed({ use __offload::Reborrow as _; #path.__offload_reborrow() }))
            }
            Mode::Output { .. } | Mode::Flag | Mode::Result => quote!(#output.pointer()),
        }
    }

    /// An expression for a copy of a constant or static.
    pub fn constant(&self) -> TokenStream {
        let (variable, path) = (self.variable(), &self.tokens);
        let layout = self.layout();
        quote!(#layout.map(|_| #variable.constant(&#path)))
    }

    /// An expression for what the region left in an output.
    pub fn take(&self) -> TokenStream {
        let output = self.output();
        quote!(unsafe { #output.take() })
    }
}
