import sys


def test_crosscheck_command_names_extra_when_torch_is_missing(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    run = cli("crosscheck", "my_nets:head", "--input", "1x3x8x8")
    assert run.status == 2
    assert "pip install '.[torch]'" in run.err
