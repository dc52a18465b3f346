#!/usr/bin/env python3
"""Compares what users can rely on with `public.txt`. With `--update`, rewrites that file.

Run `CUDARC_CUDA_VERSION=12000 cargo doc -p wavelaunch --no-deps --all-features` and
`cargo build -p wavelaunch-cli` first.
This reads rustdoc's pages, since its JSON leaves out what a crate re-exports from another, and
nearly all of `wavelaunch` is re-exported.
"""

import difflib
import html
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SNAPSHOT = Path(__file__).with_name("public.txt")

# What follows these is not ours, and changes with Rust and with our dependencies.
NOT_OURS = re.compile(r'<h2 id="blanket-implementations"')
# Of the traits that Rust implements by itself, only `Send` and `Sync` are promised.
UNPROMISED = re.compile(r"\b(Freeze|\w*Unpin|\w*UnwindSafe|StructuralPartialEq|TrivialClone) for\b")
FOREIGN = {"bf16", "f16", "Result"}
FOREIGN_CRATES = ("interop::glam", "interop::num_complex")
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.S)
HEADER = re.compile(r'<h([34]) class="code-header">(.*?)</h\1>', re.S)


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def plain(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>|// \w+ methods?", "", markup, flags=re.S)
    markup = re.sub(r"</?div[^>]*>", " ", markup)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).replace("ⓘ", "").split())
    return re.sub(r",? \)", ")", text).replace("( ", "(").rstrip(",")


def shorten(header: str) -> str:
    """Puts the length of a long tuple in the place of its names and bounds."""
    found = re.search(r"> (\S+) for \(((?:\w, ){3,}\w)\)", header)
    return f"impl {found[1]} for a tuple of {found[2].count(',') + 1}" if found else header


def item(page: Path) -> Iterator[str]:
    """An item's declaration, its own methods, and the traits that it implements."""
    ours = NOT_OURS.split(page.read_text(encoding="utf-8"))[0]
    for declaration in DECLARATION.findall(ours):
        yield from re.sub(r" (?=fn \w+[(<].*}$)", "\n    ", plain(declaration)).splitlines()
    # A view's page repeats the methods of what it derefs to.
    ours = re.sub(r'<h2 id="deref-methods.*?(?=<h2 id="trait-impl)', "", ours, flags=re.S)
    in_trait = True
    for level, header in HEADER.findall(ours):
        header = plain(header)
        if level == "3":
            in_trait = " for " in header
            if header.startswith("impl") and not UNPROMISED.search(header):
                yield shorten(header)
        elif not in_trait:
            yield "    " + header


def library(pages: Path) -> Iterator[str]:
    index = (pages / "all.html").read_text(encoding="utf-8")
    for link, name in sorted(re.findall(r'<li><a href="([^"#]+)">([^<]+)</a>', index)):
        if name.startswith(FOREIGN_CRATES):
            continue
        yield f"## wavelaunch::{name}"
        if name not in FOREIGN:
            yield from item(pages / link)
    for name in FOREIGN_CRATES:
        if (pages / name.replace("::", "/")).is_dir():
            yield f"## wavelaunch::{name}"
    yield "## wavelaunch::prelude"
    prelude = (pages / "prelude/index.html").read_text(encoding="utf-8")
    yield from sorted({plain(use) for use in re.findall(r"<code>(pub use .*?)</code>", prelude)})


def command(binary: Path, *words: str) -> Iterator[str]:
    """The usage and flags of a command and of those below it."""
    lines = run(binary, *words, "-h").splitlines()
    yield "## " + " ".join(["wavelaunch", *words])
    section, below = "", []
    for line in filter(None, lines):
        first = re.split(r"\s{2,}", line.strip())[0]
        if line.startswith("Usage:"):
            yield line
        elif not line.startswith(" "):
            section = line
        elif section == "Commands:" and first != "help":
            below.append(first)
        elif first.startswith("-") and "--help" not in first:
            yield first
    for name in below:
        yield from command(binary, *words, name)


def surface() -> Iterator[str]:
    cargo = json.loads(run("cargo", "metadata", "--format-version=1", "--no-deps"))
    target = Path(cargo["target_directory"])
    yield from library(target / "doc/wavelaunch")
    for package in cargo["packages"]:
        if package["name"] in ("wavelaunch", "wavelaunch-cli"):
            yield f"## features of {package['name']}"
            default = package["features"].pop("default")
            yield from (name + " (default)" * (name in default) for name in package["features"])
    yield from command(target / "debug/wavelaunch")
    yield "## variables"
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("crates/*/src/**/*.rs"))
    yield from sorted({name for text in sources for name in re.findall(r'"(WAVELAUNCH_\w+)"', text)})


def main() -> int:
    now = [line + "\n" for line in surface()]
    if sys.argv[1:] == ["--update"]:
        SNAPSHOT.write_text("".join(now), encoding="utf-8")
        return 0
    kept = SNAPSHOT.read_text(encoding="utf-8").splitlines(keepends=True)
    if kept == now:
        return 0
    sys.stdout.writelines(difflib.unified_diff(kept, now, "public.txt", "this build"))
    print("\nThe public surface changed. It may grow, but what was released must keep working.")
    print("If it does, run `tests/api/check.py --update`.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
