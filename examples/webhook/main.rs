//! A validating, a mutating and a conversion webhook in one program. From the repository's root:
//!
//! ```sh
//! cargo build --example webhook
//! dryrun examples/webhook/app --with examples/webhook/operator --webhook library/hooks=target/debug/examples/webhook
//! ```
//!
//! Like an operator built on controller-runtime, it knows nothing of dryrun: it reads its certificate from below
//! TMPDIR, and listens on port 9443 unless `WEBHOOK_PORT` names another.

mod reviews;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use http::{Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let acceptor = TlsAcceptor::from(Arc::new(tls().context("cannot read the serving certificate")?));
    let port = std::env::var("WEBHOOK_PORT").map_or(Ok(9443), |port| port.parse())?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    eprintln!("listening on port {port}");
    loop {
        let handshake = acceptor.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            anyhow::Ok(http1::Builder::new().serve_connection(stream, service_fn(answer)).await?)
        });
    }
}

fn tls() -> anyhow::Result<ServerConfig> {
    let folder = std::env::temp_dir().join("k8s-webhook-server/serving-certs");
    let certificate = CertificateDer::from_pem_file(folder.join("tls.crt"))?;
    let key = PrivateKeyDer::from_pem_file(folder.join("tls.key"))?;
    #[allow(deprecated)]
    Ok(ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key)?)
}

async fn answer(request: Request<Incoming>) -> anyhow::Result<Response<Full<Bytes>>> {
    let path = request.uri().path().to_owned();
    let review: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let mut response = match path.as_str() {
        "/validate" => reviews::validate(&review["request"]),
        "/mutate" => reviews::mutate(&review["request"]),
        "/convert" => reviews::convert(&review["request"]),
        _ => return Ok(Response::builder().status(404).body(Full::default())?),
    };
    response["uid"] = review["request"]["uid"].clone();
    let review = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    Ok(Response::builder()
        .header(header::CONTENT_TYPE, "application/json")
        .body(review.to_string().into())?)
}
