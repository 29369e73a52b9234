//! From settings to an HTTP client, which only the [`Fetcher`](super::Fetcher) can have.

use std::path::PathBuf;

use frontier_fetch::{Client, Config, Proxy, Signer, SigningKey};

use crate::error::Error;
use crate::pipeline::credentials::Credentials;
use crate::settings::Settings;

/// How many connections are kept for hosts that are waiting out their pause, if the limit on open files allows.
const IDLE_SOCKETS: usize = 8192;

pub(super) fn open(settings: &Settings, credentials: &Credentials, spool: PathBuf) -> Result<Client, Error> {
    let mut config = Config::default();
    config.user_agent = settings.full_user_agent();
    config.timeout = settings.timeout;
    config.stall_timeout = settings.stall_timeout;
    config.max_sockets = settings.max_exchanges().saturating_add(IDLE_SOCKETS);
    config.ca_file.clone_from(&settings.ca_file);
    config.http2 = settings.http2;
    config.proxy = match settings.proxy.as_ref().map(|proxy| proxy.expose()) {
        None => Proxy::Environment,
        Some("direct") => Proxy::None,
        Some(url) => Proxy::Url(url.into()),
    };
    config.redacted_headers = credentials.shared_headers().clone();
    config.limit_rate = settings.limit_rate.map(|size| size.0);
    config.site_cookies = settings.site_cookies;
    config.spool_dir = spool;

    let refuse = |error: frontier_fetch::ConfigError| Error::Setting(error.to_string());
    let key = settings.signing_key.as_deref().map(SigningKey::read).transpose().map_err(refuse)?;
    if let Some((key, agent)) = key.zip(settings.signature_agent.as_deref()) {
        config.signer = Some(Signer::new(key, agent, settings.signature_form).map_err(refuse)?);
    }
    let client = Client::new(config).map_err(refuse)?;
    if let Some(file) = &settings.cookies
        && client.load_cookies(file).map_err(refuse)? == 0
    {
        return Err(Error::Setting(format!(
            "every cookie in {} has expired; export them again",
            file.display()
        )));
    }
    Ok(client)
}
