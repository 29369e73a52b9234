//! What an asset or a linked file takes from the document that names it, and how that is stored.

use frontier_links::{Destination, Environment, ReferrerPolicy, Renditions, Variant};
use serde::{Deserialize, Serialize};
use url::Url;

use super::codec::stored_enum;

/// How a document uses a URL that belongs to it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Embedding {
    /// What the `Referer` is made from. A job's own referrer will not do, since a redirect replaces it.
    pub(crate) referrer: Url,
    pub(crate) policy: ReferrerPolicy,
    pub(crate) destination: Destination,
    /// It is kept only for what may need it.
    pub(crate) environment: Environment,
}

impl Embedding {
    /// Whether `url` is a playlist or a manifest, which is of no use beyond what is read of it.
    pub(crate) fn is_list(&self, url: &Url) -> bool {
        matches!(self.destination, Destination::Manifest | Destination::Variant | Destination::Companion)
            || [".m3u8", ".mpd"].iter().any(|ending| url.path().ends_with(ending))
    }
}

stored_enum!(PolicyV2 of ReferrerPolicy: NoReferrer, NoReferrerWhenDowngrade, SameOrigin, Origin, StrictOrigin,
    OriginWhenCrossOrigin, StrictOriginWhenCrossOrigin, UnsafeUrl);
stored_enum!(DestinationV2 of Destination: Any, Script, Style, Manifest, Preview, Download, Variant, Companion, Segment);

#[derive(Serialize, Deserialize)]
pub(super) struct EmbeddingV2 {
    referrer: String,
    policy: PolicyV2,
    destination: DestinationV2,
    /// Empty if it is the referrer.
    base: Option<String>,
    charset: Option<String>,
    imports: Vec<(String, String)>,
    renditions: Option<(Vec<VariantV2>, Vec<String>)>,
}

/// The URL, the bits a second and the companions.
type VariantV2 = (String, u64, u64);

impl EmbeddingV2 {
    pub(super) fn of(Embedding { referrer, policy, destination, environment }: &Embedding) -> Self {
        let Environment { base, charset, imports, renditions } = environment.clone();
        Self {
            referrer: referrer.as_str().into(),
            policy: (*policy).into(),
            destination: (*destination).into(),
            base: base.map(|base| if base == *referrer { String::new() } else { base.into() }),
            charset,
            imports,
            renditions: renditions.map(|Renditions { variants, companions }| {
                (
                    variants.into_iter().map(|it| (it.url, it.bits_per_second, it.companions)).collect(),
                    companions,
                )
            }),
        }
    }

    pub(super) fn read(self) -> Option<Embedding> {
        let Self { referrer, policy, destination, base, charset, imports, renditions } = self;
        let referrer: Url = referrer.parse().ok()?;
        let base = base.and_then(|base| referrer.join(&base).ok());
        let variant = |(url, bits_per_second, companions)| Variant { url, bits_per_second, companions };
        let renditions = renditions.map(|(variants, companions)| Renditions {
            variants: variants.into_iter().map(variant).collect(),
            companions,
        });
        let environment = Environment { base, charset, imports, renditions };
        Some(Embedding { referrer, policy: policy.into(), destination: destination.into(), environment })
    }
}
