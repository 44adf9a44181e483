"""Builds the Cython kernels.

FASTORDER_CHECKED=1 turns bounds checks back on and adds the address and undefined-behaviour
sanitizers (GCC or Clang). FASTORDER_BUILD_DIR keeps one build's files apart from another's.
"""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/fastorder/_ext")
CHECKED = os.environ.get("FASTORDER_CHECKED") == "1"
BUILD = os.environ.get("FASTORDER_BUILD_DIR", "build/checked" if CHECKED else "build")
CPP_STANDARD = "/std:c++17" if sys.platform == "win32" else "-std=c++17"

link_flags = []
if sys.platform == "win32":
    compile_flags = ["/O2"]
elif CHECKED:
    link_flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_flags = ["-O1", "-g1", "-D_GLIBCXX_ASSERTIONS", *link_flags]
else:
    # A fused multiply-add rounds differently, and could break a tie differently on another CPU.
    compile_flags = ["-O3", "-g0", "-ffp-contract=off"]


def make_extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix(), (KERNELS / "common").as_posix()],
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )


# Cython's worker processes may import this file.
if __name__ == "__main__":
    # Cython generates this module: its memoryviews, compiled once instead of in every kernel.
    runtime = make_extension(KERNELS / "runtime.c")
    extensions = cythonize(
        [runtime, *map(make_extension, sorted(KERNELS.rglob("*.pyx")))],
        nthreads=min(os.cpu_count() or 1, 8),
        build_dir=f"{BUILD}/cython",
        include_path=["src"],
        shared_utility_qualified_name=runtime.name,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    )
    # Apple's compiler defaults to C++98, and Clang refuses a C++ standard for a C file.
    for extension in extensions:
        if extension.language == "c++":
            extension.extra_compile_args = [*extension.extra_compile_args, CPP_STANDARD]
    setup(
        ext_modules=extensions,
        options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
    )
