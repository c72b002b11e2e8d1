import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = [each.parent for each in (ROOT / "fsl_desktop").rglob("__init__.py")]


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {".".join(each.relative_to(ROOT).parts) for each in PACKAGES}
    assert set(listed["packages"]) == found | {"fsl_desktop.manual", "fsl_desktop.resources"}


def test_no_package_has_more_than_eighteen_files():
    assert [each for each in PACKAGES if len(list(each.glob("*.py"))) > 18] == []
