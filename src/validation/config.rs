//! ConfigMaps and Secrets. No error shows a value of either.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::error::ErrorType;
use super::field::Field;
use super::format;

const MOST_BYTES: usize = 1 << 20;

pub fn config_map(config_map: Field) {
    let (data, binary) = (
        config_map.get("data"),
        config_map.get("binaryData").entries(),
    );
    let mut bytes = 0;
    for (key, value) in data.entries() {
        value.key_format(&key, format::config_key);
        if binary.contains_key(&key) {
            value
                .invalid("duplicate of key present in binaryData")
                .about_key(&key);
        }
        bytes += value.text().len();
    }
    for (key, value) in &binary {
        value.key_format(key, format::config_key);
        bytes += decoded_length(value.text());
    }
    total_size(data, bytes);
}

pub fn secret(secret: Field) {
    let data = secret.get("data");
    let (mut encoded, plain) = (data.entries(), secret.get("stringData").entries());
    encoded.retain(|key, _| !plain.contains_key(key));
    for (key, value) in encoded.iter().chain(&plain) {
        value.key_format(key, format::config_key);
    }
    let lengths = encoded.values().map(|it| decoded_length(it.text()));
    total_size(
        data,
        lengths
            .chain(plain.values().map(|it| it.text().len()))
            .sum(),
    );

    let kind = secret.get("type").text();
    let find = |key: &str| plain.get(key).or(encoded.get(key)).copied();
    let require = |key: &'static str| {
        if find(key).is_none() {
            let error = data
                .key(key)
                .required(format!("a Secret of type {kind} needs this key"));
            error.resting_on(encoded.keys().chain(plain.keys()));
        }
        find(key)
    };
    match kind {
        "kubernetes.io/service-account-token" => {
            secret
                .get("metadata.annotations")
                .key("kubernetes.io/service-account.name")
                .require();
        }
        "kubernetes.io/tls" => {
            require("tls.crt");
            require("tls.key");
        }
        "kubernetes.io/basic-auth" if find("password").is_none() => {
            require("username");
        }
        "kubernetes.io/ssh-auth" => {
            require("ssh-privatekey").map(Field::require);
        }
        "kubernetes.io/dockercfg" | "kubernetes.io/dockerconfigjson" => {
            let key = if kind.ends_with("json") {
                ".dockerconfigjson"
            } else {
                ".dockercfg"
            };
            if let Some(value) = require(key) {
                json_object(value, !plain.contains_key(key));
            }
        }
        _ => {}
    }
}

fn json_object(value: Field, is_encoded: bool) {
    let mut text = Cow::from(value.require().text());
    if is_encoded {
        let Ok(bytes) = BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) else {
            return;
        };
        text = String::from_utf8_lossy(&bytes).into_owned().into();
    }
    if !text.is_empty() && serde_json::from_str::<Option<Map<String, Value>>>(&text).is_err() {
        value.invalid("must be a JSON object").redacted();
    }
}

fn decoded_length(base64: &str) -> usize {
    base64.bytes().filter(|it| !b"\r\n=".contains(it)).count() * 3 / 4
}

fn total_size(data: Field, bytes: usize) {
    if bytes > MOST_BYTES {
        data.report(
            ErrorType::TooLong,
            format!("may not be more than {MOST_BYTES} bytes"),
        );
    }
}
