import re
from pathlib import Path

from smearscan.analysis.images.files import encode_image
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.world import World

PAGE = Path(__file__).parents[2] / "docs" / "python-api.md"


def test_the_documented_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    Path("photos/1.jpg").write_bytes(
        encode_image(World(RigSpec(), SlideSpec()).render(47_000, 12_000), ".jpg")
    )
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)), names)
    run = names["run"]
    assert (run.sample, run.result.status, run.result.counted, run.signed) == ("S-1", "complete", 8, False)
    assert (run.result.wbc_e9_per_l, run.result.rbc_e12_per_l) == (7.5, 4.6)
    assert sum(cell.counted for cell in run.cells) == 8
    assert (
        run.result.film.red_cells.assessed > 200
        and names["photographs"].result.film.inclusions.looked_at > 80
    )
    assert names["events"][0].kind == "resumed"
    assert {path.name for path in names["classified"].cells} == {cell.image.name for cell in run.cells}
