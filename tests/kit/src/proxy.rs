//! Loopback servers that stand between a plugin and the control plane: one that injects faults, and a network proxy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::ControlPlane;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(given, _)| given == name).map_or("", |(_, value)| value)
    }

    /// The same request for at most `limit` items, so that a short list takes several pages.
    pub fn with_limit(&self, limit: usize) -> Self {
        let smaller = |part: &str| if part.starts_with("limit=") { format!("limit={limit}") } else { part.into() };
        let query = self.target.split_once('?').map_or("", |(_, query)| query).split('&').map(smaller);
        Self { target: format!("{}?{}", self.path(), query.collect::<Vec<_>>().join("&")), ..self.clone() }
    }

    /// What the real server answers to the administrator.
    pub fn forward(&self, plane: &ControlPlane) -> Answer {
        let names = [("Accept", "accept"), ("Content-Type", "content-type"), ("User-Agent", "user-agent")];
        let headers: Vec<_> = names.iter().map(|(name, lower)| (*name, self.header(lower))).collect();
        let body = serde_json::from_str(&self.body).unwrap_or_default();
        let (code, body) = plane.request_with(&self.method, &self.target, &headers, &body);
        Answer::json(code, body)
    }

    fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { return None };
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers = lines.filter_map(header).collect();
        let mut request = Self { method: method.into(), target: target.into(), headers, body: String::new() };
        stream.take(request.header("content-length").parse().unwrap_or(0)).read_to_string(&mut request.body).ok()?;
        Some(request)
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub code: u16,
    /// A string is sent as it is, and anything else as JSON.
    pub body: Value,
    pub headers: Vec<(&'static str, String)>,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Whole,
    /// Half the body, and then the connection closes.
    Cut,
    /// Half the body, and then nothing.
    Stall,
    /// Nothing at all.
    Hang,
}

impl Answer {
    pub fn json(code: u16, body: Value) -> Self {
        Self { code, body, headers: Vec::new(), delivery: Delivery::Whole }
    }

    /// A refusal in the server's own form.
    pub fn status(code: u16, message: &str) -> Self {
        let status =
            json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": message});
        Self::json(code, status)
    }

    pub fn hang() -> Self {
        Self::json(200, Value::Null).delivered(Delivery::Hang)
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.body);
        self
    }

    fn bytes(&self) -> Vec<u8> {
        let body = self.body.as_str().map_or_else(|| self.body.to_string(), str::to_owned);
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (code, length) = (self.code, body.len());
        let head =
            format!("HTTP/1.1 {code} -\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n{headers}\r\n");
        match self.delivery {
            Delivery::Whole => [head.as_bytes(), body.as_bytes()].concat(),
            Delivery::Cut | Delivery::Stall => [head.as_bytes(), &body.as_bytes()[..length / 2]].concat(),
            Delivery::Hang => Vec::new(),
        }
    }
}

/// Answers each request by a closure, until the test process ends.
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn http(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(None, answer)
    }

    /// The certificate and key are PEM.
    pub fn https(certificate: &str, key: &str, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
        let config = ServerConfig::builder_with_provider(crate::crypto())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap());
        Self::start(Some(Arc::new(config.unwrap())), answer)
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn start(tls: Option<Arc<ServerConfig>>, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let (requests, scheme) = (Arc::new(Mutex::new(Vec::new())), if tls.is_some() { "https" } else { "http" });
        let log = requests.clone();
        let port = listen(move |stream| {
            let logged = |request: &Request| {
                log.lock().unwrap().push(request.clone());
                answer(request)
            };
            match &tls {
                Some(config) => serve(StreamOwned::new(ServerConnection::new(config.clone()).ok()?, stream), logged),
                None => serve(stream, logged),
            }
        });
        Self { url: format!("{scheme}://127.0.0.1:{port}"), requests }
    }
}

/// Gives each connection a thread, and returns the port.
fn listen(connection: impl Fn(TcpStream) -> Option<()> + Send + Sync + 'static) -> u16 {
    let (listener, connection) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(connection));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let connection = connection.clone();
            std::thread::spawn(move || connection(stream));
        }
    });
    port
}

fn serve(stream: impl Read + Write, answer: impl Fn(&Request) -> Answer) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let answer = answer(&Request::read(&mut stream)?);
        stream.get_mut().write_all(&answer.bytes()).ok()?;
        stream.get_mut().flush().ok()?;
        if answer.delivery == Delivery::Cut {
            return None;
        }
    }
}

/// An HTTP and SOCKS5 proxy. Whatever address it is asked for, it connects only to the control plane.
pub struct Tunnel {
    /// `127.0.0.1:PORT`.
    pub address: String,
    uses: Arc<Mutex<Vec<String>>>,
}

impl Tunnel {
    pub fn to(plane: &ControlPlane) -> Self {
        let (uses, upstream) = (Arc::new(Mutex::new(Vec::new())), plane.url.replace("https://", ""));
        let log = uses.clone();
        let port = listen(move |mut client| {
            let mut reader = BufReader::new(client.try_clone().ok()?);
            let (authorization, accepted) = if reader.fill_buf().ok()?.first() == Some(&5) {
                socks_handshake(&mut reader, &mut client)?;
                (String::new(), &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0][..])
            } else {
                (Request::read(&mut reader)?.header("proxy-authorization").to_owned(), &b"HTTP/1.1 200 OK\r\n\r\n"[..])
            };
            log.lock().unwrap().push(authorization);
            let server = TcpStream::connect(&upstream).ok()?;
            client.write_all(accepted).ok()?;
            std::thread::scope(|scope| {
                scope.spawn(|| std::io::copy(&mut &server, &mut client));
                let _ = std::io::copy(&mut reader, &mut &server);
                server.shutdown(Shutdown::Both).ok()
            })
        });
        Self { address: format!("127.0.0.1:{port}"), uses }
    }

    /// The `Proxy-Authorization` of each connection since the last call.
    pub fn take_uses(&self) -> Vec<String> {
        std::mem::take(&mut self.uses.lock().unwrap())
    }
}

/// Reads the greeting and the request for an address, with no authentication.
fn socks_handshake(from: &mut impl Read, to: &mut impl Write) -> Option<()> {
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        from.read_exact(&mut bytes).ok().map(|()| bytes)
    };
    let methods = take(2)?[1];
    take(methods)?;
    to.write_all(&[5, 0]).ok()?;
    let address = match take(4)?[3] {
        1 => 4,
        3 => take(1)?[0],
        _ => 16,
    };
    take(address + 2).map(drop)
}
