//! Equality, order and arithmetic.

use std::any::Any;
use std::cmp::Ordering;

use cel::common::ast::operators as names;
use jiff::SignedDuration;

use crate::{Error, List, NO_OVERLOAD, Result, Scope, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

use Operator::*;

const OPERATORS: [(&str, Operator); 12] = [
    (names::EQUALS, Equal),
    (names::NOT_EQUALS, NotEqual),
    (names::LESS, Less),
    (names::LESS_EQUALS, LessOrEqual),
    (names::GREATER, Greater),
    (names::GREATER_EQUALS, GreaterOrEqual),
    (names::IN, In),
    (names::ADD, Add),
    (names::SUBSTRACT, Subtract),
    (names::MULTIPLY, Multiply),
    (names::DIVIDE, Divide),
    (names::MODULO, Modulo),
];

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        OPERATORS.iter().find(|(known, _)| *known == name).map(|(_, operator)| *operator)
    }

    /// The type of the result, or nothing where the server's type checker refuses the operands.
    pub fn returns(self, a: Type, b: Type) -> Option<Type> {
        let numeric = |given| matches!(given, Type::Int | Type::Uint | Type::Double);
        let temporal = |given| matches!(given, Type::Duration | Type::Timestamp);
        match self {
            Equal | NotEqual => a.goes_with(b).then_some(Type::Bool),
            Less | LessOrEqual | Greater | GreaterOrEqual => {
                let ordered = !matches!(a, Type::Named(_) | Type::Optional | Type::List | Type::Map);
                (a.accepts(b) && ordered || numeric(a) && numeric(b)).then_some(Type::Bool)
            }
            In => (Type::List.accepts(b) || b == Type::Map).then_some(Type::Bool),
            _ if temporal(a) || temporal(b) => Some(Type::Any),
            _ if a.is_open() && b.is_open() => Some(Type::Any),
            _ => a.accepts(b).then_some(if a.is_open() { b } else { a }),
        }
    }

    pub fn apply<'a>(self, a: Value<'a>, b: Value<'a>, scope: &Scope<'a>) -> Result<Value<'a>> {
        scope.charge(1)?;
        let holds = match self {
            Equal | NotEqual => {
                if a.type_of() == b.type_of() {
                    scope.charge_for(if b.as_str().map(str::len) < a.as_str().map(str::len) { &b } else { &a })?;
                }
                a.equals(&b)? == (self == Equal)
            }
            Less => a.compare(&b).map_err(|e| self.blame(&a, e))?.is_lt(),
            LessOrEqual => a.compare(&b).map_err(|e| self.blame(&a, e))?.is_le(),
            Greater => a.compare(&b).map_err(|e| self.blame(&a, e))?.is_gt(),
            GreaterOrEqual => a.compare(&b).map_err(|e| self.blame(&a, e))?.is_ge(),
            In => match &b {
                Value::List(list) => {
                    scope.charge_for(&a)?;
                    scope.charge(list.len())?;
                    list.position(&a)?.is_some()
                }
                Value::Map(map) => map.get(&a).is_some(),
                _ => return Err(NO_OVERLOAD),
            },
            _ => return self.calculate(a, b, scope),
        };
        Ok(holds.into())
    }

    /// cel-go names the operator when the left side has no such operation at all.
    fn blame(self, left: &Value<'_>, error: Error) -> Error {
        let has_operation = match left {
            Value::Null | Value::Map(_) | Value::Optional(_) | Value::Opaque(_) => false,
            Value::List(_) => self == Add,
            Value::Bool(_) => matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual),
            Value::Bytes(_) => !matches!(self, Subtract | Multiply | Divide | Modulo),
            Value::Double(_) => self != Modulo,
            _ => true,
        };
        if has_operation { error } else { Error::failed(format!("no such overload: {}", OPERATORS[self as usize].0)) }
    }

    pub(crate) fn calculate<'a>(self, a: Value<'a>, b: Value<'a>, scope: &Scope<'a>) -> Result<Value<'a>> {
        let shifted = |instant: &jiff::Timestamp, by: SignedDuration| {
            instant.checked_add(by).map(Value::Timestamp).map_err(|_| Error::failed("timestamp overflow"))
        };
        Ok(match (self, &a, &b) {
            (_, Value::Int(x), Value::Int(y)) => Value::Int(self.whole(*x, *y, "integer overflow")?),
            (_, Value::Uint(x), Value::Uint(y)) => Value::Uint(self.whole(*x, *y, "unsigned integer overflow")?),
            (Add, Value::Double(x), Value::Double(y)) => (x + y).into(),
            (Subtract, Value::Double(x), Value::Double(y)) => (x - y).into(),
            (Multiply, Value::Double(x), Value::Double(y)) => (x * y).into(),
            (Divide, Value::Double(x), Value::Double(y)) => (x / y).into(),
            (Add, Value::String(x), Value::String(y)) => {
                scope.charge((x.len() + y.len()) / 10)?;
                [&**x, &**y].concat().into()
            }
            (Add, Value::Bytes(x), Value::Bytes(y)) => {
                scope.charge((x.len() + y.len()) / 10)?;
                Value::Bytes([&**x, &**y].concat().into())
            }
            (Add, Value::List(_), Value::List(y)) if y.is_empty() => a,
            (Add, Value::List(x), Value::List(_)) if x.is_empty() => b,
            (Add, Value::List(x), Value::List(y)) => {
                scope.charge((x.len() + y.len()) / 10)?;
                Value::list(x.iter().chain(y.iter()))
            }
            (Add | Subtract, Value::Duration(x), Value::Duration(y)) => {
                Value::Duration(self.whole(*x, *y, "integer overflow")?)
            }
            (Add, Value::Timestamp(t), Value::Duration(d)) | (Add, Value::Duration(d), Value::Timestamp(t)) => {
                shifted(t, SignedDuration::from_nanos(*d))?
            }
            (Subtract, Value::Timestamp(t), Value::Duration(d)) => shifted(t, -SignedDuration::from_nanos(*d))?,
            (Subtract, Value::Timestamp(x), Value::Timestamp(y)) => {
                let nanos = i64::try_from(x.as_nanosecond() - y.as_nanosecond());
                Value::Duration(nanos.map_err(|_| Error::failed("integer overflow"))?)
            }
            _ => return Err(self.blame(&a, b.mismatch())),
        })
    }

    fn whole<T: Into<i128> + TryFrom<i128>>(self, x: T, y: T, overflow: &str) -> Result<T> {
        let (x, y): (i128, i128) = (x.into(), y.into());
        let exact = match self {
            Divide if y == 0 => return Err(Error::failed("division by zero")),
            Modulo if y == 0 => return Err(Error::failed("modulus by zero")),
            Add => x + y,
            Subtract => x - y,
            Multiply => x.saturating_mul(y),
            Divide => x / y,
            _ => x % y,
        };
        T::try_from(exact).map_err(|_| Error::failed(overflow))
    }
}

impl<'a> Value<'a> {
    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(match (self, other) {
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Unseen(_), _) => return Err(self.mismatch()),
            (_, Self::Unseen(_)) => return Err(other.mismatch()),
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::List(a), Self::List(b)) if a.len() == b.len() => {
                all_hold(a.iter().zip(b.iter()).map(|(a, b)| a.equals(&b)))?
            }
            (Self::Map(a), Self::Map(b)) if a.len() == b.len() => {
                all_hold(a.iter().map(|(key, a)| b.get(&key).map_or(Ok(false), |b| a.equals(&b))))?
            }
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => a.equals(b)?,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Opaque(a), Self::Opaque(b)) => a.equals(&**b as &dyn Any),
            _ => self.order(other) == Some(Ordering::Equal),
        })
    }

    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        self.order(other).ok_or_else(|| match (self, other) {
            (Self::Double(nan), _) | (_, Self::Double(nan)) if nan.is_nan() => {
                Error::failed("NaN values cannot be ordered")
            }
            _ => self.mismatch().or(other.mismatch()),
        })
    }

    fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => Some(a.cmp(b)),
            (Self::Uint(a), Self::Uint(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Uint(b)) => Some(i128::from(*a).cmp(&(*b).into())),
            (Self::Double(a), Self::Double(b)) => a.partial_cmp(b),
            (Self::Int(a), Self::Double(b)) => (*a as f64).partial_cmp(b),
            (Self::Uint(a), Self::Double(b)) => (*a as f64).partial_cmp(b),
            (Self::Uint(_) | Self::Double(_), Self::Int(_) | Self::Uint(_)) => other.order(self).map(Ordering::reverse),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            (Self::Timestamp(a), Self::Timestamp(b)) => Some(a.cmp(b)),
            _ => None,
        }
    }
}

impl<'a> List<'a> {
    pub fn position(&self, wanted: &Value<'a>) -> Result<Option<usize>> {
        for (index, item) in self.iter().enumerate() {
            if item.equals(wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

/// One `false` decides, whatever the other tests gave.
pub fn all_hold(tests: impl Iterator<Item = Result<bool>>) -> Result<bool> {
    let mut outcome = Ok(true);
    for test in tests {
        match (test, &outcome) {
            (Ok(false), _) => return Ok(false),
            (Ok(true), _) => {}
            (Err(error), Ok(_)) => outcome = Err(error),
            (Err(error), Err(earlier)) => outcome = Err(earlier.clone().or(error)),
        }
    }
    outcome
}
