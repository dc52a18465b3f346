//! Parses tokens by precedence climbing.

use super::lexer::{self, Token};
use super::object::SequenceKind;
use super::tree::{Clause, Kind, Node};
use super::{Comparison, Function, Mistake, Object, Operator};
use crate::{Value, limits};

type Parsed<T = Node> = Result<T, Mistake>;

// Python's precedences, loosest first. Those of the binary operators lie above `COMPARISON`.
const CONDITIONAL: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const UNARY: u8 = 11;

const KEYWORDS: [&str; 10] = [
    "and", "or", "not", "if", "else", "for", "in", "is", "lambda", "None",
];

fn binary_operator(text: &str) -> Option<(Operator, u8)> {
    Some(match text {
        "|" => (Operator::BitOr, 5),
        "^" => (Operator::BitXor, 6),
        "&" => (Operator::BitAnd, 7),
        "<<" => (Operator::ShiftLeft, 8),
        ">>" => (Operator::ShiftRight, 8),
        "+" => (Operator::Add, 9),
        "-" => (Operator::Subtract, 9),
        "*" => (Operator::Multiply, 10),
        "/" => (Operator::Divide, 10),
        "//" => (Operator::FloorDivide, 10),
        "%" => (Operator::Modulo, 10),
        "**" => (Operator::Power, 12),
        _ => return None,
    })
}

pub(super) fn parse(text: &str) -> Parsed {
    let (length, limit) = (text.len(), limits::EXPRESSION_LENGTH);
    if length > limit {
        let message =
            format!("this expression has {length} bytes, and the limit is {limit}; shorten it");
        return Err(Mistake::new(0..0, message));
    }
    let mut parser = Parser {
        tokens: lexer::tokens(text)?,
        at: 0,
        nesting: 0,
    };
    // Kernel Tuner's users wrap expressions in lambdas, whose arguments are names that we have anyway.
    if parser.eat("lambda") {
        while !parser.eat(":") {
            parser.name()?;
            parser.eat(",");
        }
    }
    parser.group("", 0)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn token(&self, ahead: usize) -> &Token<'a> {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> &'a str {
        self.token(0).text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found && !text.is_empty());
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        match text {
            _ if self.eat(text) => Ok(()),
            "" => Err(self.unexpected("an operator or the end")),
            _ => Err(self.unexpected(&format!("`{text}`"))),
        }
    }

    fn unexpected(&self, wanted: &str) -> Mistake {
        let hint = match self.peek() {
            "" => ", but the expression ends",
            "&&" => "; `&&` is written `and`",
            "||" => "; `||` is written `or`",
            "!" => "; `!` is written `not`",
            "=" => "; equality is written `==`, and arguments have no names",
            "?" => "; a choice is written `a if condition else b`",
            "is" => "; use `==` in place of `is`",
            "{" => "; a set can only follow `in`",
            "." => "; values have no attributes or methods",
            _ => " here",
        };
        self.mistake(format!("expected {wanted}{hint}"))
    }

    fn check_depth(&self, depth: usize) -> Parsed<()> {
        let limit = limits::DEPTH;
        let message = || format!("this expression nests more than {limit} deep; split it");
        if depth > limit {
            return Err(self.mistake(message()));
        }
        Ok(())
    }

    /// A mistake at the next token.
    fn mistake(&self, message: String) -> Mistake {
        Mistake::new(self.token(0).span.clone(), message)
    }

    /// A node that runs from byte `start` to the last token read.
    fn node(&self, start: usize, kind: Kind, children: Vec<Node>) -> Parsed {
        let own = match kind {
            Kind::Comprehension { .. } => children.len(),
            _ => 1,
        };
        let depth = own + children.iter().map(|child| child.depth).max().unwrap_or(0);
        self.check_depth(depth)?;
        let span = start..self.tokens[self.at.saturating_sub(1)].span.end;
        Ok(Node {
            kind,
            children,
            span,
            depth,
        })
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let text = self.peek();
        let is_word = self.token(0).literal.is_none() && text.starts_with(lexer::is_word);
        if !is_word || KEYWORDS.contains(&text) {
            return Err(self.unexpected("a name or a value"));
        }
        self.at += 1;
        Ok(text)
    }

    /// An expression whose operators bind at least as tightly as `level`.
    fn expression(&mut self, level: u8) -> Parsed {
        self.nesting += 1;
        self.check_depth(self.nesting)?;
        let start = self.token(0).span.start;
        let mut left = self.operand(level)?;
        while let Some((kind, mut children)) = self.continuation(level)? {
            children.insert(0, left);
            left = self.node(start, kind, children)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    /// The operator that follows an operand, if it binds tightly enough, with its other operands.
    fn continuation(&mut self, level: u8) -> Parsed<Option<(Kind, Vec<Node>)>> {
        let mut rest = Vec::new();
        let word = self.peek();
        let kind = if let Some((operator, own)) = binary_operator(word).filter(|o| o.1 >= level) {
            self.at += 1;
            // `**` groups to the right, and its exponent may have a sign.
            let is_power = operator == Operator::Power;
            rest.push(self.expression(if is_power { UNARY } else { own + 1 })?);
            Kind::Binary(operator)
        } else if (word == "or" && level <= OR) || (word == "and" && level <= AND) {
            let (kind, own) = match word {
                "or" => (Kind::Or, OR),
                _ => (Kind::And, AND),
            };
            while self.eat(word) {
                rest.push(self.expression(own + 1)?);
            }
            kind
        } else if level == CONDITIONAL && self.eat("if") {
            rest.push(self.expression(OR)?);
            self.expect("else")?;
            rest.push(self.expression(CONDITIONAL)?);
            Kind::If
        } else if level <= COMPARISON {
            let mut chain = Vec::new();
            while let Some(comparison) = self.comparison() {
                let start = self.token(0).span.start;
                // A set can only follow `in`, where a list gives the same answer.
                let is_set =
                    matches!(comparison, Comparison::In | Comparison::NotIn) && self.eat("{");
                rest.push(if is_set {
                    self.list("}", start)?
                } else {
                    self.expression(COMPARISON + 1)?
                });
                chain.push(comparison);
            }
            Kind::Compare(chain)
        } else {
            return Ok(None);
        };
        Ok((!rest.is_empty()).then_some((kind, rest)))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let comparison = match self.peek() {
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" => Comparison::LessOrEqual,
            ">" => Comparison::Greater,
            ">=" => Comparison::GreaterOrEqual,
            "in" => Comparison::In,
            "not" if self.token(1).text == "in" => Comparison::NotIn,
            _ => return None,
        };
        self.at += 1 + usize::from(comparison == Comparison::NotIn);
        Some(comparison)
    }

    fn operand(&mut self, level: u8) -> Parsed {
        let start = self.token(0).span.start;
        let (kind, level) = match self.peek() {
            "not" if level <= NOT => (Kind::Not, NOT),
            "-" => (Kind::Negate, UNARY),
            "+" => (Kind::Plus, UNARY),
            "~" => (Kind::Invert, UNARY),
            _ => {
                let mut node = self.atom(start)?;
                while self.eat("[") {
                    node = self.subscript(start, node)?;
                }
                return Ok(node);
            }
        };
        self.at += 1;
        let operand = self.expression(level)?;
        self.node(start, kind, vec![operand])
    }

    fn atom(&mut self, start: usize) -> Parsed {
        if self.eat("(") {
            return self.group(")", start);
        }
        if self.eat("[") {
            return self.list("]", start);
        }
        if let Some(value) = self.token(0).literal.clone() {
            self.at += 1;
            return self.node(start, Kind::Constant(value.into()), Vec::new());
        }
        let mut name = self.name()?.to_owned();
        if matches!(name.as_str(), "math" | "np" | "numpy") && self.eat(".") {
            name = format!("{name}.{}", self.name()?);
        }
        if self.peek() == "(" {
            return self.call(start, &name);
        }
        let constant = |value: Value| Kind::Constant(Object::Value(value));
        let kind = match name.as_str() {
            "True" | "False" => constant((name == "True").into()),
            "math.pi" => constant(std::f64::consts::PI.into()),
            "math.e" => constant(std::f64::consts::E.into()),
            "math.inf" => constant(f64::INFINITY.into()),
            _ => Kind::Name(self.key().unwrap_or(name)),
        };
        self.node(start, kind, Vec::new())
    }

    /// The name in `p["name"]`: the only dictionary that an expression can mean is that of all names.
    fn key(&mut self) -> Option<String> {
        let key = self.token(1).literal.as_ref()?.as_str()?.to_owned();
        (self.peek() == "[" && self.token(2).text == "]").then(|| {
            self.at += 3;
            key
        })
    }

    fn call(&mut self, start: usize, name: &str) -> Parsed {
        let mistake = |message| Mistake::new(start..start + name.len(), message);
        let function = Function::named(name).map_err(mistake)?;
        self.expect("(")?;
        let (arguments, _) = self.elements(")", true)?;
        function
            .check_arity(name, arguments.len())
            .map_err(mistake)?;
        self.node(start, Kind::Call(function), arguments)
    }

    fn subscript(&mut self, start: usize, sequence: Node) -> Parsed {
        let mut children = vec![sequence];
        let mut present = [false; 3];
        let mut parts = 0;
        while parts == 0 || (parts < 3 && self.eat(":")) {
            if self.peek() != ":" && (parts == 0 || self.peek() != "]") {
                children.push(self.expression(CONDITIONAL)?);
                present[parts] = true;
            }
            parts += 1;
        }
        self.expect("]")?;
        match parts {
            1 => self.node(start, Kind::Index, children),
            _ => self.node(start, Kind::Slice(present), children),
        }
    }

    /// What stands in parentheses, or the whole text: one expression, or a tuple.
    fn group(&mut self, close: &str, start: usize) -> Parsed {
        if close.is_empty() && self.peek().is_empty() {
            return Err(self.unexpected("a name or a value"));
        }
        match self.elements(close, true)? {
            (mut only, false) if only.len() == 1 => Ok(only.remove(0)),
            (elements, _) => self.node(start, Kind::Sequence(SequenceKind::Tuple), elements),
        }
    }

    fn list(&mut self, close: &str, start: usize) -> Parsed {
        match self.elements(close, false)? {
            (mut only, false) if self.is_bare_comprehension(&only) => Ok(only.remove(0)),
            (elements, _) => self.node(start, Kind::Sequence(SequenceKind::List), elements),
        }
    }

    /// Tells `[x for ..]` from `[[x for ..]]`: only the first's span takes in the bracket just read.
    fn is_bare_comprehension(&self, elements: &[Node]) -> bool {
        matches!(elements, [only] if only.span.end == self.tokens[self.at - 1].span.end)
    }

    /// Expressions or one comprehension, and then `close`. Also says whether there was a comma.
    fn elements(&mut self, close: &str, lazy: bool) -> Parsed<(Vec<Node>, bool)> {
        let start = self.token(0).span.start;
        let (mut elements, mut has_comma) = (Vec::new(), false);
        while self.peek() != close {
            elements.push(self.expression(CONDITIONAL)?);
            if !has_comma && self.peek() == "for" {
                let clauses = self.clauses(&mut elements)?;
                self.expect(close)?;
                let node = self.node(start, Kind::Comprehension { clauses, lazy }, elements)?;
                return Ok((vec![node], false));
            }
            if !self.eat(",") {
                break;
            }
            has_comma = true;
        }
        self.expect(close)?;
        Ok((elements, has_comma))
    }

    fn clauses(&mut self, children: &mut Vec<Node>) -> Parsed<Vec<Clause>> {
        let mut clauses = Vec::new();
        loop {
            if self.eat("for") {
                clauses.push(Clause::For(self.name()?.to_owned()));
                self.expect("in")?;
            } else if self.eat("if") {
                clauses.push(Clause::If);
            } else {
                return Ok(clauses);
            }
            children.push(self.expression(OR)?);
        }
    }
}
