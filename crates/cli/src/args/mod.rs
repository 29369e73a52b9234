//! Arguments that several commands share. Each command's own are in its file under `commands/`.

pub(crate) mod crawl_dir;
pub(crate) mod form;
pub(crate) mod hints;
pub(crate) mod output_file;
pub(crate) mod seeds;
pub(crate) mod settings;
pub(crate) mod source;
pub(crate) mod time;
