import pytest
import yaml

from smearscan.instrument.config.profile import BUILT_IN_FOLDER
from smearscan.instrument.devices import simulated
from smearscan.instrument.errors import Stopped
from smearscan.instrument.setup.dialogue import Dialogue


def merge(base, changes):
    for key, value in changes.items():
        if value is None:
            base.pop(key, None)
        elif isinstance(value, dict) and key in base:
            merge(base[key], value)
        else:
            base[key] = value
    return base


@pytest.fixture(scope="session")
def write_profile(tmp_path_factory):
    """A user's copy of a shipped profile, with a small camera for speed. None removes a key."""

    def write(like="sim-bench", **changes):
        profile = yaml.safe_load((BUILT_IN_FOLDER / f"{like}.yaml").read_bytes())
        if "simulator" in profile:
            merge(profile, {"simulator": {"camera": {"width_px": 640, "height_px": 480}}})
        path = tmp_path_factory.mktemp("hématologie") / "my rig.yaml"
        path.write_text(yaml.safe_dump(merge(profile, changes)), encoding="utf-8")
        return path

    return write


@pytest.fixture
def worlds(monkeypatch):
    """Each simulated world that the test connects to."""
    made = []

    class Kept(simulated.World):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            made.append(self)

    monkeypatch.setattr(simulated, "World", Kept)
    return made


class Typist(Dialogue):
    """Types the given lines, doing any function among them by hand, and then presses Ctrl-C."""

    present = True

    def __init__(self, *lines):
        super().__init__()
        self.lines, self.heard = list(lines), ""

    def say(self, text):
        self.heard += text + "\n"

    def ask(self, prompt):
        self.say(prompt)
        while self.lines and callable(self.lines[0]):
            self.lines.pop(0)()
        if not self.lines:
            raise Stopped
        return self.lines.pop(0)


@pytest.fixture(scope="session")
def typist():
    return Typist
