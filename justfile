# List the recipes
default:
    @just --list --unsorted

# Formatting, clippy and the API docs
check:
    .ci/check

# The tests that need nothing installed
test:
    cargo test --workspace

# Crawl a bundled site on loopback
demo:
    cargo run --example demo

# Install what the outside tests need, on Debian
tools:
    .ci/tools

# The tests that need a server, a browser or a replay tool
outside:
    .ci/outside

# Build the Python wheel, and check it in a new virtual environment
python:
    .ci/python

# The tests on a temporary PostgreSQL
postgres:
    cargo test -p frontier-store --all-features -- --ignored outside_
    cargo test -p frontier-cli --test command -- --ignored outside_

# Simulated crawls on a fake clock
simulate seeds="100000":
    SIMULATION_SEEDS={{ seeds }} cargo test --release -p frontier-scheduler --lib generated

# Kill crawls at seeded random moments
kills count="500":
    FRONTIER_KILLS={{ count }} cargo test --release -p frontier-cli --test faults kills::

# The same for crawls that render; needs Chromium
render-kills count="100":
    FRONTIER_KILLS={{ count }} cargo test --release -p frontier-cli --test faults render_kills:: -- --ignored

# Random input for each parser; needs cargo-fuzz
fuzz seconds="300":
    for target in $(cargo fuzz list); do \
        mkdir -p "fuzz/corpus/$target" && \
        cargo fuzz run --sanitizer none "$target" "fuzz/corpus/$target" "fuzz/seeds/$target" -- \
            -max_total_time={{ seconds }} -timeout=10 -rss_limit_mb=1024 -dict=fuzz/words.dict || exit; \
    done

# Large downloads, seed files and archives; needs 15 GB of disk
heavy:
    cargo test --release --workspace --tests -- --ignored heavy_

# Whole crawls beside their peers; needs Debian's nginx-light, python3.11-doc, wget, wget2, postgresql, python3-venv, npm and chromium-headless-shell
bench *workloads:
    [ -x target/tools/trafilatura/bin/trafilatura ] || { python3 -m venv target/tools/trafilatura && \
        target/tools/trafilatura/bin/pip install --quiet 'trafilatura==2.4.*' lxml_html_clean; }
    [ -d target/tools/node/node_modules/playwright-core ] || npm install --silent --prefix target/tools/node playwright-core@1 vue@3
    cargo build --release -p frontier-cli
    FRONTIER="$(realpath "${CARGO_TARGET_DIR:-target}/release/frontier")" PATH="$PATH:/usr/sbin:$PWD/target/tools/trafilatura/bin" cargo bench -p frontier-bench -- {{ workloads }}

# The parser, the gate, the stores and the other parts alone
bench-parts:
    cargo bench --workspace --all-features --exclude frontier-bench --bench '*'

# Python's Robots beside Protego and urllib.robotparser, on a folder of robots.txt files or on its own
bench-python *folder:
    python3 -m venv "${CARGO_TARGET_DIR:-target}/bench-python"
    "${CARGO_TARGET_DIR:-target}/bench-python/bin/pip" install --quiet ./crates/python protego
    "${CARGO_TARGET_DIR:-target}/bench-python/bin/python" crates/python/benches/robots.py {{ folder }}

# Install from the packages and from git, and crawl with each binary
install-check:
    .ci/install-check

# Compare the public API and the flags with an earlier commit
api-diff commit:
    .ci/api-diff {{ commit }}

# Write the tables of docs/settings.md from the code
settings-reference:
    FRONTIER_WRITE_DOCS=1 cargo test -p frontier-cli --test command the_settings_reference

# Keep a half-finished crawl in today's stored formats, for later versions to open
pin-formats name:
    FRONTIER_PIN={{ name }} cargo test -p frontier-cli --test command -- --ignored pin_formats
