from tests import manual
from tests.support import ROOT


def test_the_commands_that_need_ray_run(tmp_path):
    manual.run(manual.script(ROOT / "docs/ray.md", {"an extra"}), tmp_path)
