"""The libraries depend on each other only as the architecture says."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def find_links(library):
    """All libraries of `lib` that come with this one."""
    text = (ROOT / "lib" / library / "CMakeLists.txt").read_text()
    direct = {name for name in re.findall(r"\bArmEdge(\w+)", text) if (ROOT / "lib" / name).is_dir()} - {library}
    return direct.union(*map(find_links, direct))


def test_a_library_uses_only_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text().split("| Library | Job |")[1].split("\n\n")[0]
    order = re.findall(r"\w+", " ".join(row.split("|")[1] for row in table.strip().splitlines()))
    for position, library in enumerate(order):
        allowed = set(order[: position + 1])
        assert find_links(library) <= allowed, library
        # The installed header of Legalization's passes keeps its path.
        allowed |= {"Fitting"} if "Legalization" in allowed else set()
        for folder in ("lib", "include/armedge"):
            for path in (ROOT / folder / library).rglob("*.*"):
                assert set(re.findall(r'include "armedge/(\w+)/', path.read_text())) <= allowed, path


def test_the_writers_link_no_importer_and_no_pass():
    links = find_links("Export")
    assert "Execution" in links
    assert not links & {"Import", "Pass", "Pipelines", "Vela", "Driver"}
