//! Web Bot Auth: HTTP message signatures (RFC 9421) by which a site can tell who sends a request.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use data_encoding::{BASE64, BASE64URL_NOPAD};
use http::header::HOST;
use http::{HeaderMap, HeaderValue};
use ring::rand::SystemRandom;
use ring::signature::{Ed25519KeyPair, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

use crate::{ConfigError, Error, ErrorKind};

/// For how long a request's signature holds. Whoever sees it can use it at that site until then.
const LIFETIME: Duration = Duration::from_secs(60);
const MAX_KEY_FILE: u64 = 64 << 10;
/// What stands before the seed in PKCS #8 (RFC 8410). OpenSSL reads only this version, which ring does not write.
const PKCS8_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// An Ed25519 key. Nothing shows its private half.
#[derive(Clone)]
pub struct SigningKey {
    pair: Arc<Ed25519KeyPair>,
    id: String,
}

impl SigningKey {
    /// The text of a PEM file with a new key.
    pub fn generate_pem() -> Result<String, ConfigError> {
        let seed = random::<32>().ok_or_else(|| ConfigError("the system gives no random numbers".into()))?;
        let text = BASE64.encode(&[PKCS8_PREFIX, &seed].concat());
        Ok(format!("-----BEGIN PRIVATE KEY-----\n{text}\n-----END PRIVATE KEY-----\n"))
    }

    /// Reads a PEM file, such as `openssl genpkey -algorithm ed25519` writes.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let bad = |cause: &dyn fmt::Display| {
            ConfigError(format!("cannot use the signing key {}: {cause}", path.display()))
        };
        if path.to_string_lossy().contains("-----") {
            return Err(ConfigError("the signing key must be given as the name of its file".into()));
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_KEY_FILE).read_to_end(&mut bytes))
            .map_err(|cause| bad(&cause))?;
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0).ok_or_else(|| {
            bad(&"it must be an Ed25519 key with no passphrase, in a BEGIN PRIVATE KEY block; `frontier keygen` makes one")
        })
    }

    fn parse(pem: &str) -> Option<Self> {
        let pem = String::from_iter(pem.lines().flat_map(|line| [line.trim(), "\n"]));
        let der = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).ok()?;
        let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok()?;
        let thumbprint =
            ring::digest::digest(&ring::digest::SHA256, format!("{{{}}}", jwk_members(&pair)).as_bytes());
        Some(Self { pair: pair.into(), id: BASE64URL_NOPAD.encode(thumbprint.as_ref()) })
    }

    /// The `keyid` of its signatures, which is its JWK thumbprint.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The JWK set to publish at `/.well-known/http-message-signatures-directory`.
    pub fn directory(&self) -> String {
        format!("{{\"keys\":[{{{},\"kid\":\"{}\",\"use\":\"sig\"}}]}}\n", jwk_members(&self.pair), self.id)
    }

    /// The `Signature-Input` and `Signature` with which `authority` may serve the directory, for `lifetime`.
    pub fn sign_directory(&self, authority: &str, lifetime: Duration) -> [String; 2] {
        let tag = r#";tag="http-message-signatures-directory""#;
        self.sign(&[(r#""@authority";req"#, authority)], SystemTime::now(), lifetime, tag)
    }

    /// The values of `Signature-Input` and `Signature` for these components.
    fn sign(
        &self,
        components: &[(&str, &str)],
        now: SystemTime,
        lifetime: Duration,
        more: &str,
    ) -> [String; 2] {
        let created = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let expires = created.saturating_add(lifetime.as_secs());
        let names = Vec::from_iter(components.iter().map(|(name, _)| *name)).join(" ");
        let input = format!(
            r#"({names});created={created};expires={expires};keyid="{}";alg="ed25519"{more}"#,
            self.id
        );
        let lines = String::from_iter(components.iter().map(|(name, value)| format!("{name}: {value}\n")));
        let signature = self.pair.sign(format!("{lines}\"@signature-params\": {input}").as_bytes());
        [format!("sig1={input}"), format!("sig1=:{}:", BASE64.encode(signature.as_ref()))]
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("id", &self.id).finish_non_exhaustive()
    }
}

/// In the order and spelling of which RFC 7638 takes the thumbprint.
fn jwk_members(pair: &Ed25519KeyPair) -> String {
    format!(r#""crv":"Ed25519","kty":"OKP","x":"{}""#, BASE64URL_NOPAD.encode(pair.public_key().as_ref()))
}

fn random<const N: usize>() -> Option<[u8; N]> {
    use ring::rand::SecureRandom;
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).ok().map(|()| bytes)
}

/// How `Signature-Agent` is written. A verifier of one form refuses the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SignatureForm {
    /// As a string, which Cloudflare documents.
    Cloudflare,
    /// As a member of a dictionary, which the IETF's draft has.
    Draft,
}

/// Signs requests, as [`Config::signer`](crate::Config::signer).
#[derive(Clone, Debug)]
pub struct Signer {
    key: SigningKey,
    /// With its quotes.
    agent: String,
    form: SignatureForm,
}

impl Signer {
    /// `agent` is the URL of the site that publishes the key's directory.
    pub fn new(key: SigningKey, agent: &str, form: SignatureForm) -> Result<Self, ConfigError> {
        let agent = agent.trim();
        let is_plain = agent.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\@".contains(&byte));
        if !is_plain || !Url::parse(agent).is_ok_and(|url| matches!(url.scheme(), "https" | "http")) {
            return Err(ConfigError(
                "the signature agent must be a plain URL, such as https://bot.example".into(),
            ));
        }
        Ok(Self { key, agent: format!("\"{agent}\""), form })
    }

    /// Adds the three headers to those of a request that goes `now`.
    pub(crate) fn sign(&self, headers: &mut HeaderMap, now: SystemTime) -> Result<(), Error> {
        let failed = || Error::new(ErrorKind::Exchange, "cannot sign the request");
        let authority = headers.get(HOST).and_then(|host| host.to_str().ok()).ok_or_else(failed)?;
        let (agent, component) = match self.form {
            SignatureForm::Cloudflare => (self.agent.clone(), r#""signature-agent""#),
            SignatureForm::Draft => (format!("sig1={}", self.agent), r#""signature-agent";key="sig1""#),
        };
        let more =
            format!(r#";nonce="{}";tag="web-bot-auth""#, BASE64.encode(&random::<64>().ok_or_else(failed)?));
        let components = [(r#""@authority""#, authority), (component, &self.agent)];
        let [input, signature] = self.key.sign(&components, now, LIFETIME, &more);
        for (name, value) in
            [("signature-agent", agent), ("signature-input", input), ("signature", signature)]
        {
            headers.insert(name, HeaderValue::try_from(value).map_err(|_| failed())?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_reads_the_same_however_it_was_saved() {
        let (pem, file) = (SigningKey::generate_pem().unwrap(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, format!("\u{feff}\r\n  {}", pem.replace('\n', " \r\n"))).unwrap();
        assert_eq!(SigningKey::read(file.path()).unwrap().id, SigningKey::parse(&pem).unwrap().id);
    }

    #[test]
    fn no_error_quotes_a_key() {
        let (pem, file) = (SigningKey::generate_pem().unwrap(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, pem.replace("MC4C", "MC5C")).unwrap();
        for path in [file.path(), pem.as_ref()] {
            assert!(!SigningKey::read(path).unwrap_err().to_string().contains(&pem[50..70]));
        }
    }
}
