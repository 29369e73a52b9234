//! frontier-sitemap
