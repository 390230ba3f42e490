//! An explanation as text, in the style of rustc's diagnostics.

use std::fmt;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::source::Source;
use super::{Access, Dependence, Explanation, Kernel, Location, Suggestion, Transfer};

/// It quotes the source file if that can be read, and gives only the places otherwise.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = Source::find(self.location.file);
        let mut groups = vec![self.verdict(source.as_ref())];
        groups.extend(self.dependences.iter().map(|each| dependence(each, source.as_ref())));
        groups.extend(self.suggestions.iter().map(|each| suggestion(each, source.as_ref())));
        out.write_str(&Renderer::plain().render(&groups))
    }
}

impl Explanation {
    fn verdict<'a>(&'a self, source: Option<&'a Source>) -> Group<'a> {
        if let Some(refusal) = &self.refusal {
            let title = Level::WARNING.primary_title(format!("this region runs as written: {}", refusal.message));
            let help = refusal.help.iter().map(|help| Level::HELP.message(help));
            return title.element(quote(source, refusal.location, &[])).elements(help);
        }
        let notes = self.kernels.iter().enumerate().map(kernel).chain(self.transfers.iter().map(transfer));
        let title = Level::NOTE.primary_title("this region can run on a GPU");
        title.element(quote(source, self.location, &[])).elements(notes.map(|note| Level::NOTE.message(note)))
    }
}

/// The code at `place`, or at each of `labels` if there are any.
fn quote<'a>(source: Option<&'a Source>, place: Location, labels: &[(Location, String)]) -> Element<'a> {
    let Some((source, range)) = source.and_then(|source| Some((source, source.range(place)?))) else {
        let origin = Origin::path(place.file).line(place.line as usize);
        return place.column.into_iter().fold(origin, |origin, column| origin.char_column(column as usize)).into();
    };
    let labelled = labels.iter().filter_map(|(at, label)| {
        let kind = if *at == place { AnnotationKind::Primary } else { AnnotationKind::Context };
        Some(kind.span(source.range(*at)?).label(label.clone()))
    });
    let bare = labels.is_empty().then(|| AnnotationKind::Primary.span(range));
    Snippet::source(source.text()).path(place.file).annotations(labelled.chain(bare)).into()
}

fn dependence<'a>(found: &Dependence, source: Option<&'a Source>) -> Group<'a> {
    let Dependence { counter, array, earlier, later, is_certain } = found;
    let iteration = |access: &Access| {
        access.iteration.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    };
    let describe = |access: &Access| {
        let code = source.and_then(|source| Some(&source.text()[source.range(access.location)?]));
        // An access may have the place of its operator, which says less than the array's name.
        code.filter(|code| code.contains(char::is_alphabetic)).unwrap_or(array).to_owned()
    };
    let verb = match (later.writes, is_certain) {
        (false, true) => "reads",
        (false, false) => "may read",
        (true, true) => "overwrites",
        (true, false) => "may overwrite",
    };
    let title = format!(
        "the loop over `{counter}` runs in order: `{}` at {} {verb} what `{}` {} at {}",
        describe(later),
        iteration(later),
        describe(earlier),
        if earlier.writes { "wrote" } else { "read" },
        iteration(earlier),
    );
    let label =
        |access: &Access| format!("{} at {}", if access.writes { "written" } else { "read" }, iteration(access));
    let labels = match earlier.location == later.location {
        true => vec![(later.location, format!("{}, then {}", label(earlier), label(later)))],
        false => vec![(earlier.location, label(earlier)), (later.location, label(later))],
    };
    let help = "if no two iterations touch one element, put `#[independent]` on the loop; each call checks it";
    let help = (!is_certain).then(|| Level::HELP.message(help));
    Level::NOTE.secondary_title(title).element(quote(source, later.location, &labels)).elements(help)
}

fn suggestion<'a>(suggestion: &Suggestion, source: Option<&'a Source>) -> Group<'a> {
    let titled = |words: String| Group::with_title(Level::HELP.secondary_title(words));
    match suggestion {
        Suggestion::Reassociate(name) => titled(format!(
            "`#![reassociate]` on the region's first line lets threads share the sum into `{name}`, \
             which may change its last bits"
        )),
        Suggestion::Resident => {
            titled("this call is mostly copies; arrays in an `offload::Resident` stay on the device".into())
        }
        Suggestion::CountedLoop(place) => {
            let words = "the end of this loop is not known when it starts, so one thread runs all of it; \
                         write it as a `for` over a range with no `break`, or put the region inside it";
            titled(words.into()).element(quote(source, *place, &[]))
        }
    }
}

fn kernel((number, kernel): (usize, &Kernel)) -> String {
    let quoted = |names: &[String]| names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let mut text = format!("kernel {number}{}", if kernel.axes.is_empty() { " has one thread" } else { ":" });
    for (axis, letter) in kernel.axes.iter().zip(['x', 'y', 'z']) {
        let (loops, tile, threads) = (quoted(&axis.loops), axis.tile, axis.threads);
        text += &format!("\n  {loops} along {letter}: {tile} iterations and {threads} threads to a block");
    }
    let lists = [
        ("inside the loops over", &kernel.host_loops),
        ("in registers:", &kernel.in_registers),
        ("in shared memory:", &kernel.in_shared_memory),
        ("reduced in parallel:", &kernel.reduced),
    ];
    for (what, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        text += &format!("\n  {what} {}", quoted(names));
    }
    text
}

fn transfer(Transfer { array, bytes_to_device, bytes_to_host }: &Transfer) -> String {
    format!("`{array}`: {bytes_to_device} bytes in, {bytes_to_host} bytes out")
}
