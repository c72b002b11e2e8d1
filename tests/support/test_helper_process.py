import threading
from contextlib import closing

import pytest

from fsl_desktop.errors import Cancelled, FslError
from fsl_desktop.support import helper_process


def test_a_helper_process_reports_errors_and_can_be_cancelled():
    assert list(helper_process.run("builtins:range", 3)) == [0, 1, 2]
    with pytest.raises(FslError, match="Unknown backbone"):
        list(helper_process.run("fsl_desktop.embedding.backbones:checkpoint", "?"))
    with pytest.raises(FslError, match="helper process stopped"):
        list(helper_process.run("os:_exit", 9))

    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):
        list(helper_process.run("time:sleep", 600, check=cancel))


class Unloadable:
    def __reduce__(self):
        return int, ("not a number",)


def test_what_cannot_be_pickled_is_an_error_and_no_hang():
    with pytest.raises(TypeError, match="pickle"):
        list(helper_process.run("builtins:list", threading.Lock()))
    with pytest.raises(RuntimeError, match="not a number"):
        list(helper_process.run("builtins:list", Unloadable()))
    code = "[type('Bad', (), {'__reduce__': lambda _: (int, ('x',))})()]"
    with pytest.raises(RuntimeError, match="cannot be unpickled"):
        list(helper_process.run("builtins:eval", code))
    with pytest.raises(RuntimeError, match="pickle"):
        list(helper_process.run("builtins:eval", "[lambda: 0]"))


def test_a_helper_that_stays_answers_until_it_hangs():
    with closing(
        helper_process.Helper("pkgutil:resolve_name", ["time:sleep"], stays=True)
    ) as helper:
        helper.reply(lambda: None, 60)
        assert helper.ask(0, 60) is None
        with pytest.raises(FslError, match="did not answer"):
            helper.ask(600, 0.2)
