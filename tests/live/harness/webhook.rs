//! An HTTPS endpoint on loopback for an API server to call.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::pki::{self, Identity};

/// Turns the `request` of an admission or conversion review into its `response`.
pub type Handler = fn(&Value) -> Value;

/// A running webhook, stopped when dropped.
pub struct Webhook {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Webhook {
    pub fn start(identity: &Identity, handler: Handler) -> Self {
        let key = PrivateKeyDer::Pkcs8(identity.key.serialize_der().into());
        let tls = ServerConfig::builder_with_provider(pki::cryptography())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.certificate.der().clone()], key)
            .map(Arc::new)
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let stopped = Arc::new(AtomicBool::new(false));

        let stop = Arc::clone(&stopped);
        thread::spawn(move || {
            let callers = listener.incoming().flatten();
            for caller in callers.take_while(|_| !stop.load(Ordering::SeqCst)) {
                let session = ServerConnection::new(Arc::clone(&tls)).unwrap();
                // A caller that distrusts the certificate hangs up, and reports that itself.
                thread::spawn(move || answer(StreamOwned::new(session, caller), handler).ok());
            }
        });
        Self { address, stopped }
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Points a client configuration here in place of its Service, and keeps its `caBundle`.
    pub fn stand_in(&self, client_config: &mut Value) {
        let fields = client_config.as_object_mut().unwrap();
        let service = fields.remove("service").unwrap();
        client_config["url"] = json!(self.url() + service["path"].as_str().unwrap());
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener, which then sees the flag.
        TcpStream::connect(self.address).ok();
    }
}

fn answer(stream: impl Read + Write, handler: Handler) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut length = 0;
    for line in stream.by_ref().lines() {
        match line?.as_str() {
            "" => break,
            header => {
                if let Some(value) = header.strip_prefix("Content-Length: ") {
                    length = value.parse().map_err(io::Error::other)?;
                }
            }
        }
    }
    let review: Value = serde_json::from_reader(stream.by_ref().take(length))?;

    let mut response = handler(&review["request"]);
    response["uid"] = review["request"]["uid"].clone();
    let body =
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
            .to_string();
    write!(
        stream.get_mut(),
        "HTTP/1.1 200 OK\r\n\
         Content-Type: application/json\r\n\
         Content-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    )?;
    stream.get_mut().flush()
}
