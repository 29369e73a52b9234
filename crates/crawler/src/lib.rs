//! frontier-crawler
