//! Conditions on lines: how each usually goes, and what it takes to make it go one way throughout a span.

use super::lines::{Line, Prelude, Steady, Sum};

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Steady(Steady),
    NotNegative(Line),
    Zero(Line),
    Not(Box<Self>),
    All(Vec<Self>),
}

impl Condition {
    pub fn negated(self) -> Self {
        if let Self::Not(inner) = self { *inner } else { Self::Not(self.into()) }
    }

    pub fn any(parts: Vec<Self>) -> Self {
        Self::All(parts.into_iter().map(Self::negated).collect()).negated()
    }

    /// Whether it depends on the loop's counter.
    pub fn has_lines(&self) -> bool {
        match self {
            Self::Steady(_) => false,
            Self::NotNegative(_) | Self::Zero(_) => true,
            Self::Not(inner) => inner.has_lines(),
            Self::All(parts) => parts.iter().any(Self::has_lines),
        }
    }

    /// The number of its comparisons.
    pub fn size(&self) -> usize {
        match self {
            Self::Not(inner) => inner.size(),
            Self::All(parts) => parts.iter().map(Self::size).sum(),
            _ => 1,
        }
    }

    /// `None` if nothing says, as for an option of the user's. `hint`: the outcome that the code around it suggests.
    pub fn usual(&self, hint: Option<bool>) -> Option<bool> {
        match self {
            Self::Steady(Steady { typical, .. }) if typical.moves => Some(typical.passes(|value| value != 0, hint)),
            Self::Steady(steady) => steady.as_constant().map(|value| value != 0),
            Self::NotNegative(line) => Some(line.typical.passes(|value| value >= 0, hint)),
            Self::Zero(_) => Some(false),
            Self::Not(inner) => inner.usual(hint.map(|holds| !holds)).map(|holds| !holds),
            Self::All(parts) => {
                let outcomes: Vec<Option<bool>> = parts.iter().map(|part| part.usual(hint)).collect();
                if outcomes.contains(&Some(false)) {
                    Some(false)
                } else {
                    outcomes.iter().all(Option::is_some).then_some(true)
                }
            }
        }
    }

    /// Sums that give it this outcome wherever none of them is negative. `None` if no long span could.
    pub fn needs(&self, outcome: bool, hint: Option<bool>, prelude: &mut Prelude<'_>) -> Option<Vec<Sum>> {
        let with = |line: &Line, own: Sum| Some([line.needs.clone(), vec![own]].concat());
        match self {
            Self::Steady(steady) => match steady.as_constant() {
                Some(value) => ((value != 0) == outcome).then(Vec::new),
                None => Some(vec![prelude.truth(steady.value.clone(), outcome)]),
            },
            Self::NotNegative(line) => with(line, if outcome { line.sum.clone() } else { line.sum.opposite() }),
            Self::Zero(_) if outcome => None,
            Self::Zero(line) if line.typical.passes(|value| value < 0, None) => with(line, line.sum.opposite()),
            Self::Zero(line) => with(line, line.sum.plus(-1, &Sum::constant(1))),
            Self::Not(inner) => inner.needs(!outcome, hint.map(|holds| !holds), prelude),
            Self::All(parts) if outcome => parts
                .iter()
                .map(|part| part.needs(true, hint, prelude))
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat()),
            Self::All(parts) => parts.iter().find(|part| part.usual(hint) == Some(false))?.needs(false, hint, prelude),
        }
    }
}
