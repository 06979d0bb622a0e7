//! Which proxy a request goes through, by kubectl's rules.

use std::net::IpAddr;

use anyhow::Context;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ipnet::IpNet;

/// The kubeconfig's `proxy-url` always applies. The environment's proxy spares loopback and `NO_PROXY`.
pub(super) fn choose(server: &Uri, proxy_url: Option<&str>) -> anyhow::Result<Option<Intercept>> {
    let from_environment = || {
        let proxy = variable(if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" })?;
        let direct = is_loopback(server) || variable("NO_PROXY").is_some_and(|list| is_exempt(server, &list));
        (!direct).then_some(proxy)
    };
    let Some(url) = proxy_url.map(str::to_owned).or_else(from_environment) else { return Ok(None) };
    // The URL may hold a password, so the message leaves it out.
    Matcher::builder()
        .all(url)
        .build_lossy()
        .intercept(server)
        .map(Some)
        .context("the proxy's address is not a valid URL")
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn host(server: &Uri) -> String {
    server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

pub(super) fn is_loopback(server: &Uri) -> bool {
    let host = host(server);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = host(server);
    let address = host.parse::<IpAddr>().ok();
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    no_proxy.to_lowercase().split(',').map(str::trim).any(|entry| {
        if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
            return address.is_some_and(|address| network.contains(&address));
        }
        let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry).trim_matches(['[', ']']);
        // A leading dot leaves out the domain itself.
        match name.trim_start_matches('*').strip_prefix('.') {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => name == "*" || host == name || (address.is_none() && host.ends_with(&format!(".{name}"))),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_no_proxy_as_go_does() {
        let exempt = |server: &str, list| is_exempt(&server.parse().unwrap(), list);
        let named = "https://api.corp.example:6443";
        for list in ["*", "corp.example", ".corp.example", "*.corp.example", "a, API.corp.example,", "example:6443"] {
            assert!(exempt(named, list), "{list}");
        }
        for list in [",", "orp.example", ".api.corp.example", "corp.example:443", "10.0.0.0/8"] {
            assert!(!exempt(named, list), "{list}");
        }
        for list in ["10.0.0.0/8", "10.1.2.3", "10.1.2.3:443"] {
            assert!(exempt("https://10.1.2.3", list), "{list}");
        }
        assert!(!exempt("https://10.1.2.3", "2.3"));
        assert!(exempt("https://[fd00::1]:6443", "fd00::/8") && exempt("https://[fd00::1]:6443", "[fd00::1]:6443"));
    }
}
