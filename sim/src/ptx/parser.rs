//! A recursive-descent parser for PTX.

use super::lexer::{self, Token};
use super::{Argument, Function, Instruction, Module, Newest, Number, Statement, Variable, space_named, type_named};
use crate::error::{PtxError, PtxProblem};

type Parsed<T> = Result<T, PtxError>;

pub fn parse(text: &str, newest: Newest) -> Parsed<Module<'_>> {
    Parser { tokens: lexer::tokens(text)?, position: 0 }.module(newest)
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, u32)>,
    position: usize,
}

impl<'a> Parser<'a> {
    fn module(&mut self, newest: Newest) -> Parsed<Module<'a>> {
        let mut module = Module::default();
        self.header(newest)?;
        loop {
            match self.peek() {
                Token::End => return Ok(module),
                Token::Directive("visible" | "extern" | "weak" | "common") => self.advance(),
                Token::Directive("address_size" | "file" | "pragma") => self.skip_line(),
                Token::Directive("section") => self.skip_past(b'}')?,
                Token::Directive("entry" | "func") => module.functions.extend(self.function()?),
                _ => {
                    module.variables.push(self.variable()?);
                    self.expect(b';', "`;`")?;
                }
            }
        }
    }

    fn header(&mut self, newest: Newest) -> Parsed<()> {
        let version = match (self.eat_token(Token::Directive("version")), self.peek()) {
            (true, Token::Numeral(version)) => version.split_once('.'),
            _ => None,
        };
        let version = version.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
        if version.ok_or_else(|| self.expected("`.version`"))? > newest.version {
            return Err(self.error(PtxProblem::NewerVersion));
        }
        self.advance();
        let target = match (self.eat_token(Token::Directive("target")), self.peek()) {
            (true, Token::Word(target)) => target.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok(),
            _ => None,
        };
        if target.ok_or_else(|| self.expected("`.target`"))? > newest.target {
            return Err(self.error(PtxProblem::NewerTarget));
        }
        self.skip_line();
        Ok(())
    }

    /// `None` for a declaration without a body.
    fn function(&mut self) -> Parsed<Option<Function<'a>>> {
        let mut function = Function { is_kernel: self.peek() == Token::Directive("entry"), ..Function::default() };
        self.advance();
        if self.eat(b'(') {
            function.results = self.list(b')', Self::variable)?;
        }
        function.name = self.word()?;
        if self.eat(b'(') {
            function.parameters = self.list(b')', Self::variable)?;
        }
        while let Token::Directive(directive) = self.peek() {
            self.advance();
            match directive {
                "maxntid" => function.max_block = Some(self.extents()?),
                "reqntid" => function.required_block = Some(self.extents()?),
                "minnctapersm" | "maxnreg" => _ = self.count()?,
                "pragma" => self.skip_past(b';')?,
                "noreturn" => {}
                _ => return Err(self.expected("a known directive of a function")),
            }
        }
        if self.eat(b';') {
            return Ok(None);
        }
        self.expect(b'{', "a function's body")?;
        function.body = self.statements()?;
        Ok(Some(function))
    }

    fn extents(&mut self) -> Parsed<[u32; 3]> {
        let mut extents = [self.count()?, 1, 1];
        for extent in &mut extents[1..] {
            if self.eat(b',') {
                *extent = self.count()?;
            }
        }
        Ok(extents)
    }

    fn variable(&mut self) -> Parsed<Variable<'a>> {
        let line = self.line();
        let (mut space, mut element, mut align, mut is_pointer) = (None, None, None, false);
        while let Token::Directive(directive) = self.peek() {
            self.advance();
            match directive {
                // After `.ptr`, a space and an alignment describe what is pointed at.
                "ptr" => is_pointer = true,
                "align" if is_pointer => _ = self.count()?,
                "align" => align = Some(self.count()?.max(1)),
                _ => match (space_named(directive), type_named(directive)) {
                    (Some(named), _) => space = space.or(Some(named)),
                    (_, Some(named)) => element = Some(named),
                    _ => return Err(self.expected("a known space or type")),
                },
            }
        }
        let (space, element) = space.zip(element).ok_or_else(|| self.expected("a declaration"))?;
        let name = self.word()?;
        let mut bytes = Some(element.bytes());
        while self.eat(b'[') {
            let length = if self.peek() == Token::Symbol(b']') { None } else { Some(self.count()?) };
            bytes = bytes.zip(length).map(|(bytes, length)| bytes.saturating_mul(length));
            self.expect(b']', "`]`")?;
        }
        let initial = match self.eat(b'=').then(|| self.argument()).transpose()? {
            Some(Argument::List(values)) => values,
            value => value.into_iter().collect(),
        };
        Ok(Variable { name, space, element, align: align.unwrap_or(element.bytes()), bytes, initial, line })
    }

    /// The statements up to and including a closing brace.
    fn statements(&mut self) -> Parsed<Vec<Statement<'a>>> {
        let mut body = Vec::new();
        while !self.eat(b'}') {
            match self.peek() {
                Token::Symbol(b';') => self.advance(),
                Token::Symbol(b'{') => {
                    self.advance();
                    body.push(Statement::Scope(self.statements()?));
                }
                Token::Directive("loc") => self.skip_line(),
                Token::Directive("pragma") => self.skip_past(b';')?,
                Token::Directive("reg") => {
                    while matches!(self.peek(), Token::Directive(_)) {
                        self.advance();
                    }
                    body.extend(self.list(b';', Self::registers)?);
                }
                Token::Directive(_) => body.push(Statement::Variable(self.variable()?)),
                Token::Word(_) if self.tokens[self.position + 1].0 == Token::Symbol(b':') => body.push(self.label()?),
                _ => body.push(Statement::Instruction(self.instruction()?)),
            }
        }
        Ok(body)
    }

    fn registers(&mut self) -> Parsed<Statement<'a>> {
        let name = self.word()?;
        let count = self.eat(b'<').then(|| self.count()).transpose()?;
        if count.is_some() {
            self.expect(b'>', "`>`")?;
        }
        Ok(Statement::Registers { name, count })
    }

    fn label(&mut self) -> Parsed<Statement<'a>> {
        let name = self.word()?;
        self.advance();
        if self.eat_token(Token::Directive("branchtargets")) {
            return Ok(Statement::BranchTargets { name, labels: self.list(b';', Self::word)? });
        }
        Ok(Statement::Label(name))
    }

    fn instruction(&mut self) -> Parsed<Instruction<'a>> {
        let line = self.line();
        let guard = self.eat(b'@').then(|| self.argument()).transpose()?;
        Ok(Instruction { guard, opcode: self.word()?, arguments: self.list(b';', Self::argument)?, line })
    }

    fn argument(&mut self) -> Parsed<Argument<'a>> {
        if self.eat(b'[') {
            let address = self.argument()?;
            self.expect(b']', "`]`")?;
            Ok(Argument::Memory(Box::new(address)))
        } else if self.eat(b'{') {
            self.list(b'}', Self::argument).map(Argument::List)
        } else if self.eat(b'(') {
            self.list(b')', Self::argument).map(Argument::List)
        } else if self.eat(b'!') {
            self.word().map(Argument::Not)
        } else if matches!(self.peek(), Token::Word(_)) {
            self.named_argument()
        } else {
            self.number().map(Argument::Number)
        }
    }

    fn named_argument(&mut self) -> Parsed<Argument<'a>> {
        let mut name = self.word()?;
        // Only device variables can be named in an initialiser, and their addresses are generic already.
        if name == "generic" && self.eat(b'(') {
            name = self.word()?;
            self.expect(b')', "`)`")?;
        }
        if self.eat(b'|') {
            Ok(Argument::Pair(name, self.word()?))
        } else if self.eat(b'+') || self.peek() == Token::Symbol(b'-') {
            match self.number()? {
                Number::Int(offset) => Ok(Argument::Offset(name, offset as i64)),
                _ => Err(self.expected("an integer offset")),
            }
        } else {
            Ok(Argument::Name(name))
        }
    }

    fn number(&mut self) -> Parsed<Number> {
        let negative = self.eat(b'-');
        let Token::Numeral(numeral) = self.peek() else { return Err(self.expected("an operand")) };
        let number = lexer::number(numeral).ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(match number {
            _ if !negative => number,
            Number::Int(value) => Number::Int(value.wrapping_neg()),
            Number::F32(value) => Number::F32(-value),
            Number::F64(value) => Number::F64(-value),
        })
    }

    fn count(&mut self) -> Parsed<u32> {
        match self.number()? {
            Number::Int(count) if count <= i32::MAX as u64 => Ok(count as u32),
            _ => Err(self.expected("a count")),
        }
    }

    fn word(&mut self) -> Parsed<&'a str> {
        let Token::Word(word) = self.peek() else { return Err(self.expected("a name")) };
        self.advance();
        Ok(word)
    }

    /// Items with commas between them, up to and including `end`.
    fn list<T>(&mut self, end: u8, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(b',', "`,` or the end of the list")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn skip_line(&mut self) {
        let line = self.line();
        while self.line() == line && self.peek() != Token::End {
            self.advance();
        }
    }

    fn skip_past(&mut self, symbol: u8) -> Parsed<()> {
        while !self.eat(symbol) {
            if self.peek() == Token::End {
                return Err(self.expected("the directive's end"));
            }
            self.advance();
        }
        Ok(())
    }

    fn expect(&mut self, symbol: u8, what: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn eat(&mut self, symbol: u8) -> bool {
        self.eat_token(Token::Symbol(symbol))
    }

    fn eat_token(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    fn line(&self) -> u32 {
        self.tokens[self.position].1
    }

    fn expected(&self, what: &'static str) -> PtxError {
        self.error(PtxProblem::Expected(what))
    }

    fn error(&self, problem: PtxProblem) -> PtxError {
        PtxError { line: self.line(), problem }
    }
}
