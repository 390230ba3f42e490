//! The grammar of a region's text.

use crate::ir::{
    Array, ArrayId, Buffer, BufferId, CheckKind, Const, Element, For, Independence, InnerDim, Inst, LabelId, Op,
    Operand, Region, Scalar, Storage, Tag, VarId,
};
use offload_descriptor::{CaptureId, Sizes, SpanId};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::str::FromStr;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error(transparent)]
    Syntax(#[from] peg::error::ParseError<peg::str::LineCol>),
    #[error("the variable `%{0}` is never set or declared")]
    Untyped(String),
}

impl FromStr for Region {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let state = RefCell::new(State::default());
        let body = grammar::region(text, &state)?;
        let State { region, vars, types, .. } = state.into_inner();
        match vars.into_iter().find(|(_, var)| !types.contains_key(var)) {
            Some((name, _)) => Err(ParseError::Untyped(name.to_string())),
            None => Ok(Self { body, ..region }),
        }
    }
}

/// What follows a sigil: the user's name, a number, or both.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    text: String,
    number: Option<u64>,
}

impl std::fmt::Display for Name {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.number {
            Some(number) if self.text.is_empty() => write!(out, "{number}"),
            Some(number) => write!(out, "{}.{number}", self.text),
            None => out.write_str(&self.text),
        }
    }
}

/// The region's tables so far. An error is what the parser expected in the place of what it found.
#[derive(Default)]
struct State {
    region: Region,
    vars: BTreeMap<Name, VarId>,
    types: BTreeMap<VarId, Scalar>,
    buffers: BTreeMap<Name, BufferId>,
    arrays: BTreeMap<Name, ArrayId>,
    labels: BTreeMap<Name, LabelId>,
}

type Expected = &'static str;

impl State {
    /// A buffer's extent may name a variable before the code gives it its type.
    fn var(&mut self, name: Name) -> VarId {
        *self.vars.entry(name).or_insert_with_key(|name| self.region.new_var(&name.text, Scalar::U64))
    }

    fn set_type(&mut self, var: VarId, ty: Scalar) -> Result<VarId, Expected> {
        if *self.types.entry(var).or_insert(ty) != ty {
            return Err("the type that the variable had before");
        }
        self.region.vars[var].ty = ty;
        Ok(var)
    }

    fn label(&mut self, name: Name) -> LabelId {
        *self.labels.entry(name).or_insert_with(|| self.region.new_label())
    }

    fn add_buffer(&mut self, name: Name, buffer: Buffer) -> Result<(), Expected> {
        let id = self.region.buffers.push(buffer);
        self.buffers.insert(name, id).map_or(Ok(()), |_| Err("a buffer with a new name"))
    }

    fn add_array(&mut self, name: Name, array: Array) -> Result<(), Expected> {
        let id = self.region.arrays.push(array);
        self.arrays.insert(name, id).map_or(Ok(()), |_| Err("an array with a new name"))
    }
}

fn constant(digits: &str, ty: Scalar) -> Option<Const> {
    if let Some(hex) = digits.strip_prefix("0x") {
        let bits = u64::from_str_radix(hex, 16).ok()?;
        return ty.unsigned().holds(bits.into()).then(|| Const::from_bits(ty, bits));
    }
    match ty {
        Scalar::F32 => digits.parse::<f32>().ok().map(Const::from),
        Scalar::F64 => digits.parse::<f64>().ok().map(Const::from),
        _ => digits.parse().ok().filter(|&value| ty.holds(value)).map(|value| Const::integer(ty, value)),
    }
}

peg::parser! {
    grammar grammar(state: &RefCell<State>) for str {
        pub rule region() -> Vec<Inst> = _ (declaration() _)* body:instructions() { body }

        rule declaration() = "option" _ option() / "buffer" _ buffer() / "array" _ array() / "var" _ typed()

        rule option()
            = "reassociate" { state.borrow_mut().region.options.reassociate = true }
            / "original_order" { state.borrow_mut().region.options.original_order = true }
            / "sizes" sizes:sizes() { state.borrow_mut().region.options.sizes = sizes }
            / "kernel" _ kernel:number() sizes:sizes() { state.borrow_mut().region.options.kernels.insert(kernel, sizes); }

        rule sizes() -> Sizes
            = tile:size(<"tile">) block:size(<"block">) grid:size(<"grid">) bytes:size(<"shared_memory">) {
                Sizes { tile, block, grid, shared_memory: bytes.first().copied() }
            }

        rule size(name: rule<()>) -> Vec<u32> = _ name() "(" values:(number() ++ comma()) ")" { values } / { Vec::new() }

        rule buffer()
            = "$" name:name() ":" _ storage:storage() _ "[" extents:operands() "]" _ "of" _ element_bytes:number() _ "bytes" {?
                let buffer = Buffer { name: name.text.clone(), storage, extents, element_bytes };
                state.borrow_mut().add_buffer(name, buffer)
            }

        rule storage() -> Storage
            = "capture" _ number:number() { Storage::Capture(CaptureId::from_raw(number)) }
            / "local" { Storage::Local }

        rule array()
            = "@" name:name() ":" _ ty:scalar() _ "in" _ buffer:known_buffer() offset:offset() inner:inner()* tags:tag()* {?
                let array = Array { name: name.text.clone(), buffer, ty, offset, inner, tags };
                state.borrow_mut().add_array(name, array)
            }

        rule offset() -> u64 = _ "+" _ bytes:number() { bytes } / { 0 }

        rule inner() -> InnerDim
            = _ "inner(" length:number() _ "by" _ stride_bytes:number() ")" { InnerDim { length, stride_bytes } }

        rule tag() -> Tag = _ "tag(" offset:number() _ "within" _ dims:number() ")" { Tag { offset, dims } }

        rule instructions() -> Vec<Inst> = all:(inst:instruction() _ { inst })* { all }

        rule body() -> Vec<Inst> = _ "{" _ body:instructions() "}" { body }

        rule instruction() -> Inst
            = var:typed() _ "=" _ inst:definition(var) { inst }
            / "store" _ to:element() comma() value:operand() span:span() { Inst::Store { to: Element { span, ..to }, value } }
            / "check" _ kind:check_kind() _ holds:operand() span:span() { Inst::Check { holds, kind, span } }
            / "if" _ condition:operand() then:body() otherwise:(_ "else" body:body() { body })? {
                Inst::If { condition, then, otherwise: otherwise.unwrap_or_default() }
            }
            / "for" _ repeat:for_loop() { Inst::For(repeat.into()) }
            / "loop" span:span() body:body() { Inst::Loop { body, span } }
            / "block" _ label:label() body:body() { Inst::Block { label, body } }
            / "break" _ label:label() { Inst::Break(label) }

        rule definition(var: VarId) -> Inst
            = "load" _ from:element() span:span() { Inst::Load { var, from: Element { span, ..from } } }
            / "claim" _ writes:("write" { true } / "read" { false }) _ shadow:element() comma() owner:operand() span:span() {
                Inst::Claim { granted: var, shadow: Element { span, ..shadow }, owner, writes }
            }
            / checked:("checked" _)? op:op() _ args:(operand() ++ comma()) span:span() {
                Inst::Set { var, op, args, checked: checked.is_some(), span }
            }

        rule for_loop() -> For
            = counter:typed() _ "in" _ start:operand() _ ".." inclusive:"="? _ end:operand() reversed:(_ "reversed")?
              independence:independence()? until:(_ "until" _ found:var() { found })? span:span() body:body() {
                let (inclusive, reversed) = (inclusive.is_some(), reversed.is_some());
                For { counter, start, end, inclusive, reversed, body, independence, until, span, context: None }
            }

        rule independence() -> Independence
            = _ "trusted" { Independence::Trusted }
            / _ "verified(" arrays:(known_array() ** comma()) ")" { Independence::Verified(arrays.into_iter().collect()) }
            / _ "in order" { Independence::InOrder }
            / _ "arranged(" arrays:(known_array() ** comma()) ")" { Independence::Arranged(arrays.into_iter().collect()) }

        rule check_kind() -> CheckKind
            = "bounds" { CheckKind::Bounds }
            / "arithmetic" { CheckKind::Arithmetic }
            / "assertion" { CheckKind::Assertion }
            / "assumption" { CheckKind::Assumption }

        rule element() -> Element
            = array:known_array() "[" index:operands() "]" { Element { array, index, span: SpanId::new(0), access: None } }

        rule span() -> SpanId = _ "at" _ number:number() { SpanId::from_raw(number) } / { SpanId::new(0) }

        rule operands() -> Vec<Operand> = operand() ** comma()

        rule operand() -> Operand
            = var:var() { Operand::Var(var) }
            / "len" _ capture:number() { Operand::Length(CaptureId::from_raw(capture)) }
            / "true" { Operand::Const(true.into()) }
            / "false" { Operand::Const(false.into()) }
            / digits:digits() ty:("_" ty:scalar() { ty })? {?
                constant(digits, ty.unwrap_or(Scalar::U64)).map(Operand::Const).ok_or("a number that fits its type")
            }

        rule digits() -> &'input str
            = quiet! { $("0x" ['0'..='9' | 'a'..='f']+ / "-"? natural() ("." natural())? ("e" "-"? natural())?) }
            / expected!("a number")

        rule typed() -> VarId = var:var() ":" _ ty:scalar() {? state.borrow_mut().set_type(var, ty) }

        rule var() -> VarId = "%" name:name() { state.borrow_mut().var(name) }

        rule label() -> LabelId = "'" name:name() { state.borrow_mut().label(name) }

        rule known_buffer() -> BufferId = "$" name:name() {? state.borrow().buffers.get(&name).copied().ok_or("a declared buffer") }

        rule known_array() -> ArrayId = "@" name:name() {? state.borrow().arrays.get(&name).copied().ok_or("a declared array") }

        rule op() -> Op = word:word() {? Op::named(word).ok_or("an operation") }

        rule scalar() -> Scalar = word:word() {? Scalar::named(word).ok_or("a type") }

        rule name() -> Name
            = number:number() { Name { text: String::new(), number: Some(number) } }
            / text:(word:word() { word.into() } / quoted()) number:("." number:number() { number })? { Name { text, number } }

        rule quoted() -> String = "\"" letters:("\\" letter:[_] { letter } / [^ '"'])* "\"" { letters.into_iter().collect() }

        rule word() -> &'input str = quiet! { $(['a'..='z' | 'A'..='Z' | '0'..='9' | '_']+) } / expected!("a word")

        rule number<Number: FromStr>() -> Number = digits:$(natural()) {? digits.parse().or(Err("a smaller number")) }

        rule natural() = quiet! { ['0'..='9']+ } / expected!("a number")

        rule comma() = _ "," _

        rule _() = quiet! { ([' ' | '\t' | '\r' | '\n'] / "//" [^ '\n']*)* }
    }
}
