from tests import manual
from tests.support import ROOT


def test_the_commands_that_need_ray_run(tmp_path):
    blocks = manual.blocks(ROOT / "docs/runs.md")
    manual.run("".join(commands for needs, commands in blocks if needs == {"an extra"}), tmp_path)
