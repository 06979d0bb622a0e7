//! What an expression may name, and the compiled expression.

use cel::parser::PrattParser;

use crate::compile::Compiler;
use crate::eval::Evaluator;
use crate::tree::Node;
use crate::{CompileError, Error, Function, Result, Scope, Type, Value, library};

/// A fifth under the server's limit for one expression, since our count only approximates its own.
const COST_LIMIT: usize = 800_000;
/// cel-go's limit, in characters.
const MAX_LENGTH: usize = 100_000;

/// The declared names and functions. Cheap to make and to clone.
#[derive(Clone, Debug)]
pub struct Env {
    pub(crate) names: Vec<(String, Type)>,
    /// The fields of `variables`, where that name is declared.
    pub(crate) lazy: Option<Vec<(String, Type)>>,
    pub(crate) libraries: Vec<&'static [Function]>,
    pub(crate) patch_types: bool,
    pub(crate) escaped_fields: bool,
    pub(crate) bind_macro: bool,
    cost_limit: usize,
}

impl Env {
    /// The API server's libraries, with no variables.
    pub fn kubernetes() -> Self {
        Self {
            names: Vec::new(),
            lazy: None,
            libraries: library::KUBERNETES.to_vec(),
            patch_types: false,
            escaped_fields: false,
            bind_macro: false,
            cost_limit: COST_LIMIT,
        }
    }

    /// Declares a name that [`crate::Inputs`] will supply.
    pub fn variable(self, name: &str) -> Self {
        self.typed_variable(name, Type::Any)
    }

    pub fn typed_variable(mut self, name: &str, declared: Type) -> Self {
        self.names.push((name.to_owned(), declared));
        self
    }

    /// Declares `variables`, which [`crate::Variables::define`] fills.
    pub fn lazy_variables(mut self) -> Self {
        self.lazy.get_or_insert_default();
        self
    }

    /// Adds functions. They are tried before earlier ones of the same name.
    pub fn library(mut self, functions: &'static [Function]) -> Self {
        self.libraries.insert(0, functions);
        self
    }

    /// Allows `Object{…}`, `JSONPatch{…}` and `jsonpatch.escapeKey`.
    pub fn patch_types(self) -> Self {
        Self { patch_types: true, ..self }.library(library::JSON_PATCH)
    }

    /// Reads field names as a CRD's rules write them: `x__dash__y` is `x-y`, and `__namespace__` is `namespace`.
    pub fn escaped_fields(self) -> Self {
        Self { escaped_fields: true, ..self }
    }

    /// Allows `cel.bind`, which the API server does not.
    pub fn bind_macro(self) -> Self {
        Self { bind_macro: true, ..self }
    }

    pub fn cost_limit(self, cost_limit: usize) -> Self {
        Self { cost_limit, ..self }
    }

    pub fn compile(&self, source: &str) -> std::result::Result<Program, CompileError> {
        if source.chars().count() > MAX_LENGTH {
            return Err(CompileError(format!("the expression is longer than {MAX_LENGTH} characters")));
        }
        let parser = PrattParser::new().enable_optional_syntax(true);
        let syntax = parser.parse(source).map_err(|errors| {
            let describe =
                |e: &cel::ParseError| format!("{} (line {}, column {} of the expression)", e.msg, e.pos.0, e.pos.1);
            CompileError(errors.errors.first().map(describe).unwrap_or_default())
        })?;
        let mut compiler = Compiler::new(self);
        let (root, returns) = compiler.compile(&syntax)?;
        Ok(Program {
            source: source.to_owned(),
            root,
            returns,
            depth: compiler.deepest,
            reads: compiler.reads,
            cost_limit: self.cost_limit,
        })
    }

    /// Compiles an expression that must have this type. As on the server, `dyn` will not do.
    pub fn compile_as(&self, source: &str, wanted: Type) -> std::result::Result<Program, CompileError> {
        let program = self.compile(source)?;
        if program.returns == wanted || program.returns == Type::Any {
            return Ok(program);
        }
        let hint = match (program.returns, wanted) {
            (Type::Dyn, Type::Bool) => " (compare it with true)",
            (Type::Dyn, Type::String) => " (wrap it in string())",
            _ => "",
        };
        Err(CompileError(format!("must evaluate to {} but got {}{hint}", wanted.name(), program.returns.name())))
    }
}

/// A compiled expression, which many threads can run at once.
#[derive(Debug)]
pub struct Program {
    source: String,
    root: Node,
    returns: Type,
    reads: Vec<String>,
    cost_limit: usize,
    /// How deeply its parts nest.
    pub(crate) depth: usize,
}

impl Program {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn returns(&self) -> Type {
        self.returns
    }

    /// Whether the expression names this declared variable.
    pub fn reads(&self, name: &str) -> bool {
        self.reads.iter().any(|read| read == name)
    }

    pub fn eval<'a>(&'a self, scope: &Scope<'a>) -> Result<Value<'a>> {
        scope.metered(self.cost_limit, || {
            let value = Evaluator::new(scope).eval(&self.root)?;
            // The caller may convert or print it.
            scope.charge_for(&value).map(|()| value)
        })
    }

    /// Evaluates a condition.
    pub fn test<'a>(&'a self, scope: &Scope<'a>) -> Result<bool> {
        match self.eval(scope)? {
            Value::Bool(holds) => Ok(holds),
            other => Err(Error::failed(format!("must evaluate to bool but got {}", other.type_of().name()))),
        }
    }
}
