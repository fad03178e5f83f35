"""The licence texts of all that is linked into htx, from the sources that cargo built it from."""

import json
import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
KNOWN = tomllib.loads((HERE / "notices.toml").read_text("utf-8"))
LICENCE = re.compile(r"licen[cs]e|copying|copyright|^notice", re.IGNORECASE)
CODE = {".rs", ".c", ".h", ".py", ".sh", ".toml"}
NOT_LINKED = {"tests", "test_data", "examples", "benches", "contrib"}
RULE = "=" * 100
PREFACE = """\
Third-party notices of htx for {target}

htx contains the crates below, and the C libraries and data that they bundle. The unchanged source of each is
published on crates.io under the name and version given. Every licence file of a crate is reproduced, so some are
alternatives to each other, or cover parts that are not compiled in.
"""


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    licence: str
    folder: Path

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def output(*command: str) -> str:
    return subprocess.run(command, cwd=HERE.parent, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def linked(package: str, target: str) -> list[Crate]:
    # `cargo metadata` alone also lists what only tests, macros and build scripts use.
    edges = ["--edges", "normal,no-proc-macro", "--prefix", "none", "--color", "never"]
    tree = output("cargo", "tree", "--locked", "--package", package, "--target", target, *edges)
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version", "1", "--filter-platform", target))
    packages = {(each["name"], f"v{each['version']}"): each for each in metadata["packages"]}
    used = sorted({(name, version) for name, version, *_ in map(str.split, tree.splitlines())})
    return [
        Crate(each["name"], each["version"], each["license"] or "see its text", Path(each["manifest_path"]).parent)
        for each in (packages[key] for key in used)
        if each["id"] not in metadata["workspace_members"]
    ]


def licence_files(crate: Crate) -> Iterator[Path]:
    for parent, folders, names in os.walk(crate.folder):
        folders[:] = sorted(set(folders) - NOT_LINKED)
        in_licences = Path(parent).name.lstrip(".").lower() == "licenses"
        for file in (Path(parent, name) for name in sorted(names)):
            if (in_licences or LICENCE.search(file.name)) and file.suffix not in CODE:
                yield file


def read(file: Path) -> str:
    text = file.read_text("utf-8", errors="replace")
    return (text[: text.index("*/") + 2] if file.suffix == ".h" else text).strip("\n")


def standard_text(crate: Crate, rust_docs: Path) -> tuple[str, str]:
    entry = KNOWN["standard"][crate.name]
    licence = entry["licence"]
    if licence not in re.split(r" OR |/", crate.licence):
        sys.exit(f"error: {crate} is now under {crate.licence}, not {licence}. Correct packaging/notices.toml.")
    holders = "\n".join(f"Copyright (c) {holder}" for holder in entry.get("copyright", []))
    text = read(rust_docs / "licenses" / f"{licence}.txt")
    return f"the standard text of {licence}", text.replace("Copyright (c) <year> <copyright holders>", holders)


def texts(crate: Crate, crates: list[Crate], rust_docs: Path) -> Iterator[tuple[str, str]]:
    """Each text, after where it is from."""
    sibling = KNOWN["sibling"].get(crate.name)
    source = next((other for other in crates if other.name == sibling), crate)
    files = [file for file in licence_files(source) if read(file).strip()]
    # A file further down is of something bundled, and says nothing of the crate itself.
    if not any(LICENCE.search(file.relative_to(source.folder).parts[0]) for file in files):
        if crate.name not in KNOWN["standard"]:
            sys.exit(f"error: {crate} ({crate.licence}) has no licence text. Add it to packaging/notices.toml.")
        yield standard_text(crate, rust_docs)
    for file in files + [source.folder / name for name in KNOWN["also"].get(crate.name, [])]:
        yield file.relative_to(source.folder).as_posix(), read(file)


def notices(package: str, target: str) -> dict[str, bytes]:
    """The files to ship, by name."""
    rust_docs = Path(output("rustc", "--print", "sysroot").strip(), "share", "doc", "rust")
    crates = linked(package, target)
    users: dict[str, list[str]] = {}
    for crate in crates:
        for origin, text in texts(crate, crates, rust_docs):
            users.setdefault(text, []).append(f"{crate}: {origin}")
    parts = [PREFACE.format(target=target), *(f"{crate} ({crate.licence})" for crate in crates)]
    for text, origins in users.items():
        parts += ["", RULE, *origins, RULE, "", text]
    return {
        "THIRD-PARTY-NOTICES.txt": "\n".join([*parts, ""]).encode(),
        "THIRD-PARTY-NOTICES-rust.html": (rust_docs / "COPYRIGHT-library.html").read_bytes(),
    }
