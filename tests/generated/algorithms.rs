//! Inductions, reductions as written, scans, searches and scatters, with panics and jumps in them, alone or under a loop
//! that the host must run. Free-form programs almost never hit on any of these.

use fastrand::Rng;

/// All programs have the same variables. `w` holds whole numbers, whose sums are exact in any order.
const SETUP: &str = "let len = n * m;
let (mut x, mut y): (Vec<f32>, Vec<f32>) = (case.values(len, 0, 1), case.values(len, 0, 1));
let (k, mut z): (Vec<i32>, Vec<i32>) = (case.values(len, -99, 99), case.values(len, -9, 9));
let (u, mut v): (Vec<u32>, Vec<u32>) = (case.values(len, 1, 50), case.values(len, 0, 9));
let to: Vec<usize> = case.values(len, 0, len as i128 - 1);
let (starts, mut w) = (case.row_starts(len / 6), vec![1.0_f64; len]);
let (mut kept, mut best, mut place, mut sum): (Vec<i32>, f32, usize, i64) = (case.values(p, -5, 5), case.value(0, 1), 0, 3);";
const CHANGED: &str = "x, y, z, v, w, kept, best, place, sum";

/// The statements that set up the variables, and the call of `compare!`.
pub fn program(seed: u64) -> (String, String) {
    let mut writer = Writer { random: Rng::with_seed(seed), reassociates: false, is_repeated: false, has_grown: false };
    let body = writer.region();
    let option = if writer.reassociates { "#![reassociate] " } else { "" };
    (SETUP.into(), format!("support::compare!([{CHANGED}] {option}{{\n{body}\nSome(0_usize)\n}})"))
}

struct Writer {
    random: Rng,
    reassociates: bool,
    /// The forms lie in a loop.
    is_repeated: bool,
    /// A region may change the length of a `Vec` only once.
    has_grown: bool,
}

impl Writer {
    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn region(&mut self) -> String {
        self.is_repeated = self.random.u8(..4) == 0;
        let forms: Vec<String> = (0..self.random.usize(1..=2)).map(|_| format!("{{\n{}\n}}", self.form())).collect();
        let forms = forms.join("\n");
        if !self.is_repeated {
            return forms;
        }
        let swap = self.one_of(&[
            "",
            "",
            "std::mem::swap(&mut x, &mut y);",
            "if place % 2 == 0 {\nstd::mem::swap(&mut x, &mut y);\n}",
        ]);
        let leave = self.one_of(&["break", "return Some(round)", "continue"]);
        match self.random.u8(..3) {
            0 => format!("for round in 0..steps {{\n{forms}\nif sum % 3 == 1 {{\n{leave};\n}}\n{swap}\n}}"),
            1 => format!("let mut round = 1;\nwhile round <= steps {{\n{forms}\n{swap}\nround *= 2;\n}}"),
            _ => format!(
                "let mut round = 0;\nloop {{\nround += 1;\n{forms}\n{swap}\nif round > steps || best > 1.49 {{\nbreak;\n}}\n}}"
            ),
        }
    }

    fn form(&mut self) -> String {
        match self.random.u8(..9) {
            0 => self.induction(),
            1 => self.best_item(),
            2 => self.reduction(),
            3 => self.scan(),
            4 => self.packing(),
            5 => self.search(),
            6 => self.scatter(),
            7 => self.irregular(),
            _ => self.false_dependence(),
        }
    }

    fn condition(&mut self) -> &'static str {
        self.one_of(&["x[i] > 0.5", "k[i] % 3 == 0", "u[i] < 9", "x[i] < 0.0 && u[i] > 20", "i % 5 != 2", "k[i] == 7"])
    }

    /// True of few iterations, or of none.
    fn rarity(&mut self) -> &'static str {
        self.one_of(&[
            "x[i] > 1.499",
            "k[i] == 99 && u[i] < 9",
            "to[i] == 3",
            "i == 3000",
            "1000 / u[i] == 7",
            "k[to[i]] * k[i] > 9700",
        ])
    }

    /// A loop over `i` with these statements, among which there may be one that can panic or leave.
    fn over(&mut self, range: &str, statements: &[&str]) -> String {
        let mut statements: Vec<String> = statements.iter().map(|&statement| statement.into()).collect();
        let hazard = match self.random.u8(..12) {
            0 => "assert!(u[i] <= 50);".into(),
            1 => "let _quotient = k[to[i]] / u[i] as i32;".into(),
            2 => format!(
                "if {} {{\n{};\n}}",
                self.rarity(),
                self.one_of(&["break", "return Some(i)", "place = i;\nbreak"])
            ),
            3 if self.random.bool() => "(u[i] + k[i].unsigned_abs() % 2).checked_mul(85_000_000)?;".into(),
            4 if self.random.bool() => format!("if {} {{\ncontinue;\n}}", self.condition()),
            _ => String::new(),
        };
        statements.insert(self.random.usize(..=statements.len()), hazard);
        format!("for i in {range} {{\n{}\n}}", statements.join("\n"))
    }

    fn along(&mut self, statements: &[&str]) -> String {
        let range = self.one_of(&[
            "0..len",
            "0..len",
            "0..len",
            "(0..len).rev()",
            "3..len",
            "0..k.len()",
            "(1..len).step_by(2)",
        ]);
        self.over(range, statements)
    }

    fn induction(&mut self) -> String {
        let condition = self.condition();
        match self.random.u8(..7) {
            5 => {
                let test = self.one_of(&["i > 0", "i >= 2", "p % 4 < i"]);
                format!("let mut i = len;\nwhile {test} {{\ni -= 1;\nz[i] = k[i] / 2;\n}}\nplace = i;")
            }
            0 => format!("let mut at = 1;\n{}\nplace = at;", self.over("0..len / 3", &["y[at] = x[i];", "at += 3;"])),
            1 => format!("let mut at = len;\n{}", self.along(&["at -= 1;", "z[at] = k[i];"])),
            2 => {
                let inner = self.one_of(&["0..i", "0..=i", "i..n.min(m)", "0..u[i] as usize % 3"]);
                let row = format!("for j in {inner} {{\ny[at] = x[i] + x[j];\nat += 1;\n}}");
                format!("let mut at = 0;\n{}\nplace = at;", self.over("0..n.min(m)", &[&row]))
            }
            3 => {
                let arms =
                    format!("if {condition} {{\nz[at] = 1;\nat += 1;\n}} else {{\nat += 1;\nz[at - 1] = k[i];\n}}");
                format!("let mut at = 0;\n{}", self.along(&[&arms]))
            }
            4 => {
                let (test, step) =
                    (self.one_of(&["i < len", "i + 1 < len", "len > i", "i + 2 <= len"]), self.random.u8(1..4));
                let leave =
                    if self.random.bool() { format!("if {} {{\nbreak;\n}}", self.rarity()) } else { String::new() };
                format!("let mut i = p % 3;\nwhile {test} {{\n{leave}\nz[i] = k[i] * 2;\ni += {step};\n}}\nplace = i;")
            }
            _ => {
                let body = ["y[i] = x[i] - before + older + x[at];", "older = before;", "before = x[i];", "at = i;"];
                format!("let (mut before, mut older, mut at) = (best, 0.5, 0);\n{}\nbest = older;", self.along(&body))
            }
        }
    }

    fn best_item(&mut self) -> String {
        let (order, filter) = (self.one_of(&["<", "<=", ">", ">="]), self.condition());
        let test = match self.random.u8(..5) {
            0 => format!("best {order} x[i]"),
            1 => format!("!(x[i] {order} best)"),
            2 => format!("{filter} && x[i] {order} best"),
            _ => format!("x[i] {order} best"),
        };
        let method = self.one_of(&["min", "max"]);
        match self.random.u8(..10) {
            7 => format!("place = (0..len).{method}_by_key(|&i| (u[i] / 9, k[i] / 9))?;"),
            8 => self.along(&[&format!(
                "if (x[i].round(), i) {order} (best, place) {{\n(best, place) = (x[i].round(), i);\n}}"
            )]),
            9 => {
                let rank = "(u[i] / 9) as i64";
                self.along(&[&format!(
                    "if {rank} > sum || ({rank} == sum && {test}) {{\n(sum, best, place) = ({rank}, x[i], i);\n}}"
                )])
            }
            0 => self.along(&[&format!("if {test} {{\nbest = x[i];\n}}")]),
            1 => self.along(&[&format!("if {test} {{\nbest = x[i];\nplace = i;\n}}")]),
            2 => self.along(&[&format!("if {test} {{\nbest = x[i];\n}}"), "y[i] = best;"]),
            3 => format!("place = 0;\n{}", self.along(&[&format!("if k[i] {order} k[place] {{\nplace = i;\n}}")])),
            4 => format!("place = (0..len).filter(|&i| {filter}).{method}_by_key(|&i| k[i] * 2)?;"),
            5 => format!("place = x.iter().enumerate().{method}_by(|a, b| a.1.partial_cmp(b.1).unwrap())?.0;"),
            _ => format!("best = x.iter().copied().{method}_by(|a, b| a.total_cmp(b)).unwrap_or(2.0);"),
        }
    }

    fn reduction(&mut self) -> String {
        let condition = self.condition();
        match self.random.u8(..5) {
            0 => self.along(&[&format!("if {condition} {{\nplace = i;\nbest = x[i];\n}}")]),
            1 => self.along(&["sum = sum + k[i] as i64 - u[i] as i64;"]),
            2 => self.along(&[&format!("if {condition} {{\nsum += 2;\n}} else {{\nsum -= k[i] as i64;\n}}"), "place ^= i;"]),
            3 => "(sum, best) = k.iter().zip(&x).fold((sum, best), |(s, b), (&k, &x)| (s + k as i64, if x > b { x } else { b }));".into(),
            _ => {
                let update = "pair = Pair(if x[i] < pair.0 { x[i] } else { pair.0 }, pair.1 + k[i]);";
                format!("let mut pair = Pair(best, 0);\n{}\n(best, sum) = (pair.0, pair.1 as i64);", self.along(&[update]))
            }
        }
    }

    fn scan(&mut self) -> String {
        let condition = self.condition();
        match self.random.u8(..7) {
            0 => {
                let update = self.one_of(&[
                    "total += k[i];",
                    "total ^= k[i];",
                    "total = total.max(k[i]);",
                    "total = total.wrapping_mul(k[i] | 1);",
                ]);
                let body = if self.random.bool() { [update, "z[i] = total;"] } else { ["z[i] = total;", update] };
                format!("let mut total = 1_i32;\n{}\nsum = total as i64;", self.along(&body))
            }
            1 if !self.is_repeated => self.over("1..len", &["v[i] += v[i - 1];"]),
            2 => self.over("(1..len).rev()", &["z[i - 1] = z[i] - k[i];"]),
            3 => {
                let reset = format!("if {condition} {{\ntotal = 0;\n}}");
                format!("let mut total = 0;\n{}", self.along(&[&reset, "total += u[i];", "v[i] = total;"]))
            }
            4 => {
                self.reassociates = true;
                format!("let mut total = 0.5;\n{}", self.along(&["total += (k[i] % 100) as f64;", "w[i] = total;"]))
            }
            5 => {
                let item = self.one_of(&["Some(*total)", "(*total < 900).then_some(*total)"]);
                let totals = format!("k.iter().scan(0, |total, &k| {{\n*total += k;\n{item}\n}})");
                format!("for (out, total) in z.iter_mut().zip({totals}) {{\n*out = total;\n}}")
            }
            _ => self.along(&["sum += u[i] as i64;", "place += (sum & 1) as usize;", "v[i] = place as u32;"]),
        }
    }

    fn packing(&mut self) -> String {
        let (condition, may_grow) =
            (self.condition(), !self.is_repeated && !std::mem::replace(&mut self.has_grown, true));
        match self.random.u8(..8) {
            0 if may_grow => self.along(&[&format!("if {condition} {{\nkept.push(k[i]);\n}}")]),
            1 if may_grow => "kept.retain(|&item| 100 / (item + 6) > 15);".into(),
            2 => format!(
                "let some: Vec<i32> = (0..len).filter(|&i| {condition}).map(|i| k[i] * 3).collect();\n\
                 for (out, item) in z.iter_mut().zip(&some) {{\n*out = *item;\n}}\nplace = some.len();"
            ),
            3 => "let (low, high): (Vec<i32>, Vec<i32>) = k.iter().partition(|&&k| k < 20);\n\
                  z[..low.len()].copy_from_slice(&low);\nsum = *high.last()? as i64;"
                .into(),
            4 => format!(
                "let (first, second): (Vec<f32>, Vec<u32>) = (0..len).filter(|&i| {condition}).map(|i| (x[i], u[i])).unzip();\n\
                 for at in 0..first.len() {{\ny[at] = first[at] + second[at] as f32;\n}}"
            ),
            5 => format!("place = 0;\n{}", self.over("0..len", &["if z[i] > 0 {\nz[place] = z[i];\nplace += 1;\n}"])),
            6 => {
                let ends = format!(
                    "if {condition} {{\nz[front] = k[i];\nfront += 1;\n}} else {{\nback -= 1;\nv[back] = u[i];\n}}"
                );
                format!("let (mut front, mut back) = (0, len);\n{}", self.along(&[&ends]))
            }
            _ => format!(
                "place = 0;\n{}",
                self.along(&[&format!("if {condition} {{\ny[place] = x[i];\nplace += 1;\n}}")])
            ),
        }
    }

    fn search(&mut self) -> String {
        let (rarity, leave) = (self.rarity(), self.one_of(&["break", "return Some(i)", "return None"]));
        let test = format!("if {rarity} {{\nplace = i;\n{leave};\n}}");
        match self.random.u8(..7) {
            0 => format!("place = (0..len).find(|&i| {rarity}).unwrap_or(len);"),
            1 => format!(
                "place = (0..len).{}(|i| {rarity})?;",
                self.one_of(&["position", "rposition", "rev().position"])
            ),
            2 => format!("sum = (0..len).take_while(|&i| !({rarity})).map(|i| k[i] as i64).sum::<i64>();"),
            3 => self.along(&["z[i] += k[i];", &test, "y[i] = x[i];"]),
            4 => self.along(&["sum += k[i] as i64;", &test]),
            5 => format!(
                "'rows: for row in 0..n {{\nfor column in 0..m {{\nlet i = row * m + column;\nif {rarity} {{\nplace = i;\nbreak 'rows;\n}}\n}}\n}}"
            ),
            _ => self.along(&[&test]),
        }
    }

    fn scatter(&mut self) -> String {
        let condition = self.condition();
        match self.random.u8(..7) {
            0 => self.along(&["y[to[i]] = x[i];"]),
            1 => self.along(&[&format!("if {condition} {{\nz[u[i] as usize % len] = k[i];\n}}"), "y[to[i]] = 1.0;"]),
            2 => self.along(&["z[to[i]] = z[to[i]] / 2 - k[i];"]),
            3 => self.along(&["z[(i * 11) % len] += z[to[i]] % 2;"]),
            4 => {
                let update = self.one_of(&["v[to[i]] += u[i];", "z[to[i]] ^= k[i];"]);
                self.along(&[update])
            }
            5 => {
                self.reassociates = true;
                self.along(&["w[to[i] / 9] += (k[i] % 100) as f64;"])
            }
            _ => self.along(&["v[to[i]] = u[i];", "v[to[len - 1 - i]] = 0;"]),
        }
    }

    fn irregular(&mut self) -> String {
        let body = match self.random.u8(..4) {
            0 => {
                return self.over(
                    "0..len / 6",
                    &["for at in starts[i]..starts[i + 1].min(len) {\nz[at] = z[at] / 2 + k[i];\n}"],
                );
            }
            1 => "for at in 0..len / 2 - to[i] / 4 {\ny[i * (len / 2) + at] = x[at];\n}",
            2 => "for at in 0..len / 2 {\nz[to[i] / 2 + at] = z[to[i] / 2 + at] / 2 + k[at];\n}",
            _ => "for room in (u[i] as usize..len).rev() {\nv[room] = v[room].max(v[room - u[i] as usize] + u[i]);\n}",
        };
        self.over("0..steps.min(2).min(len)", &[body])
    }

    fn false_dependence(&mut self) -> String {
        match self.random.u8(..7) {
            5 => self.over("1..len.saturating_sub(1)", &["y[i] = x[i - 1];", "x[i] = 0.5 * x[i + 1];"]),
            6 => self.along(&["z[i] = z[3 % len] / 2 + z[0] / 2 + k[i];"]),
            0 => self.over("0..len.saturating_sub(2)", &["z[i] = z[i + 2] - z[i + 1] + k[i];"]),
            1 => self.over("0..len", &["z[i] = z[len - 1 - i] + k[i];"]),
            2 => self.over("0..len", &["z[i] = z[len / 2] + k[i];"]),
            3 => self.over("(1..len).rev()", &["y[i] = y[i - 1];", "v[i] = u[i];"]),
            _ => {
                let gap = self.one_of(&["p.min(len / 2)", "len / 2", "to[0] / 2"]);
                format!(
                    "if len > 0 {{\nlet gap = {gap};\n{}\n}}",
                    self.over("0..len / 2", &["z[i + gap] = z[i] / 2 + 1;"])
                )
            }
        }
    }
}
