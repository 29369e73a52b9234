//! Which proxy a request goes through, if any.

use std::sync::Arc;

use crate::no_proxy::NoProxy;
use crate::proxy::ProxyServer;
use crate::route::Origin;
use crate::{ConfigError, Proxy};

#[derive(Default)]
pub(crate) struct Proxies {
    http: Option<Arc<ProxyServer>>,
    https: Option<Arc<ProxyServer>>,
    no_proxy: NoProxy,
}

impl Proxies {
    pub(crate) fn new(
        setting: &Proxy,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        match setting {
            Proxy::None => Ok(Self::default()),
            Proxy::Url(text) => {
                let proxy = Some(Arc::new(ProxyServer::parse(text, "the proxy URL")?));
                Ok(Self { http: proxy.clone(), https: proxy, no_proxy: NoProxy::default() })
            }
            Proxy::Environment => {
                let first = |names: &[&str]| {
                    let mut spellings =
                        names.iter().flat_map(|name| [(*name).to_owned(), name.to_uppercase()]);
                    spellings.find_map(|name| Some((variable(&name).filter(|v| !v.trim().is_empty())?, name)))
                };
                let no_proxy =
                    first(&["no_proxy"]).map(|(list, _)| NoProxy::parse(&list)).unwrap_or_default();
                if no_proxy.exempts_all() {
                    return Ok(Self::default());
                }
                let proxy = |name| {
                    first(&[name, "all_proxy"])
                        .map(|(text, name)| ProxyServer::parse(&text, &name).map(Arc::new))
                        .transpose()
                };
                Ok(Self { http: proxy("http_proxy")?, https: proxy("https_proxy")?, no_proxy })
            }
        }
    }

    pub(crate) fn to(&self, origin: &Origin) -> Option<Arc<ProxyServer>> {
        let proxy = if origin.tls { &self.https } else { &self.http }.as_ref()?;
        (!self.no_proxy.exempts(origin)).then(|| proxy.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(variables: &[(&str, &str)]) -> Result<Proxies, ConfigError> {
        Proxies::new(&Proxy::Environment, |name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned())
        })
    }

    fn chosen(variables: &[(&str, &str)], url: &str) -> Option<String> {
        let origin = Origin::of(&url.parse().unwrap()).unwrap();
        from(variables).unwrap().to(&origin).map(|proxy| format!("{proxy:?}"))
    }

    #[test]
    fn each_scheme_has_its_variable() {
        let variables =
            [("http_proxy", "a:1"), ("HTTP_PROXY", "b:2"), ("https_proxy", ""), ("ALL_PROXY", "socks5://c")];
        assert_eq!(chosen(&variables, "http://site.test/").unwrap(), "proxy a:1");
        assert_eq!(chosen(&variables, "https://site.test/").unwrap(), "proxy c:1080");
        assert_eq!(chosen(&variables[..2], "https://site.test/"), None);
    }

    #[test]
    fn no_proxy_exempts_domains_and_networks() {
        let variables = [("all_proxy", "a:1"), ("NO_PROXY", "site.test, *.other.test,127.0.0.0/8,::1")];
        for host in ["site.test", "www.site.test", "a.other.test", "127.1.2.3", "[::1]"] {
            assert_eq!(chosen(&variables, &format!("http://{host}/")), None, "{host}");
        }
        assert!(chosen(&variables, "http://mysite.test/").is_some());
        assert_eq!(chosen(&[("all_proxy", "a:1"), ("no_proxy", "*")], "http://127.0.0.1/"), None);
    }

    #[test]
    fn a_bad_variable_is_named_but_not_shown() {
        for url in ["ftp://me:hunter2@a", "http://me:123/hunter2@a"] {
            let error = from(&[("HTTPS_PROXY", url)]).err().unwrap().to_string();
            assert!(error.contains("HTTPS_PROXY") && !error.contains("hunter2"), "{error}");
        }
    }
}
