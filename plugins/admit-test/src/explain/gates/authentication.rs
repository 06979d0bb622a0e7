//! The server does not know who is asking.

use gatehouse_model::Source::Authentication;

use crate::explain::pattern::{Pattern, pattern};

const WHOAMI: &str = "kubectl who-can whoami";

pub static PATTERNS: &[Pattern] = &[
    pattern! { "credential-plugin-missing", Authentication,
        texts: ["getting credentials: exec: executable {program} not found"],
        cause: "The kubeconfig gets its credentials from {program}, which is not on PATH.",
        fix: "Install {program}, or give its full path in the kubeconfig.",
        next: ["kubectl config view --minify"],
    },
    pattern! { "credential-plugin-failed", Authentication,
        texts: ["getting credentials: {message}", "exec plugin: {message}"],
        cause: "The kubeconfig's credential plugin gave no credential, so nothing was sent.",
        fix: "Log in to your identity provider again, and run the plugin's command by hand to see its error.",
        next: ["kubectl config view --minify"],
    },
    pattern! { "token-refresh-failed", Authentication,
        texts: ["failed to refresh token", "No valid id-token"],
        cause: "The OIDC token has expired and could not be refreshed.",
        fix: "Log in to your identity provider again.",
        next: [WHOAMI],
    },
];

pub static REFUSED: &[Pattern] = &[
    pattern! { "unauthorized", Authentication,
        texts: ["You must be logged in to the server", "asked for the client to provide credentials", "(Unauthorized)",
            "Error from server: Unauthorized", "error: Unauthorized", "Error: Unauthorized", "\"reason\":\"Unauthorized\""],
        cause: "The server did not accept the credential: it has expired, was revoked, or is for another cluster or audience.",
        fix: "Log in again or get a new token. RBAC is not the cause, so no role will help.",
        next: [WHOAMI, "kubectl config current-context"],
    },
    pattern! { "client-certificate-refused", Authentication,
        texts: ["remote error: tls: {reason} certificate", "remote error: tls: certificate required"],
        cause: "The server, or a proxy before it, refused the client certificate.",
        fix: "Get a new client certificate from an authority that the server trusts.",
        next: [WHOAMI],
    },
];

/// Reached through the authorizer's refusal of `system:anonymous`.
pub static ANONYMOUS: Pattern = pattern! { "anonymous", Authentication,
    texts: [],
    cause: "The request was taken as anonymous: it had no credential, or a client certificate that the server ignores.",
    fix: "Give the context a user with a credential that this cluster trusts. Do not grant rights to system:anonymous.",
    next: [WHOAMI, "kubectl config view --minify"],
};
