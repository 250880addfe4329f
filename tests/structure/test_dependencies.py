"""Each part of the code may include only the parts below it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

CORE = {"src/layout", "src/comm", "src/array"}
SOLVERS = {"solvers/laplace", "solvers/matmul"}
MAY_USE = {
    "src/layout": set(),
    "src/comm": {"src/layout"},
    "src/array": {"src/layout", "src/comm"},
    "solvers/laplace": CORE,
    "solvers/matmul": CORE,
    "solvers/scalapack": CORE | {"solvers/matmul"},
    "io": CORE,
    "src/app": CORE | SOLVERS | {"io"},
    "examples": CORE | SOLVERS,
}
# These see the library as any other program does.
CLIENTS = {"solvers/scalapack", "src/app", "examples"}

# The part that a public header belongs to, by the start of its name.
PUBLIC_HEADERS = {
    "src/layout": ("box", "collectives", "error", "layout", "view"),
    "src/comm": ("context", "machine", "memory", "profile"),
    "src/array": ("array", "redistribute", "remote_access"),
    "solvers/laplace": ("laplace",),
    "solvers/matmul": ("matmul",),
}


def part_of(name):
    if name.startswith("halotile/"):
        parts = [part for part, starts in PUBLIC_HEADERS.items() if name.removeprefix("halotile/").startswith(starts)]
    else:
        parts = [part for part in MAY_USE if name.startswith(f"{part}/")]
    assert len(parts) == 1, f"{name} belongs to no part: add it to this test's tables"
    return parts[0]


def fault(name, included):
    """Why the file may not include the other, if it may not."""
    user, used = part_of(name), part_of(included)
    public = included.startswith("halotile/")
    if name.startswith("halotile/") and not public:
        return "a public header may include only public ones"
    if used != user and used not in MAY_USE[user]:
        return f"{user} may not use {used}"
    if user in CLIENTS and used not in (user, "io") and not public:
        return f"{user} may use only the library's public headers"
    return None


def sources():
    """The text of each C++ file, by the name that includes it."""
    files = [file for top in ("include", "src", "solvers", "io", "examples") for file in (ROOT / top).rglob("*.[ch]pp")]
    return {file.relative_to(ROOT).as_posix().removeprefix("include/"): file.read_text() for file in files}


def test_includes_point_downwards():
    includes = [(name, used) for name, text in sources().items() for used in re.findall(r'#include "(.+)"', text)]
    assert len(includes) > 100
    assert [f"{name} includes {used}: {fault(name, used)}" for name, used in includes if fault(name, used)] == []


def test_layouts_need_no_mpi():
    assert [name for name, text in sources().items() if part_of(name) == "src/layout" and "<mpi.h>" in text] == []


def test_the_library_never_starts_or_ends_mpi_prints_or_exits():
    forbidden = re.compile(r"\b(MPI_(Init|Init_thread|Finalize|Abort)\(|std::(cout|cerr|exit|abort)\b|f?print[f]?\()")
    library = {name: text for name, text in sources().items() if part_of(name) in CORE | SOLVERS}
    assert [(name, match[0]) for name, text in library.items() for match in forbidden.finditer(text)] == []


@pytest.mark.parametrize("name, included", [
    ("src/layout/layout.cpp", "halotile/context.hpp"),
    ("io/job/job.cpp", "halotile/laplace.hpp"),
    ("solvers/matmul/plan.cpp", "io/job/job.hpp"),
    ("src/app/main.cpp", "src/comm/mpi.hpp"),
    ("halotile/array.hpp", "src/array/copy.hpp"),
])
def test_the_rules_catch_a_wrong_include(name, included):
    assert fault(name, included)


def test_no_two_headers_define_the_same_type():
    """The linker would silently mix their inline functions."""
    homes = {}
    for name, text in sources().items():
        namespace = re.search(r"^namespace (\S+) \{", text, re.MULTILINE)
        if name.endswith(".hpp") and namespace:
            for type_name in re.findall(r"^(?:struct|class|enum class) (\w+)(?: [^;{]*)? \{", text, re.MULTILINE):
                homes.setdefault((namespace[1], type_name), set()).add(name)
    assert len(homes) > 100
    assert {key: names for key, names in homes.items() if len(names) > 1} == {}
