//! Where the pages behind a URL's `#/` or `#!` lie in the copy.

use url::Url;

/// The URL that a route's file is named after: `/app/#/guide/start` lies in `app/index@routes/guide/start.html`.
pub(crate) fn named_as(route: &Url) -> Url {
    let fragment = route.fragment().unwrap_or_default().trim_start_matches(['/', '!']);
    let (path, query) =
        fragment.split_once('?').map_or((fragment, None), |(path, query)| (path, Some(query)));
    let (folder, file) = route.path().rsplit_once('/').unwrap_or_default();
    let stem = file.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or("index");
    let own_query = route.query().map(|query| format!("{}@", query.replace('/', "%2F"))).unwrap_or_default();
    let mut url = route.clone();
    url.set_fragment(None);
    url.set_query(query);
    // On its own, `..` in the route cannot lead out of the routes' folder.
    url.set_path(path);
    url.set_path(&format!("{folder}/{stem}@{own_query}routes{}", url.path()));
    url
}
