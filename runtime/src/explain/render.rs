//! An explanation as text, in the style of rustc's diagnostics.

use std::fmt;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::source::Source;
use super::{Access, Dependence, Explanation, Kernel, Location, Refusal, Suggestion, Transfer};
use crate::settings::{Config, Target};

/// With less of its work in parallel, a region gains less than a factor of two.
const LEAST_USEFUL_PERCENT: u8 = 50;

/// It quotes the source file if that can be read, and gives only the places otherwise.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = Source::find(self.location.file);
        let mut groups = vec![self.verdict(source.as_ref())];
        groups.extend(self.other_refusals.iter().map(|each| refusal("and", each, source.as_ref())));
        let (holding_back, harmless): (Vec<_>, Vec<_>) = self.dependences.iter().partition(|each| each.holds_back);
        groups.extend(holding_back.into_iter().chain(harmless).map(|each| dependence(each, source.as_ref())));
        groups.extend(self.suggestions.iter().map(|each| suggestion(each, source.as_ref())));
        out.write_str(&Renderer::plain().render(&groups))
    }
}

impl Explanation {
    fn verdict<'a>(&'a self, source: Option<&'a Source>) -> Group<'a> {
        if let Some(first) = &self.refusal {
            return refusal("this region runs as written:", first, source);
        }
        let mut notes = Vec::new();
        let places = match Config::current().target {
            Target::Cpu => "on all cores",
            _ => {
                notes
                    .extend(self.kernels.iter().enumerate().map(gpu_kernel).chain(self.transfers.iter().map(transfer)));
                if self.cpu_kernels.is_empty() { "on a GPU" } else { "on a GPU or on all cores" }
            }
        };
        notes.extend(self.cpu_kernels.iter().enumerate().map(cpu_kernel));
        let title = match self.parallel_percent {
            Some(percent) if percent < LEAST_USEFUL_PERCENT => Level::WARNING.primary_title(format!(
                "one thread runs most of this region: only about {percent}% of its work is parallel"
            )),
            Some(percent) => Level::NOTE
                .primary_title(format!("this region can run {places}, with about {percent}% of its work in parallel")),
            None if self.kernels.iter().all(|kernel| !kernel.axes.is_empty()) => {
                Level::NOTE.primary_title(format!("this region can run {places}, with each of its kernels in parallel"))
            }
            None => {
                Level::NOTE.primary_title(format!("parts of this region can run {places}, and others have one thread"))
            }
        };
        title
            .element(quote(source, self.location, &[]))
            .elements(notes.into_iter().map(|note| Level::NOTE.message(note)))
    }
}

fn refusal<'a>(lead: &str, refusal: &'a Refusal, source: Option<&'a Source>) -> Group<'a> {
    let title = Level::WARNING.primary_title(format!("{lead} {}", refusal.message));
    let help = refusal.help.iter().map(|help| Level::HELP.message(help));
    title.element(quote(source, refusal.location, &[])).elements(help)
}

/// Whether a loop goes by its place, and not by its counter. No name has a space.
fn is_a_place(name: &str) -> bool {
    name.contains(' ')
}

fn loop_called(name: &str) -> String {
    if is_a_place(name) { format!("the loop at {name}") } else { format!("the loop over `{name}`") }
}

fn quoted(names: &[String]) -> String {
    let one = |name: &String| if is_a_place(name) { loop_called(name) } else { format!("`{name}`") };
    names.iter().map(one).collect::<Vec<_>>().join(", ")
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
    let Dependence { counter, array, earlier, later, is_certain, holds_back, spares_the_rest } = found;
    let iteration = |access: &Access| {
        let one = |(name, value): &(String, i128)| match is_a_place(name) {
            true => format!("iteration {value} of {name}"),
            false => format!("{name} = {value}"),
        };
        access.iteration.iter().map(one).collect::<Vec<_>>().join(", ")
    };
    let describe = |access: &Access| {
        let code = source.and_then(|source| Some(&source.text()[source.range(access.location)?]));
        // An access may have the place of an operator, of a first value or of a whole chain of calls.
        let is_a_place =
            |code: &&str| (code.starts_with('*') || code.ends_with(']')) && code.contains(char::is_alphabetic);
        match code.filter(is_a_place) {
            None if array.is_empty() => "the running result".into(),
            code => format!("`{}`", code.unwrap_or(array)),
        }
    };
    let verb = match (later.writes, is_certain) {
        (false, true) => "reads",
        (false, false) => "may read",
        (true, true) => "overwrites",
        (true, false) => "may overwrite",
    };
    let subject = match (holds_back, spares_the_rest) {
        (true, false) => format!("{} runs in order", loop_called(counter)),
        (true, true) => format!(
            "line {} runs in order, though the rest of {} is parallel",
            later.location.line,
            loop_called(counter)
        ),
        (false, _) => format!("each thread runs {} in order", loop_called(counter)),
    };
    let title = format!(
        "{subject}: {} at {} {verb} what {} {} at {}",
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
    Level::NOTE.secondary_title(title).element(quote(source, later.location, &labels))
}

fn suggestion<'a>(suggestion: &Suggestion, source: Option<&'a Source>) -> Group<'a> {
    let help = |words: String| Group::with_title(Level::HELP.secondary_title(words));
    let one_thread = |cause: &str, place: &Location| {
        let title = Level::NOTE.secondary_title(format!("one thread runs all of this loop, since {cause}"));
        title.element(quote(source, *place, &[]))
    };
    match suggestion {
        Suggestion::Reassociate(name) => help(format!(
            "`#![reassociate]` on the region's first line lets threads share the sum{}, which may change its last bits",
            if name.is_empty() { String::new() } else { format!(" into `{name}`") }
        )),
        Suggestion::Resident => {
            help("on a GPU this call is mostly copies; arrays in an `offload::Resident` stay on the device".into())
        }
        Suggestion::Independent(place) => {
            let words = "if no two iterations touch one element, `#[independent]` makes this loop parallel; each call checks it";
            help(words.into()).element(quote(source, *place, &[]))
        }
        Suggestion::CountedLoop(place) => one_thread("each iteration decides whether there is another", place),
        Suggestion::ComputedBounds(place) => one_thread("its bounds depend on what the region computes", place),
        Suggestion::EarlyExit(place) => one_thread("any iteration may end it", place),
    }
}

fn gpu_kernel((number, kernel): (usize, &Kernel)) -> String {
    let mut text = heading("GPU", number, kernel);
    for (axis, letter) in kernel.axes.iter().zip(['x', 'y', 'z']) {
        let (loops, tile, threads) = (quoted(&axis.loops), axis.tile, axis.threads);
        text += &format!("\n  {loops} along {letter}: {tile} iterations and {threads} threads to a block");
    }
    let lists = [
        ("inside", &kernel.host_loops),
        ("in registers:", &kernel.in_registers),
        ("in shared memory:", &kernel.in_shared_memory),
        ("reduced in parallel:", &kernel.reduced),
    ];
    text + &listed(&lists)
}

fn cpu_kernel((number, kernel): (usize, &Kernel)) -> String {
    let shared_out: Vec<String> = kernel.axes.iter().rev().flat_map(|axis| axis.loops.clone()).collect();
    let lists =
        [("in parallel:", &shared_out), ("inside", &kernel.host_loops), ("reduced in parallel:", &kernel.reduced)];
    heading("CPU", number, kernel) + &listed(&lists)
}

fn heading(processor: &str, number: usize, kernel: &Kernel) -> String {
    let lines = match &kernel.lines[..] {
        [] => String::new(),
        [only] => format!(", for line {only},"),
        [first, .., last] => format!(", for lines {first} to {last},"),
    };
    format!(
        "{processor} kernel {number}{lines} has {}",
        if kernel.axes.is_empty() { "one thread" } else { "many threads" }
    )
}

fn listed(lists: &[(&str, &Vec<String>)]) -> String {
    let filled = lists.iter().filter(|(_, names)| !names.is_empty());
    filled.map(|(what, names)| format!("\n  {what} {}", quoted(names))).collect()
}

fn transfer(Transfer { array, bytes_to_device, bytes_to_host }: &Transfer) -> String {
    format!("`{array}`: {bytes_to_device} bytes in, {bytes_to_host} bytes out")
}
