//! What a file server may hand out.

use frontier_mirror::locate;

use crate::*;

#[test]
fn requests_find_the_copys_files_and_no_others() {
    let mut site = Site::new();
    site.add("/", HTML, "");
    site.add("a%20b?x", HTML, "");
    site.build();
    let (root, secret) = (site.root(), site.dir.path().join("secret"));
    fs::write(&secret, "").unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&secret, site.path("link")).unwrap();

    assert_eq!(locate(&root, "/"), Some(root.join("index.html")));
    assert_eq!(locate(&root, "/s.test/?q=a/b"), Some(site.path("index.html")));
    assert_eq!(locate(&root, "/s.test/a%20b@x.html#f"), Some(site.path("a b@x.html")));
    let refused = "/../secret /%2e%2e/secret /s.test/..%2f..%2fsecret /s.test%5c..%5c..%5csecret /s.test/link /s.test \
                   /.frontier/lock /s.test/index.html%00 /%ff /none s.test/ * http://s.test/ /C:/x /nul";
    for target in refused.split_whitespace().chain(["", &format!("/{}", secret.display())]) {
        assert_eq!(locate(&root, target), None, "{target}");
    }
}
