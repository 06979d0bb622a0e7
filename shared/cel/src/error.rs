//! The ways an expression gives no value.

use std::borrow::Cow;
use std::fmt::Display;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The policy's own failure, in the server's words. It obeys the policy's failurePolicy.
    #[error("{0}")]
    Failed(Cow<'static, str>),
    /// Our limit: the server would have had an answer.
    #[error("{0}")]
    Unknown(String),
}

pub const NO_OVERLOAD: Error = Error::Failed(Cow::Borrowed("no such overload"));

impl Error {
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string().into())
    }

    pub fn unknown(reason: impl Display) -> Self {
        Self::Unknown(reason.to_string())
    }

    /// Rewords a failure, and leaves an unknown as it is.
    pub fn reword(self, wording: impl FnOnce(&str) -> String) -> Self {
        match self {
            Self::Failed(message) => Self::Failed(wording(&message).into()),
            unknown => unknown,
        }
    }

    /// Of two operands with no value, the unknown one wins: it might have decided the result.
    pub fn or(self, later: Self) -> Self {
        if matches!((&self, &later), (Self::Failed(_), Self::Unknown(_))) { later } else { self }
    }
}

/// An expression that the server would refuse too.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CompileError(pub String);
