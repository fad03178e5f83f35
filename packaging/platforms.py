"""The platforms that are packaged, and what a binary needs of its own."""

import io
import re
import struct
import sys
from dataclasses import dataclass

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection


@dataclass(frozen=True)
class Platform:
    # As Node names them.
    os: str
    cpu: str
    # As a wheel's tag names it, and as the binary's header does.
    architecture: str
    machine: int

    @property
    def program(self) -> str:
        return "htx.exe" if self.os == "win32" else "htx"


WINDOWS = Platform("win32", "x64", "amd64", 0x8664)
TARGETS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "x86_64", 62),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "aarch64", 183),
    "x86_64-apple-darwin": Platform("darwin", "x64", "x86_64", 0x1000007),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "arm64", 0x100000C),
    "x86_64-pc-windows-msvc": WINDOWS,
    "x86_64-pc-windows-gnu": WINDOWS,
}

# Those that manylinux lets a wheel expect of the system, as far as a Rust program uses them.
SYSTEM_LIBRARY = re.compile(r"(ld-linux[-\w]*|lib(c|m|dl|rt|util|pthread|gcc_s|z))\.so\.\d")
OLDEST_GLIBC = 17
LC_VERSION_MIN_MACOSX, LC_BUILD_VERSION = 0x24, 0x32


def number(binary: bytes, kind: str, offset: int) -> int:
    return int(struct.unpack_from(f"<{kind}", binary, offset)[0])


def built_for(binary: bytes) -> tuple[str, int] | None:
    if binary.startswith(b"\x7fELF"):
        return "linux", number(binary, "H", 18)
    if binary.startswith(b"\xcf\xfa\xed\xfe"):
        return "darwin", number(binary, "I", 4)
    if binary.startswith(b"MZ"):
        return "win32", number(binary, "H", number(binary, "I", 0x3C) + 4)
    return None


def glibc_needed(binary: bytes) -> int:
    """The N of glibc 2.N."""
    libraries: list[str] = []
    versions: list[str] = []
    for section in ELFFile(io.BytesIO(binary)).iter_sections():
        if isinstance(section, DynamicSection):
            libraries += [getattr(tag, "needed") for tag in section.iter_tags("DT_NEEDED")]
        if isinstance(section, GNUVerNeedSection):
            versions += [version.name for _, needed in section.iter_versions() for version in needed]
    if foreign := [library for library in libraries if not SYSTEM_LIBRARY.fullmatch(library)]:
        sys.exit(f"error: the binary needs {', '.join(foreign)}, which a system may lack. Link it statically.")
    minors = [OLDEST_GLIBC]
    for version in versions:
        if found := re.match(r"GLIBC_2\.(\d+)", version):
            minors.append(int(found[1]))
        elif version.startswith("GLIBC_"):
            sys.exit(f"error: the binary needs {version}, which names no release of glibc. Build on an older system.")
    return max(minors)


def macos_needed(binary: bytes) -> tuple[int, int]:
    offset = 32
    for _ in range(number(binary, "I", 16)):
        if field := {LC_VERSION_MIN_MACOSX: 8, LC_BUILD_VERSION: 12}.get(number(binary, "I", offset)):
            major, minor = divmod(number(binary, "I", offset + field) >> 8, 256)
            # From macOS 11 on, pip knows only major versions.
            return major, minor if major < 11 else 0
        offset += number(binary, "I", offset + 4)
    sys.exit("error: the binary does not say which macOS it needs.")


def wheel_tag(platform: Platform, binary: bytes) -> str:
    if platform.os == "linux":
        system = f"manylinux_2_{glibc_needed(binary)}"
    elif platform.os == "darwin":
        system = "macosx_{}_{}".format(*macos_needed(binary))
    else:
        system = "win"
    return f"py3-none-{system}_{platform.architecture}"
