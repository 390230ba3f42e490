//! What code uses from outside, and the weakest way to take hold of each.

use super::flow::Flow;
use super::marks::{Collected, Marks, Witness, hidden};
use super::names::{Name, member_name};
use offload_descriptor::{self as tree, IndexVec, OuterId, Role};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeSet;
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
    /// As `Inspect`, for `len` and `is_empty`.
    Count,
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
            Self::Value | Self::Borrow | Self::Inspect | Self::Count => Self::Inspect,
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
    /// What the region gives where it ends or is left. It is there if the flag says so, or if there is none.
    Value {
        given: Option<OuterId>,
    },
}

/// A path and the fields that follow it.
#[derive(Clone, Default)]
pub struct Path {
    pub root: TokenStream,
    /// An expression for the root that holds outside the code, if the root itself needs an item from inside.
    pub imported: Option<TokenStream>,
    /// The root's identity, unless each mention of it may have a type of its own.
    pub name: Option<Name>,
    pub fields: Vec<Member>,
}

impl Path {
    fn prefix(&self, count: usize) -> TokenStream {
        let (root, fields) = (self.imported.as_ref().unwrap_or(&self.root), &self.fields[..count]);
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
    is_only_counted: bool,
    /// It is assigned a whole new value, so if it is a field it may have been moved out of.
    pub may_be_refilled: bool,
}

#[derive(Default)]
pub struct Outers {
    pub list: IndexVec<OuterId, Outer>,
    /// In the order of the source.
    pub mentions: Vec<OuterId>,
    /// The names in `CamelCase` that are known to be variables.
    pub variables: BTreeSet<String>,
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
            let spelling = Path { imported: None, ..path.clone() }.prefix(path.fields.len()).to_string();
            let plain = Outer::new(self.list.next_idx(), spelling.replace(' ', ""), Mode::Shared);
            self.list.push(Outer { path, tokens, write_first, is_only_counted: true, ..plain })
        });
        self.mentions.push(id);
        let outer = &mut self.list[id];
        outer.mode = outer.mode.max(match how {
            Use::Value | Use::Borrow | Use::Inspect | Use::Count => Mode::Shared,
            Use::Modify => Mode::Exclusive,
            Use::Update | Use::Overwrite => Mode::Assigned,
        });
        outer.is_only_counted &= how == Use::Count;
        if how == Use::Overwrite {
            flow.assigned.insert(id);
        }
        outer.write_first &= flow.assigned.contains(id);
        id
    }

    /// For the lone name of a callee, unless the code has changed a variable of that name. It counts as no mention.
    pub fn add_callee(&mut self, name: &Ident) -> Option<OuterId> {
        if self.list.iter().any(|outer| outer.mode != Mode::Shared && *name == outer.path.root.to_string()) {
            return None;
        }
        let plain = Outer::new(self.list.next_idx(), name.to_string(), Mode::Shared);
        Some(self.list.push(Outer { tokens: quote!(#name), ..plain }))
    }

    pub fn add_result(&mut self, witness: Witness, may_be_left_early: bool) -> OuterId {
        let given = may_be_left_early.then(|| self.add_flag("the region's end".into()));
        self.add_hidden("the region's value".into(), Mode::Value { given }, witness)
    }

    pub fn add_passenger(&mut self, name: String, flag: OuterId, witness: Witness) -> OuterId {
        self.add_hidden(name, Mode::Value { given: Some(flag) }, witness)
    }

    pub fn add_flag(&mut self, name: String) -> OuterId {
        self.add_hidden(name, Mode::Flag, Witness::Itself)
    }

    fn add_hidden(&mut self, name: String, mode: Mode, witness: Witness) -> OuterId {
        self.list.push(Outer { witness, ..Outer::new(self.list.next_idx(), name, mode) })
    }

    /// The lone names that some mention took for a generic constant, and another for a variable.
    pub fn variables_taken_for_constants(&self) -> BTreeSet<String> {
        let roots = |is_named: bool| -> BTreeSet<String> {
            let outers =
                self.list.iter().filter(|outer| outer.path.name.is_some() == is_named && outer.path.imported.is_none());
            outers.map(|outer| outer.path.root.to_string()).collect()
        };
        &roots(true) & &roots(false)
    }

    /// Each mention of a constant is a new copy, so a change to one does not last. A closure captures only variables.
    pub fn refuse_changed_constants(&self, marks: &mut Marks) {
        for outer in self.list.iter().filter(|outer| matches!(outer.mode, Mode::Exclusive | Mode::Assigned)) {
            let root = &outer.path.root;
            if outer.path.name.is_none() || root.to_string().starts_with(char::is_uppercase) {
                let slot = marks.variable("Slot");
                marks.probe(quote!(#slot.see(&|| { let _ = &#root; });));
                marks.conditions.push(quote!(#slot.captures()));
            }
        }
    }

    /// Whether the region can do without the value that the outer has before it.
    fn is_output(&self, outer: &Outer, flow: &Flow) -> bool {
        let mut others = self.list.iter().filter(|other| other.id != outer.id);
        // Two macros may spell one variable alike and yet count as two names here.
        let is_namesake = |other: &Outer| {
            other.path.name != outer.path.name && other.path.root.to_string() == outer.path.root.to_string()
        };
        if others.clone().any(is_namesake) {
            return false;
        }
        let overlaps = |other: &Outer| other.path.beyond(&outer.path).or(outer.path.beyond(&other.path)).is_some();
        let is_refilled = outer.may_be_refilled
            && outer.path.name.is_some()
            && !outer.path.root.to_string().starts_with(char::is_uppercase)
            && self.mentions.iter().filter(|&&mention| mention == outer.id).count() == 1
            && flow.assigned.contains(outer.id)
            && !others.any(overlaps);
        outer.write_first || is_refilled
    }

    /// Turns the variables that are assigned before any read into outputs.
    pub fn settle(&mut self, flow: &Flow) {
        let outputs = self.list.iter().filter(|outer| self.is_output(outer, flow));
        for id in outputs.map(|outer| outer.id).collect::<Vec<_>>() {
            let flag = format!("{}_written", self.list[id].name);
            let written = (!flow.assigned.contains(id)).then(|| self.add_flag(flag));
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
                Mode::Output { written } | Mode::Value { given: written } => Role::Output { written },
                Mode::Flag => Role::Output { written: None },
            };
            tree::Outer { name: outer.name.clone(), role, within }
        };
        self.list.iter().map(describe).collect()
    }
}

/// The pieces of the expansion that each outer adds.
impl Outer {
    fn new(id: OuterId, name: String, mode: Mode) -> Self {
        Self {
            id,
            name,
            path: Path::default(),
            tokens: TokenStream::new(),
            mode,
            witness: Witness::Itself,
            write_first: false,
            is_only_counted: false,
            may_be_refilled: false,
        }
    }

    /// The variable that carries the type.
    pub fn variable(&self) -> Ident {
        hidden("outer", self.id.index())
    }

    /// For a [`Mode::Value`]: the slot that ties its type.
    pub fn value_slot(&self) -> Ident {
        hidden("value", self.id.index())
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
        let value = matches!(self.mode, Mode::Value { .. }).then(|| self.value_slot()).into_iter();
        let room = self.output();
        quote! {
            let #variable = __offload::Described::new();
            #(let mut #output = __offload::Output::new();)*
            #(let #value = #room.slot();)*
            #(let #gates = __offload::Gate::new();)*
        }
    }

    /// Gives the variable its type, unless [`Self::pointer`] has. The probes of methods need it.
    pub(super) fn tie(&self, is_of_function: bool) -> Option<TokenStream> {
        let (variable, path, output) = (self.variable(), &self.tokens, self.output());
        Some(match (self.mode, &self.witness) {
            (Mode::Shared | Mode::Assigned, _) if !is_of_function => return None,
            (Mode::Shared | Mode::Assigned | Mode::Exclusive, _) => quote!(#variable.see(&#path);),
            (Mode::Flag, _) => quote!(#variable.see(&true); #variable.see(#output.peek());),
            (_, Witness::Itself) => quote!(#variable.see(#output.peek());),
            (_, Witness::Items(_)) => return None,
            (_, Witness::None) => quote!(#variable.see(&());),
        })
    }

    pub(super) fn probes(&self) -> TokenStream {
        let variable = self.variable();
        let items = match &self.witness {
            Witness::Items(Collected { iterator, method }) => {
                Some(quote!(#variable.of(#iterator.collects().#method());))
            }
            _ => None,
        };
        let probe = if self.is_only_counted { quote!(probe_length) } else { quote!(probe) };
        let owners = (0..self.path.fields.len()).map(|count| self.path.prefix(count));
        let gates = self.gates();
        quote! {
            #items
            #variable.at(#variable.#probe().level());
            #(#gates.is(__offload::owner(&#owners).derefs());)*
        }
    }

    /// An expression for the type, or `None` if the path cannot be evaluated early.
    pub(super) fn layout(&self) -> TokenStream {
        let (variable, gates) = (self.variable(), self.gates());
        match self.witness {
            Witness::Items(_) | Witness::None => {
                let slot = self.value_slot();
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
                let traits = quote!(
                    #[allow(unused_imports)]
                    use __offload::{BorrowShared as _, Reborrow as _};
                );
                quote!(#variable.reborrowed({ #traits #path.__offload_reborrow() }))
            }
            Mode::Output { .. } | Mode::Flag | Mode::Value { .. } => quote!(#output.pointer()),
        }
    }

    /// An expression for a constant or static. One that `may_change` is not copied if it has a lasting address.
    pub(super) fn constant(&self, may_change: bool) -> TokenStream {
        let (variable, path, layout) = (self.variable(), &self.tokens, self.layout());
        let value = if may_change { quote!(in_place(&#path, &#path)) } else { quote!(constant(&#path)) };
        quote!(#layout.map(|_| #variable.#value))
    }

    /// The variable that the path starts at, if it is spelt like one, and whether the code changes the path.
    pub fn root_variable(&self) -> Option<(Ident, bool)> {
        let name = syn::parse::Parser::parse2(<Ident as syn::ext::IdentExt>::parse_any, self.path.root.clone()).ok()?;
        super::names::is_lowercase(&name).then_some((name, self.mode != Mode::Shared))
    }

    /// For a name in capitals: a call on the runtime's `Types`, which lets the compiler know its value.
    pub(super) fn constant_number(&self) -> Option<TokenStream> {
        let last_word = self.name.rsplit("::").next()?;
        let is_in_capitals = last_word.starts_with(char::is_uppercase) && !last_word.contains(char::is_lowercase);
        let (variable, path, id) = (self.variable(), &self.tokens, self.id.index());
        (is_in_capitals && self.mode == Mode::Shared && self.path.fields.is_empty())
            .then(|| quote!(.with_constant(#id, #variable, &#path, || { let _ = &#path; })))
    }

    /// An expression for what the region left in an output.
    pub fn take(&self) -> TokenStream {
        let output = self.output();
        quote!(unsafe { #output.take() })
    }
}
