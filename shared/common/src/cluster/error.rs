//! Why a request gave no answer.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The server refused. `message` is its own text.
    #[error("{}", refusal(*code, message))]
    Status { code: u16, message: String },
    #[error("could not reach {server}: {cause}")]
    Connection { server: String, cause: String },
    #[error("{server} did not answer within {timeout:?} (--request-timeout sets the limit)")]
    Timeout { server: String, timeout: Duration },
    #[error("the server's answer is malformed: {0}")]
    Malformed(String),
    /// The request was never sent.
    #[error("{0}")]
    NotSent(String),
}

impl Error {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// For a gap, which names what was asked for. RBAC's refusal says that again at length, and only the user is news.
    pub fn as_reason(&self) -> String {
        let text = self.to_string();
        let plain = text.split_once(" is forbidden: ").filter(|_| self.is_forbidden()).and_then(|(_, refusal)| {
            let (user, request) = refusal.split_once(" cannot ")?;
            // What follows a colon is the authorizer's own explanation.
            (!request.contains(": ")).then(|| format!("forbidden to {user}"))
        });
        plain.unwrap_or(text)
    }

    pub fn is_unauthorized(&self) -> bool {
        self.code() == Some(401)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

fn refusal(code: u16, message: &str) -> String {
    let status = http::StatusCode::from_u16(code).map_or_else(|_| code.to_string(), |status| status.to_string());
    match code {
        401 => format!("the server does not accept the credential ({status}); `kubectl who-can whoami` says why"),
        403 if message.contains("forbidden") => message.to_owned(),
        _ if message.is_empty() => format!("the server answered {status}"),
        _ => format!("the server answered {status}: {message}"),
    }
}
