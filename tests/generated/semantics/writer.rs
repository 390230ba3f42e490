//! Expands templates of Rust code, and collects the parts of a program.
//!
//! | in a template | becomes |
//! |---|---|
//! | `@name` | The name with the topic's number, so that no other topic can touch it. |
//! | `$topic` | A new topic. Like the next three, it is a `u32` that needs no parentheses. |
//! | `$value` | A new topic now and then, and otherwise a leaf. |
//! | `$leaf` | A variable in scope or a literal, perhaps after a change to that variable. |
//! | `$word` | A random input before the region, and a leaf inside it. |
//! | `$salt` | A literal that is new each time. |
//! | `$unique` | The end of a name that no other program in the binary has. |
//! | `$condition`, `$index` | A `bool`, and a `usize` of any size. |
//! | `$device`, `$rival` | `#[offload::device]`: nearly always, and half of the time. |
//! | `$other` | What the topic has bound or offered as `other`, expanded in turn. |
//!
//! A `$name` for which there is no rule stays as it is, since it may be the fragment of a macro. Among the templates
//! of a rule, one that starts with `?` is for [doubtful](Writer::is_doubtful) programs only.

use super::topics;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

pub const DEVICE: &str = "#[offload::device]";

/// One topic that is declined hides the faults of all others in its region, so a program has few nested ones.
const MOST_NESTED_TOPICS: u32 = 2;

/// So many percent of the programs are doubtful.
const DOUBTFUL_SHARE: u32 = 45;

/// A program in pieces, in the order in which they stand.
#[derive(Default)]
pub struct Parts {
    pub items: Vec<String>,
    pub generics: Vec<Generic>,
    /// Statements before the region.
    pub setup: Vec<String>,
    pub fragments: Vec<Fragment>,
    /// The region's statements before its main loop, and after it.
    pub prologue: Vec<String>,
    pub epilogue: Vec<String>,
    /// The members of the region's value.
    pub results: Vec<String>,
    /// Expressions that are compared after the region.
    pub observed: Vec<String>,
}

/// A type parameter of the function around the region, with a parameter that brings values of it.
pub struct Generic {
    pub bound: String,
    pub parameter: String,
    pub argument: String,
}

/// A parameter of the macro around the region.
pub struct Fragment {
    pub matcher: String,
    /// A statement of the macro's caller, which the macro's own tokens cannot see.
    pub declaration: String,
    pub argument: String,
}

/// A `u32` that leaves may use. No topic borrows one while other code runs, so any leaf may change a mutable one.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub is_mutable: bool,
}

#[derive(Clone)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Whether code here can use `i` and what stands before the loop. That of a function or a `move` closure cannot.
    pub sees_outside: bool,
}

impl Scope {
    /// That of a function's body, before its parameters.
    pub const EMPTY: Self = Self { variables: Vec::new(), sees_outside: false };

    pub fn with(mut self, variable: Variable) -> Self {
        self.variables.retain(|shadowed| shadowed.name != variable.name);
        self.variables.push(variable);
        self
    }
}

/// What belongs to the topic that is being written.
#[derive(Default)]
struct Topic {
    number: u32,
    rules: BTreeMap<&'static str, Vec<String>>,
    /// The statements that its block starts with.
    locals: Vec<String>,
}

pub struct Writer {
    seed: u64,
    random: Rng,
    pub parts: Parts,
    pub scope: Scope,
    /// Whether the program may hold what a region is expected to decline, and would get wrong if it did not. The other
    /// programs try to offload.
    pub is_doubtful: bool,
    /// The names of methods that a trait of this program has already.
    pub taken_names: BTreeSet<&'static str>,
    topic: Topic,
    topics_begun: u32,
    nested_topics: u32,
    is_before_region: bool,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let variables = [("x", true), ("seed", false)];
        let variables = variables.map(|(name, is_mutable)| Variable { name: name.into(), is_mutable }).into();
        let mut random = Rng::with_seed(seed);
        Self {
            is_doubtful: random.u32(..100) < DOUBTFUL_SHARE,
            seed,
            random,
            parts: Parts::default(),
            scope: Scope { variables, sees_outside: true },
            taken_names: BTreeSet::new(),
            topic: Topic::default(),
            topics_begun: 0,
            nested_topics: 0,
            is_before_region: false,
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.choice(choices).expect("a choice").clone()
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.random.u32(..100) < chance
    }

    /// As `percent` in a doubtful program, and never in another.
    pub fn dares(&mut self, chance: u32) -> bool {
        self.is_doubtful && self.percent(chance)
    }

    /// The templates that this program may use, without their marks.
    fn allowed(&self, templates: &[&str]) -> Vec<String> {
        let allowed = templates.iter().filter(|template| self.is_doubtful || !template.starts_with('?'));
        allowed.map(|template| template.trim_start_matches('?').into()).collect()
    }

    /// Some of the choices, and at least one, in random order.
    pub fn some_of<T: Clone>(&mut self, choices: &[T], most: usize) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.random.shuffle(&mut chosen);
        chosen.truncate(self.random.usize(1..=most));
        chosen
    }

    /// Makes `$name` stand for `template`.
    pub fn bind(&mut self, name: &'static str, template: &str) {
        self.offer(name, &[template]);
    }

    /// Makes `$name` stand for one of the templates, the same at each use.
    pub fn choose(&mut self, name: &'static str, templates: &[&str]) {
        let template = self.pick(&self.allowed(templates));
        self.bind(name, &template);
    }

    /// Makes `$name` stand for one of the templates, picked anew at each use.
    pub fn offer(&mut self, name: &'static str, templates: &[&str]) {
        self.topic.rules.insert(name, self.allowed(templates));
    }

    pub fn item(&mut self, template: &str) {
        let item = self.within(Scope::EMPTY, template);
        self.parts.items.push(item);
    }

    pub fn setup(&mut self, template: &str) {
        let statement = self.before_region(template);
        self.parts.setup.push(statement);
    }

    pub fn prologue(&mut self, template: &str) {
        let statement = self.outside_loop(template);
        self.parts.prologue.push(statement);
    }

    pub fn epilogue(&mut self, template: &str) {
        let statement = self.outside_loop(template);
        self.parts.epilogue.push(statement);
    }

    pub fn result(&mut self, template: &str) {
        let result = self.outside_loop(template);
        self.parts.results.push(result);
    }

    pub fn observe(&mut self, template: &str) {
        let value = self.before_region(template);
        self.parts.observed.push(value);
    }

    pub fn generic(&mut self, bound: &str, parameter: &str, argument: &str) {
        let [bound, parameter, argument] = [bound, parameter, argument].map(|template| self.before_region(template));
        self.parts.generics.push(Generic { bound, parameter, argument });
    }

    pub fn fragment(&mut self, matcher: &str, declaration: &str, argument: &str) {
        let [matcher, declaration, argument] = [matcher, declaration, argument].map(|part| self.before_region(part));
        self.parts.fragments.push(Fragment { matcher, declaration, argument });
    }

    /// Adds a statement to the start of the topic's block.
    pub fn local(&mut self, template: &str) {
        let statement = self.code(template);
        self.topic.locals.push(statement);
    }

    /// Declares a mutable variable before the region, and compares it afterwards.
    pub fn outer_variable(&mut self, name: &str, value: &str) {
        self.setup(&format!("let mut {name} = {value};"));
        self.observe(name);
    }

    /// Declares a mutable variable, either before the region or in the topic's block.
    pub fn variable(&mut self, name: &str, value: &str) {
        if self.scope.sees_outside && self.percent(50) {
            self.outer_variable(name, value);
        } else {
            self.local(&format!("let mut {name} = {value};"));
        }
    }

    /// The topic's expression: its local statements, and then `template`.
    pub fn block(&mut self, template: &str) -> String {
        let tail = self.code(template);
        match mem::take(&mut self.topic.locals).join("\n") {
            locals if locals.is_empty() && !template.contains(';') => format!("({tail})"),
            locals => format!("({{\n{locals}\n{tail}\n}})"),
        }
    }

    /// A block that runs one to three of the `steps`, which stir `@sum`, and ends in `tail`.
    pub fn steps(&mut self, steps: &[&str], tail: &str) -> String {
        self.offer("step", steps);
        let steps = "$step\n".repeat(self.random.usize(1..=3));
        self.block(&format!("let mut @sum = $salt;\n{steps}{tail}"))
    }

    pub fn within(&mut self, scope: Scope, template: &str) -> String {
        let enclosing = mem::replace(&mut self.scope, scope);
        let code = self.code(template);
        self.scope = enclosing;
        code
    }

    /// A variable of this topic, for a [`Scope`].
    pub fn named(&mut self, template: &str, is_mutable: bool) -> Variable {
        Variable { name: self.code(template), is_mutable }
    }

    fn outside_loop(&mut self, template: &str) -> String {
        self.within(Scope::EMPTY.with(Variable { name: "seed".into(), is_mutable: false }), template)
    }

    fn before_region(&mut self, template: &str) -> String {
        self.is_before_region = true;
        let code = self.within(Scope::EMPTY, template);
        self.is_before_region = false;
        code
    }

    pub fn code(&mut self, mut template: &str) -> String {
        let mut code = String::new();
        while let Some(start) = template.find(['$', '@']) {
            let (sigil, rest) = template[start..].split_at(1);
            let length = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
            let name = &rest[..length];
            code += &template[..start];
            code += &match sigil {
                _ if name.is_empty() => sigil.into(),
                "@" => format!("{name}{}", self.topic.number),
                _ => self.placeholder(name),
            };
            template = &rest[length..];
        }
        code + template
    }

    fn placeholder(&mut self, name: &str) -> String {
        let template = match name {
            "topic" => return self.new_topic(),
            "value" if self.nested_topics < MOST_NESTED_TOPICS && self.percent(12) => {
                self.nested_topics += 1;
                "$topic"
            }
            "word" if self.is_before_region => "case.word()",
            "value" | "word" | "leaf" => return self.leaf(),
            "salt" => return format!("{}u32", self.random.u32(2..100_000)),
            "unique" => return format!("_{}", self.seed),
            "condition" => self.pick(&["($value % 2 == 0)", "($value % 3 != 1)", "($value < $leaf)"]),
            "index" if self.scope.sees_outside && self.percent(60) => "i",
            "index" => "($value as usize)",
            "device" if !self.dares(5) => DEVICE,
            "rival" if self.percent(50) => DEVICE,
            "device" | "rival" => "",
            _ => {
                let Some(templates) = self.topic.rules.get(name).cloned() else { return format!("${name}") };
                let template = self.pick(&templates);
                return self.code(&template);
            }
        };
        self.code(template)
    }

    fn new_topic(&mut self) -> String {
        self.topics_begun += 1;
        let enclosing = mem::replace(&mut self.topic, Topic { number: self.topics_begun, ..Topic::default() });
        let code = topics::any(self);
        self.topic = enclosing;
        code
    }

    fn leaf(&mut self) -> String {
        let Some(Variable { name, is_mutable }) = self.random.choice(&self.scope.variables).cloned() else {
            return self.code("$salt");
        };
        match self.random.u8(..20) {
            0 => self.code("$salt"),
            1 if !name.starts_with("r#") => format!("r#{name}"),
            2..5 if is_mutable => self.code(&format!("({{ {name} = {name}.wrapping_add($salt); {name} }})")),
            5..9 if self.scope.sees_outside => format!("({name} ^ i as u32)"),
            _ => name,
        }
    }
}
