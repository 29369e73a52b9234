//! `--content`.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use frontier_crawler::Form;

pub(crate) fn parser() -> impl TypedValueParser<Value = Form> {
    let words = [
        PossibleValue::new("html"),
        PossibleValue::new("text").alias("txt"),
        PossibleValue::new("markdown").alias("md"),
    ];
    PossibleValuesParser::new(words).map(|word| match &*word {
        "html" => Form::Html,
        "text" | "txt" => Form::Text,
        _ => Form::Markdown,
    })
}
