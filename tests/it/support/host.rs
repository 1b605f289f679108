//! A download host on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

pub enum Reply {
    Body(Vec<u8>),
    Status(u16),
    /// Promises the whole body and hangs up half-way.
    Truncated(Vec<u8>),
    /// Sends half of the body and then nothing.
    Stalled(Vec<u8>),
}

pub struct Host {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Host {
    /// `reply` is given the path, and how often it was asked for before.
    pub fn http(reply: impl Fn(&str, usize) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, reply)
    }

    /// Also returns the certificate to trust, as PEM.
    pub fn https(reply: impl Fn(&str, usize) -> Reply + Send + Sync + 'static) -> (Self, String) {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = identity.signing_key.serialize_der().try_into().unwrap();
        #[allow(deprecated)]
        let tls = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key);
        (Self::start(Some(Arc::new(tls.unwrap())), reply), identity.cert.pem())
    }

    fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        reply: impl Fn(&str, usize) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::<String>::new()));
        let log = requests.clone();
        let answer = Arc::new(move |path: &str| {
            let mut log = log.lock().unwrap();
            let before = log.iter().filter(|asked| *asked == path).count();
            log.push(path.to_owned());
            reply(path, before)
        });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (tls, answer) = (tls.clone(), answer.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => serve(
                        rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream),
                        &*answer,
                    ),
                    None => serve(stream, &*answer),
                });
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: impl Read + Write, answer: &dyn Fn(&str) -> Reply) -> Option<()> {
    let head: Vec<_> = BufReader::new(&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let reply = answer(head.first()?.split(' ').nth(1)?);
    let (status, body, sent) = match &reply {
        Reply::Body(body) => (200, &body[..], body.len()),
        Reply::Status(status) => (*status, &[][..], 0),
        Reply::Truncated(body) | Reply::Stalled(body) => (200, &body[..], body.len() / 2),
    };
    write!(stream, "HTTP/1.1 {status} Reply\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())
        .ok()?;
    stream.write_all(&body[..sent]).and_then(|()| stream.flush()).ok()?;
    if let Reply::Stalled(_) = reply {
        stream.read_to_end(&mut Vec::new()).ok()?;
    }
    Some(())
}
