"""Runs clang-tidy on C++ files, a folder at a time: tidy.py BUILD_FOLDER FILE...

Nearly all of clang-tidy's time goes into the library headers that a file includes. So the files of a folder are
joined into one translation unit, which reads those headers once.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A program or fuzzer has its own entry point, and a Highway kernel file includes itself for each instruction set.
STANDS_ALONE = re.compile(r"^int main\(|LLVMFuzzerTestOneInput|hwy/foreach_target\.h", re.MULTILINE)


def compiler_flags(build: Path) -> list[str]:
    """The include folders and macros of the whole build."""
    folders: dict[Path, None] = {}
    macros: dict[str, str] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for word in shlex.split(entry["command"]):
            if match := re.fullmatch(r"(?:-I|-isystem)(.+)", word):
                folders[(build / match[1]).resolve()] = None
            elif match := re.match(r"-D(\w+)", word):
                macros.setdefault(match[1], word)
    libraries = [folder for folder in folders if not (folder.is_relative_to(ROOT) or folder.is_relative_to(build))]
    includes = [f"-I{ROOT}", f"-I{ROOT / 'include'}", *(f"-isystem{folder}" for folder in libraries)]
    return ["-std=c++20", "-fopenmp", "-Wall", "-Wextra", "-DHWY_COMPILE_ONLY_STATIC", *macros.values(), *includes]


def translation_units(files: list[Path]) -> dict[Path, list[Path]]:
    """Groups the files. A header needs no unit of its own if one of the files includes it."""
    texts = {file: file.read_text() for file in files}
    included = {name for text in texts.values() for name in re.findall(r'#include "(.+)"', text)}
    units = defaultdict(list)
    for file, text in texts.items():
        if file.as_posix().removeprefix("include/") not in included:
            units[file if STANDS_ALONE.search(text) else file.parent].append(file)
    return units


def check(name: Path, files: list[Path], build: Path, flags: list[str]) -> bool:
    unit = build / "lint" / f"{'.'.join(name.parts)}.cpp"
    unit.parent.mkdir(exist_ok=True)
    unit.write_text("".join(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files))
    start = time.monotonic()
    command = ["clang-tidy-16", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True)
    print(f"clang-tidy {name}: {'FAILED' if result.returncode else 'ok'}, {time.monotonic() - start:.0f} s", flush=True)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    flags = compiler_flags(build)
    units = translation_units([Path(name) for name in sys.argv[2:]])
    largest_first = sorted(units, key=lambda name: -len(units[name]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: check(name, units[name], build, flags), largest_first))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
