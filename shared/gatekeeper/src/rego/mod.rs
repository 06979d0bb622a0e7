//! A template's Rego, run by regorus.
//!
//! Where regorus and OPA read the same text differently, the text is first rewritten to a form on which they agree:
//! see [`layout`], [`outputs`], [`negation`] and [`arithmetic`].

mod arithmetic;
mod builtins;
mod layout;
mod negation;
mod numbers;
mod outputs;
mod spelling;
mod sprintf;
mod survey;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};
use regorus::unstable::{Expr, Module, Parser, Rule, RuleHead};
use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, PolicyLengthConfig, Source, Value};
use serde::Deserialize;
pub use survey::InventoryUse;
use survey::Survey;

/// For one constraint on one object. Gatekeeper's webhook is given as long for all of them.
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Rules are lazy, so the inventory is built only for an evaluation that reaches it.
const INVENTORY: &str = r#"package inventory
cluster := gatehouse_inventory("cluster")
namespace := gatehouse_inventory("namespace")
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    V0,
    V1,
}

pub struct Program {
    syntax: Syntax,
    /// Names and rewritten text, the template's own module first.
    modules: Vec<(String, String)>,
    survey: Survey,
    /// An engine holds the state of one evaluation, so each thread takes its own.
    idle: Mutex<Vec<Worker>>,
}

struct Worker {
    engine: Engine,
    entry: String,
    channel: Arc<Channel>,
}

/// How built-in functions talk to the caller. An error will not do: regorus drops those of a function's bodies.
#[derive(Default)]
struct Channel {
    inventory: Mutex<Option<Value>>,
    stop: Mutex<Option<Stop>>,
    respelled: Mutex<spelling::Respelled>,
}

enum Stop {
    NeedsInventory,
    Unsupported(String),
}

impl Channel {
    fn stop(&self, why: Stop) -> anyhow::Result<Value> {
        lock(&self.stop).get_or_insert(why);
        bail!("stopped")
    }

    /// A function's result. `Ok(None)` is undefined, and `Err` says why OPA's is unknown.
    fn give(&self, result: Result<Option<Value>, String>) -> anyhow::Result<Value> {
        result.map_or_else(|why| self.stop(Stop::Unsupported(why)), |value| Ok(value.unwrap_or(Value::Undefined)))
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn convert(json: &serde_json::Value) -> Result<Value, String> {
    Value::deserialize(json).map_err(|error| format!("the object cannot be given to Rego: {error}"))
}

pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().map(|(key, value)| (key.into(), value)).collect::<regorus::value::Object>().into()
}

pub fn with_field(mut object: Value, key: &str, value: Value) -> Value {
    if let Ok(fields) = object.as_object_mut() {
        fields.insert(key.into(), value);
    }
    object
}

impl Program {
    /// `Err` says why regorus cannot load it.
    pub fn compile<'a>(syntax: Syntax, rego: &'a str, libs: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let libs = libs.enumerate().map(|(index, lib)| (format!("libs[{index}]"), lib));
        let load = || {
            let (mut modules, mut trees) = (Vec::new(), Vec::new());
            for (name, text) in std::iter::once(("rego".to_owned(), rego)).chain(libs) {
                let parse = |text: &str| parse(syntax, &name, text);
                let text = layout::spell_out(&name, text)?;
                let (text, tree) = negation::hoist(outputs::into_bodies(&text, &parse(&text)?), parse)?;
                modules.push((name, arithmetic::as_calls(&text, &tree)));
                trees.push(tree);
            }
            let names = trees.iter().take(1).flat_map(|it| &it.policy).map(|rule| walk::rule_path(rule)[0]);
            anyhow::ensure!(names.flatten().any(|name| name == "violation"), "it has no rule named violation");
            let program = Self { syntax, modules, survey: Survey::of(&trees), idle: Mutex::default() };
            let worker = program.start()?;
            lock(&program.idle).push(worker);
            Ok(program)
        };
        load().map_err(|error| describe(&error))
    }

    pub fn inventory_use(&self) -> &InventoryUse {
        &self.survey.inventory
    }

    fn start(&self) -> anyhow::Result<Worker> {
        let (mut engine, channel) = (Engine::new(), Arc::<Channel>::default());
        engine.set_rego_v0(self.syntax == Syntax::V0);
        engine.set_strict_builtin_errors(false);
        engine.set_gather_prints(true);
        engine.set_policy_length_config(PolicyLengthConfig { max_col: NonZeroU32::MAX, ..Default::default() });
        let check_interval = NonZeroU32::MIN.saturating_add(1023);
        engine.set_execution_timer_config(ExecutionTimerConfig { limit: TIME_LIMIT, check_interval });
        let packages = self.modules.iter().map(|(name, text)| engine.add_policy(name.clone(), text.clone()));
        let entry = format!("{}.violation", packages.collect::<Result<Vec<_>, _>>()?.first().context("no module")?);
        if self.survey.inventory != InventoryUse::None {
            engine.add_policy("inventory".into(), INVENTORY.into())?;
        }
        builtins::install(&mut engine, &channel, &self.survey.missing_functions)?;
        engine.compile_with_entrypoint(&entry.as_str().into())?;
        Ok(Worker { engine, entry, channel })
    }

    /// The message of each violation. `Err` says why they are unknown.
    pub fn violations(
        &self,
        input: Value,
        inventory: impl FnOnce() -> Result<Value, String>,
    ) -> Result<Vec<String>, String> {
        let idle = lock(&self.idle).pop();
        let mut worker = idle.map_or_else(|| self.start(), Ok).map_err(|error| describe(&error))?;
        worker.engine.set_input(input);
        lock(&worker.channel.respelled).clone_from(&self.survey.respelled);
        let mut result = worker.evaluate();
        if matches!(result, Err(Stop::NeedsInventory)) {
            result = inventory().map_err(Stop::Unsupported).and_then(|inventory| {
                *lock(&worker.channel.inventory) = Some(inventory);
                worker.evaluate()
            });
        }
        *lock(&worker.channel.inventory) = None;
        // An engine that was stopped midway may keep some of that state.
        if result.is_ok() {
            lock(&self.idle).push(worker);
        }
        result.map_err(|stop| if let Stop::Unsupported(reason) = stop { reason } else { "no inventory".into() })
    }
}

impl Worker {
    fn evaluate(&mut self) -> Result<Vec<String>, Stop> {
        let result = self.engine.eval_rule(self.entry.clone());
        drop(self.engine.take_prints());
        if let Some(stop) = lock(&self.channel.stop).take() {
            return Err(stop);
        }
        let failed = |error| Stop::Unsupported(format!("the Rego could not be evaluated: {}", describe(&error)));
        let found = match result.map_err(failed)? {
            Value::Set(set) => set.iter().cloned().collect(),
            // `violation[x] if …` makes an object in Rego v1, whose keys Gatekeeper reads just the same.
            Value::Object(object) => {
                object.iter().filter(|(_, it)| **it != Value::Bool(false)).map(|(key, _)| key.clone()).collect()
            }
            _ => Vec::new(),
        };
        // Gatekeeper keeps one of each message and details, and drops a violation with no message.
        let distinct: BTreeSet<_> = found.iter().map(|it| (&it["msg"], &it["details"])).collect();
        let messages = distinct.into_iter().filter(|(message, _)| **message != Value::Undefined);
        Ok(messages
            .map(|(message, _)| message.as_string().map_or_else(|_| message.to_string(), |it| it.to_string()))
            .collect())
    }
}

fn parse(syntax: Syntax, name: &str, text: &str) -> anyhow::Result<Module> {
    let source = Source::from_contents(name.into(), text.into())?;
    let mut parser = Parser::new(&source)?;
    parser.set_max_col(NonZeroU32::MAX);
    if syntax == Syntax::V1 {
        parser.enable_rego_v1()?;
    }
    let module = parser.parse()?;
    module.policy.iter().try_for_each(|rule| refuse_repeated_parameters(rule))?;
    Ok(module)
}

/// In OPA, `f(x, x)` holds only for equal arguments. regorus does not compare them.
fn refuse_repeated_parameters(rule: &Rule) -> anyhow::Result<()> {
    let Rule::Spec { head: RuleHead::Func { args, .. }, .. } = rule else { return Ok(()) };
    let (mut patterns, mut names) = (Vec::from_iter(args.iter().map(|it| &**it)), BTreeSet::new());
    while let Some(pattern) = patterns.pop() {
        if let Expr::Var { span, .. } = pattern
            && span.text() != "_"
            && !names.insert(span.text())
        {
            return Err(span.error("a parameter that is named twice is not supported"));
        }
        patterns.extend(walk::operands(pattern));
    }
    Ok(())
}

/// One line from regorus's drawing of the source: `rego line 4: expecting expression`.
fn describe(error: &anyhow::Error) -> String {
    let text = error.to_string();
    let place = text.lines().find_map(|line| line.trim().strip_prefix("--> ")?.rsplit_once(':')?.0.rsplit_once(':'));
    let cause = text.lines().rev().find_map(|line| line.strip_prefix("error: ")).unwrap_or(text.trim());
    // What follows lists the values in scope.
    let cause = cause.split(" (path [").next().unwrap_or(cause);
    place.map_or_else(|| cause.into(), |(module, line)| format!("{module} line {line}: {cause}"))
}

/// Replaces ranges of the text, which must not overlap.
fn splice(text: &str, mut edits: Vec<(std::ops::Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        out.extend([&text[done..range.start], &replacement]);
        done = range.end;
    }
    out + &text[done..]
}

/// Where an expression or a statement stands. A span that starts or ends with a string leaves out that quote.
fn range(span: &regorus::unstable::Span) -> std::ops::Range<usize> {
    let (text, start, end) = (span.source.contents(), span.start as usize, span.end as usize);
    let quotes = ['"', '`'];
    start - usize::from(text[..start].ends_with(quotes))..end + usize::from(text[end..].starts_with(quotes))
}
