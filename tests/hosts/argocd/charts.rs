//! A Helm chart repository on loopback, for the Argo CD plugin's tests. It serves one chart of the
//! example Git repository in `repository.yaml`, whose files are under `shop/`.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use crate::sandbox::Sandbox;

pub struct ChartRepository {
    pub url: String,
    requests: Arc<AtomicUsize>,
}

impl ChartRepository {
    /// Writes `shop/` into the sandbox and starts the server, which runs until the tests exit.
    pub fn with_shop(sandbox: &Sandbox) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let files: BTreeMap<String, String> =
            serde_yaml::from_str(include_str!("repository.yaml")).unwrap();
        for (path, content) in files {
            sandbox.write(&path, &content.replace("URL", &url));
        }
        sandbox.write("../served/values.yaml", "first: served");
        sandbox
            .sh("helm package shop/served -d ../served && helm repo index ../served")
            .exits(0);

        let folder = sandbox.outside("served");
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&requests);
        thread::spawn(move || {
            for connection in listener.incoming() {
                counter.fetch_add(1, Ordering::SeqCst);
                answer(&connection.unwrap(), &folder);
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

fn answer(mut connection: &TcpStream, folder: &Path) {
    let lines = BufReader::new(connection).lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let name = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
    let (status, body) = match fs::read(folder.join(name)) {
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    connection
        .write_all(&[head.into_bytes(), body].concat())
        .unwrap();
}
