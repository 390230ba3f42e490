//! The state of a program under construction, and the choice between forms.

use crate::forms::{FAMILIES, Family, Weighted};
use crate::model::*;
use fastrand::Rng;

const MOST_STATEMENTS: usize = 7;

/// What the code being written can name.
#[derive(Clone, Default)]
pub struct Scope {
    pub counters: Vec<Counter>,
    pub constants: Vec<Value>,
    pub variables: Vec<Place>,
    pub local_arrays: Vec<Array>,
    /// Inside a function or a closure, where arrays and outer variables are out of reach.
    pub sealed: bool,
    /// How many blocks lie between here and the nearest `for` over a size.
    pub nesting: usize,
}

pub struct Builder {
    pub rng: Rng,
    pub scope: Scope,
    /// Captured arrays.
    pub arrays: Vec<Array>,
    /// Captured scalars.
    pub scalars: Vec<Place>,
    /// Names of the captures that the region may change.
    pub changed: Vec<String>,
    /// Names of the arrays that the current nest uses.
    pub busy: Vec<String>,
    /// Statements before the region.
    pub setup: Vec<String>,
    /// Functions beside the region.
    pub items: Vec<String>,
    /// The most loops over sizes that enclose one statement.
    pub deepest: usize,
    /// Most values have this type, as in real loops.
    usual: Scalar,
    names: usize,
    statements: usize,
    expression_depth: usize,
}

impl Builder {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let usual = if rng.bool() { rng.choice([F32, F64]) } else { rng.choice(INTEGERS) }.unwrap();
        Self {
            rng,
            scope: Scope::default(),
            arrays: Vec::new(),
            scalars: Vec::new(),
            changed: Vec::new(),
            busy: Vec::new(),
            setup: Vec::new(),
            items: Vec::new(),
            deepest: 0,
            usual,
            names: 0,
            statements: 0,
            expression_depth: 0,
        }
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(0..100) < chance
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).expect("there is a choice").clone()
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn number_type(&mut self) -> Scalar {
        match self.rng.u32(0..10) {
            0 => self.one_of(&[F32, F64]),
            1 | 2 => self.one_of(&INTEGERS),
            _ => self.usual,
        }
    }

    pub fn integer_type(&mut self) -> Scalar {
        Some(self.number_type()).filter(|ty| ty.is_integer()).unwrap_or_else(|| self.one_of(&INTEGERS))
    }

    pub fn size(&mut self) -> Extent {
        Extent::Size(self.one_of(&["n", "n", "n", "m", "m", "p"]))
    }

    /// Names that `write` declares are forgotten afterwards.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let written = write(self);
        self.scope = outer;
        written
    }

    /// Writes code that can name only `constants`.
    pub fn sealed<T>(&mut self, constants: Vec<Value>, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.scope = Scope { constants, sealed: true, ..Scope::default() };
            write(this)
        })
    }

    /// Tries the forms of all families, by weight, until one applies.
    pub fn choose<F: Copy + 'static, T>(
        &mut self,
        list: fn(&Family) -> Weighted<F>,
        mut apply: impl FnMut(&mut Self, F) -> Option<T>,
    ) -> Option<T> {
        let mut forms: Vec<(u32, F)> = FAMILIES.iter().flat_map(|family| list(family)).copied().collect();
        while !forms.is_empty() {
            let mut ticket = self.rng.u32(0..forms.iter().map(|(weight, _)| weight).sum());
            let winner =
                forms.iter().position(|&(weight, _)| ticket.checked_sub(weight).map(|left| ticket = left).is_none());
            if let Some(written) = apply(self, forms.swap_remove(winner?).1) {
                return Some(written);
            }
        }
        None
    }

    /// The body of the region.
    pub fn region(&mut self) -> String {
        let mut parts = vec![self.part()];
        while self.statements < MOST_STATEMENTS / 2 && parts.len() < 3 && self.percent(60) {
            parts.push(self.part());
        }
        if self.percent(25) {
            parts.extend(self.choose(|family| family.results, |this, form| form(this)));
        }
        parts.join("\n")
    }

    fn part(&mut self) -> String {
        self.busy.clear();
        self.choose(|family| family.parts, |this, form| form(this)).expect("a nest always applies")
    }

    pub fn statement(&mut self) -> String {
        self.statements += 1;
        self.choose(|family| family.statements, |this, form| form(this)).expect("an assignment always applies")
    }

    /// Whether a statement here may hold further statements.
    pub fn has_room(&self) -> bool {
        self.statements < MOST_STATEMENTS && self.scope.nesting < 2
    }

    /// The inside of a pair of braces.
    pub fn block(&mut self) -> String {
        self.scoped(|this| {
            this.scope.nesting += 1;
            let mut lines = vec![this.statement()];
            while this.has_room() && this.percent(35) {
                lines.push(this.statement());
            }
            lines.join("\n")
        })
    }

    pub fn value(&mut self, ty: Scalar) -> Value {
        if ty == BOOL {
            return Value::any(format!("({})", self.condition()), BOOL);
        }
        self.expression_depth += 1;
        let branches = self.percent([80, 35, 15, 0][self.expression_depth.min(4) - 1]);
        let operation = branches.then(|| self.choose(|family| family.operations, |this, form| form(this, ty)));
        let value = operation.flatten().or_else(|| self.choose(|family| family.operands, |this, form| form(this, ty)));
        self.expression_depth -= 1;
        value.expect("a literal always applies")
    }

    /// A value that may be assigned to a place with this content.
    pub fn value_for(&mut self, content: Content) -> String {
        bare(&self.value(content.ty).reduced_to(content.stored).text).into()
    }

    /// It may need parentheses.
    pub fn condition(&mut self) -> String {
        self.expression_depth += 1;
        let condition = self.choose(|family| family.conditions, |this, form| form(this));
        self.expression_depth -= 1;
        condition.expect("a comparison always applies")
    }

    /// Whether conditions and values should stop growing.
    pub fn is_deep(&self) -> bool {
        self.expression_depth > 2
    }
}
