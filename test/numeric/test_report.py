"""`--report`."""

import json
import re
import subprocess
from urllib.parse import unquote

import pytest
import torch
from harness import U55, armedge, export, normal
from torch import nn

ODD_NAME = "</script><img src=x>&lt"


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
        self.add_module(ODD_NAME, nn.Conv2d(16, 32, 3))
        self.head = nn.Linear(32, 10, bias=False)

    def forward(self, x):
        features = getattr(self, ODD_NAME)(self.stem(x))[:, :, 0, 0]
        return self.head(torch.sort(features).values * features)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("net")
    (folder / "rules").write_text("module stem = a8w4")
    model = export(folder, Net(), normal(1, 3, 12, 12), count=60)
    return model.compile(U55, ["--report", folder / "report.html", "--quant-config", folder / "rules"])


def test_layers(compiled):
    manifest = compiled.manifest
    layers = {layer["name"]: layer for layer in manifest["layers"]}
    assert [name for name in layers if name in ("stem.0", ODD_NAME, "sort", "head")] == [
        "stem.0",
        ODD_NAME,
        "sort",
        "head",
    ]
    assert (layers["stem.0"]["op"], layers["stem.0"]["precision"]) == ("aten.conv2d", "int8, 4-bit weights")
    assert [name for name, layer in layers.items() if "cpu_reason" in layer] == ["sort"]
    assert max(layers.values(), key=lambda layer: layer["weight_bytes"])["name"] == ODD_NAME
    assert layers["stem.0"]["sqnr_db"] == layers["stem.2"]["sqnr_db"] > 15
    assert layers["head"]["sqnr_db"] == pytest.approx(manifest["outputs"][0]["sqnr_db"], abs=4)

    cycles = sum(region["cycles"] for region in manifest["regions"])
    assert sum(layer["cycles"] for layer in manifest["layers"]) == pytest.approx(cycles, rel=0.02)
    assert sum(step["cycles"] for step in manifest["timeline"]) == pytest.approx(cycles, rel=0.02)
    assert armedge("inspect", compiled.folder).stdout.startswith(compiled.stdout)


def test_weights_that_are_read_often_count_once(export, tmp_path):
    compiled = export(nn.RNN(32, 64), normal(8, 1, 32)).compile(U55, ["--report", tmp_path / "report.html"])
    total = sum(layer["weight_bytes"] for layer in compiled.manifest["layers"])
    assert total == pytest.approx((32 + 64) * 64, rel=0.2)


def test_report_changes_no_binary(compiled):
    plain = compiled.model.compile(U55, ["--quant-config", compiled.folder.parent / "rules"])
    assert plain.manifest | {"seal": compiled.manifest["seal"]} == {
        key: value for key, value in compiled.manifest.items() if key not in ("layers", "timeline")
    }
    assert (plain.folder / "npu0.bin").read_bytes() == (compiled.folder / "npu0.bin").read_bytes()


PROBE = """<script>
const names = () => [...document.querySelectorAll("tbody tr")].map(row => row.cells[1].textContent);
const click = label => [...document.querySelectorAll("button")].find(b => b.textContent === label).click();
const seen = {first: names(), images: document.images.length, charts: document.querySelectorAll("svg").length};
seen.model = JSON.parse(document.getElementById("model").textContent);
click("Cycles");
seen.slowest = names()[0];
click("Cycles");
seen.fastest = names()[0];
document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "END";
</script>"""


def test_page_in_a_browser(compiled, tmp_path):
    """Only a browser shows what its parser makes of a hostile name, and runs the script on a real table."""
    page = (compiled.folder.parent / "report.html").read_text()
    assert "http" not in page
    (tmp_path / "probe.html").write_text(page.replace("</body>", PROBE + "</body>"))
    flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}/profile", "--dump-dom"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = subprocess.check_output(["chromium", *flags, (tmp_path / "probe.html").as_uri()], text=True, timeout=300)
    seen = json.loads(unquote(re.search(r"SEEN(%\S*)END", dom)[1]))

    cycles = {layer["name"] or "(no layer)": layer["cycles"] for layer in compiled.manifest["layers"]}
    assert (seen["first"], seen["images"], seen["charts"]) == (list(cycles), 0, 3)
    assert seen["model"] == compiled.manifest
    assert cycles[seen["slowest"]] == max(cycles.values())
    assert cycles[seen["fastest"]] == min(filter(None, cycles.values()))


def test_bad_report_path(compiled):
    assert "must end in .html" in compiled.model.compile_error(flags=["--report", compiled.model.samples])
    assert "there is no folder" in compiled.model.compile_error(flags=["--report", compiled.folder / "a/b.html"])
