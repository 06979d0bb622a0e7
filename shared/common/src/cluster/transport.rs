//! Moves requests and answers, with a time limit and retries.

use std::error::Error as StdError;
use std::io::Read;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::TokioExecutor;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::runtime::Runtime;

use super::{Credential, Error, Target, proxy, tls};

/// The server gives up on a request after as long.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const RETRIES_WHEN_ASKED: u32 = 10;
const RETRIES_WHEN_CUT: u32 = 2;
/// After this many timeouts in a row the server counts as gone, so that a long queue does not wait request by request.
const TIMEOUTS_IN_A_ROW: usize = 8;
const USER_AGENT: &str = concat!("gatehouse/", env!("CARGO_PKG_VERSION"));

/// Drives the sockets. Callers block on it from their own threads, and parse there.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());

type Pool = Box<dyn Fn(Request<Full<Bytes>>) -> ResponseFuture + Send + Sync>;

pub(super) struct Transport {
    runtime: &'static Runtime,
    pool: Pool,
    /// For messages: the server, and the proxy on the way.
    route: String,
    timeout: Duration,
    compress: bool,
    timeouts: AtomicUsize,
}

/// How to reach one server.
pub(super) struct Route<'a> {
    pub server: &'a str,
    pub tls: ClientConfig,
    /// `tls` does not check the server's certificate.
    pub insecure: bool,
    pub tls_server_name: Option<&'a str>,
    pub proxy_url: Option<&'a str>,
}

struct Failure {
    cause: String,
    /// The connection was made and then broke, so another try may work.
    cut: bool,
}

impl Transport {
    pub fn new(target: &Target, credential: &Credential, timeout: Option<Duration>) -> anyhow::Result<Self> {
        let cluster = &target.cluster;
        let insecure = cluster.insecure_skip_tls_verify == Some(true);
        let tls = tls::config(&target.server, target.authority()?.as_deref(), insecure, credential.identity())?;
        let (tls_server_name, proxy_url) = (cluster.tls_server_name.as_deref(), cluster.proxy_url.as_deref());
        let mut transport = Self::over(Route { server: &target.server, tls, insecure, tls_server_name, proxy_url })?;
        transport.timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        transport.compress &= cluster.disable_compression != Some(true);
        Ok(transport)
    }

    pub fn over(route: Route<'_>) -> anyhow::Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(|error| anyhow!("could not start the network thread: {error}"))?;
        let server: Uri = route.server.parse().with_context(|| format!("invalid address {:?}", route.server))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let name = route.tls_server_name.map(|name| ServerName::try_from(name.to_owned())).transpose();
        let name = name.context("invalid tls-server-name")?;
        let https = || {
            let https = HttpsConnectorBuilder::new().with_tls_config(route.tls.clone()).https_or_http();
            match name.clone() {
                Some(name) => https.with_server_name_resolver(FixedServerNameResolver::new(name)).enable_http1(),
                None => https.enable_http1(),
            }
        };
        let proxy = proxy::choose(&server, route.proxy_url)?;
        let pool = match proxy.as_ref().map(|proxy| (proxy, proxy.uri().scheme_str().unwrap_or_default())) {
            None => pool(https().wrap_connector(tcp)),
            Some((proxy, "socks5" | "socks5h")) => {
                let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                pool(https().wrap_connector(socks))
            }
            Some((proxy, "http" | "https")) => {
                // kubectl uses the server's settings, even those that check nothing. The proxy gets a password.
                let to_proxy = if route.insecure {
                    let tls = tls::config(&proxy.uri().to_string(), None, false, None)?;
                    HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1()
                } else {
                    https()
                };
                let mut tunnel = Tunnel::new(proxy.uri().clone(), to_proxy.wrap_connector(tcp));
                if let Some(authorization) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(authorization.clone());
                }
                pool(https().wrap_connector(tunnel))
            }
            Some((_, scheme)) => bail!("a proxy must be http, https or socks5, not {scheme}"),
        };
        let through = proxy.as_ref().map(|proxy| format!(" through the proxy {}", proxy.uri())).unwrap_or_default();
        // On loopback, compressing costs more time than it saves.
        let compress = proxy.is_some() || !proxy::is_loopback(&server);
        let (route, timeouts) = (format!("{}{through}", route.server), AtomicUsize::new(0));
        Ok(Self { runtime, pool, route, timeout: DEFAULT_TIMEOUT, compress, timeouts })
    }

    /// The whole answer, within the time limit. Retrying is safe because no request changes the cluster.
    pub fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        if self.compress {
            request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let timed_out = || {
            self.timeouts.fetch_add(1, Ordering::Relaxed);
            Error::Timeout { server: self.route.clone(), timeout: self.timeout }
        };
        if self.timeouts.load(Ordering::Relaxed) >= TIMEOUTS_IN_A_ROW {
            return Err(timed_out());
        }
        let started = Instant::now();
        let left =
            || if self.timeout.is_zero() { Duration::MAX } else { self.timeout.saturating_sub(started.elapsed()) };
        let mut retries = 0;
        loop {
            let attempt = self.runtime.block_on(async { tokio::time::timeout(left(), self.exchange(&request)).await });
            let attempt = attempt.map_err(|_| timed_out())?;
            self.timeouts.store(0, Ordering::Relaxed);
            match attempt {
                Ok(response) => match retry_after(&response) {
                    Some(wait) if retries < RETRIES_WHEN_ASKED && wait < left() => std::thread::sleep(wait),
                    _ => return decompress(response),
                },
                Err(failure) if failure.cut && retries < RETRIES_WHEN_CUT => {}
                Err(Failure { cause, .. }) => return Err(Error::Connection { server: self.route.clone(), cause }),
            }
            retries += 1;
        }
    }

    async fn exchange(&self, request: &Request<Bytes>) -> Result<Response<Bytes>, Failure> {
        let response = (self.pool)(request.clone().map(Full::new)).await;
        let response = response.map_err(|error| Failure { cause: root_cause(&error), cut: !error.is_connect() })?;
        let (head, mut body) = response.into_parts();
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let cut = |error| Failure { cause: format!("the answer was cut short: {}", root_cause(&error)), cut: true };
            bytes.extend_from_slice(&frame.map_err(cut)?.into_data().unwrap_or_default());
        }
        Ok(Response::from_parts(head, bytes.into()))
    }
}

fn pool(connector: impl Connect + Clone + Send + Sync + 'static) -> Pool {
    let client = legacy::Client::builder(TokioExecutor::new()).build(connector);
    Box::new(move |request| client.request(request))
}

fn retry_after(response: &Response<Bytes>) -> Option<Duration> {
    let seconds = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    (response.status() == 429 || response.status().is_server_error()).then(|| Duration::from_secs(seconds))
}

fn decompress(response: Response<Bytes>) -> Result<Response<Bytes>, Error> {
    if response.headers().get(header::CONTENT_ENCODING).is_none_or(|encoding| encoding != "gzip") {
        return Ok(response);
    }
    let mut plain = Vec::new();
    let read = flate2::bufread::GzDecoder::new(&response.body()[..]).read_to_end(&mut plain);
    read.map_err(|error| Error::Malformed(error.to_string()))?;
    Ok(response.map(|_| plain.into()))
}

/// The outer errors of a chain only say which layer failed.
fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| (*error).source());
    tls::with_remedy(causes.last().unwrap_or(error).to_string())
}
