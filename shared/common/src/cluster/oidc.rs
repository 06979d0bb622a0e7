//! The kubeconfig's `oidc` auth provider.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use gatehouse_model::Json;
use http::{Request, header};
use kube::config::AuthProviderConfig;
use serde_json::Value;

use super::credential::once;
use super::kubeconfig::{data_or_file, read_document};
use super::transport::{Route, Transport};
use super::{Credential, CredentialSource, Target, tls, token_claims};
use crate::render;

type Settings = HashMap<String, String>;

pub(super) fn credential(target: &Target, provider: &AuthProviderConfig) -> anyhow::Result<Credential> {
    let (name, settings) = (&provider.name, &provider.config);
    ensure!(name == "oidc", "the auth provider {name:?} is no longer part of Kubernetes; use its exec plugin");
    let token = settings.get("id-token").map_or("", String::as_str);
    let expiry = token_claims(token).and_then(|claims| claims["exp"].as_f64());
    let fresh = expiry.is_some_and(|expiry| expiry as i64 > jiff::Timestamp::now().as_second() + 10);
    // An expired token that cannot be refreshed is still sent, so that whoami can explain the refusal.
    let (false, Some(refresh_token), Some(file), Some(user)) =
        (fresh, settings.get("refresh-token"), &target.user_file, &target.user_name)
    else {
        ensure!(!token.is_empty(), "the oidc auth provider has no id-token and no refresh-token; log in again");
        return Credential::bearer(CredentialSource::OidcProvider, token);
    };
    once(format!("{file:?} {user:?}"), || {
        let token =
            refresh_and_save(file, user, settings, refresh_token).context("could not refresh the OIDC token")?;
        Credential::bearer(CredentialSource::OidcProvider, &token)
    })
}

/// A refresh token may work only once, so it is not spent unless the new one can be saved.
fn refresh_and_save(file: &Path, user: &str, settings: &Settings, refresh_token: &str) -> anyhow::Result<String> {
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let (mut document, permissions) = (read_document(file)?, file.metadata()?.permissions());
    let token = render::write_file(file, render::PRIVATE, |out| {
        let tokens = refresh(settings, refresh_token)?;
        let users = document.get_mut("users").and_then(Value::as_array_mut).into_iter().flatten();
        for entry in users.filter(|entry| entry["name"] == user) {
            for (key, field) in [("id-token", "id_token"), ("refresh-token", "refresh_token")] {
                if !tokens[field].text().is_empty() {
                    *entry.at_mut(&["user", "auth-provider", "config", key]) = tokens[field].clone();
                }
            }
        }
        render::yaml(out, &document)?;
        Ok(tokens["id_token"].text().to_owned())
    })?;
    std::fs::set_permissions(file, permissions)?;
    Ok(token)
}

fn refresh(settings: &Settings, refresh_token: &str) -> anyhow::Result<Value> {
    let setting = |key: &str| settings.get(key).map(String::as_str);
    let issuer = setting("idp-issuer-url").context("the auth provider has no idp-issuer-url")?.trim_end_matches('/');
    let field = "idp-certificate-authority";
    let authority = data_or_file(field, setting("idp-certificate-authority-data"), setting(field))?;
    let send = |request: Request<Bytes>| -> anyhow::Result<(bool, Value)> {
        let server = request.uri().to_string();
        let tls = tls::config(&server, authority.as_deref(), false, None)?;
        let transport =
            Transport::over(Route { server: &server, tls, insecure: false, tls_server_name: None, proxy_url: None })?;
        let response = transport.send(request)?;
        Ok((response.status().is_success(), serde_json::from_slice(response.body()).unwrap_or_default()))
    };
    let (_, metadata) = send(Request::get(format!("{issuer}/.well-known/openid-configuration")).body(Bytes::new())?)?;
    let endpoint = metadata["token_endpoint"].as_str().with_context(|| format!("{issuer} names no token_endpoint"))?;

    // Issuers differ in where they want the client's secret: in a header, or in the form.
    let client = [("client_id", setting("client-id")), ("client_secret", setting("client-secret"))];
    let encoded =
        client.map(|(_, text)| form_urlencoded::byte_serialize(text.unwrap_or("").as_bytes()).collect::<String>());
    let mut refusal = Value::Null;
    for in_header in [true, false] {
        let mut request = Request::post(endpoint).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("grant_type", "refresh_token"), ("refresh_token", refresh_token)]);
        if in_header {
            request =
                request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(encoded.join(":"))));
        } else {
            form.extend_pairs(client.iter().filter_map(|(key, text)| Some((key, (*text)?))));
        }
        match send(request.body(form.finish().into())?)? {
            (true, tokens) if !tokens["id_token"].text().is_empty() => return Ok(tokens),
            (true, _) => bail!("{issuer} gave no id_token"),
            (false, answer) => refusal = answer,
        }
    }
    bail!(
        "{issuer} refused the refresh token ({}); log in again",
        refusal["error"].as_str().unwrap_or("no reason given")
    )
}
