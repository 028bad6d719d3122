import errno
import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT, json_lines, sscsr

from sscsr.cli import COMMANDS, _parse
from sscsr.io.files import atomic_write


def test_one_bad_file_is_named_and_the_rest_are_done(capture, tmp_path):
    (tmp_path / "empty_250k.cu8").touch()
    result = sscsr("classify", tmp_path / "empty_250k.cu8", capture, "--json", status=1)
    assert "empty_250k.cu8: the file is empty" in result.stderr
    assert [record["file"] for record in json_lines(result.stdout)] == [str(capture)] * 3


@pytest.mark.parametrize("expanded", [False, True])
def test_a_folder_gives_each_recording_once(capture, tmp_path, expanded):
    sscsr("classify", capture, "--annotate")
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "README.md").write_text("notes")
    paths = tmp_path.glob("bursts*") if expanded else [tmp_path]
    records = json_lines(sscsr("classify", *paths, "--json").stdout)
    assert [record["file"] for record in records] == [str(capture.with_suffix(".sigmf-meta"))] * 3


def test_a_name_cannot_act_on_the_terminal(capture, tmp_path):
    result = sscsr("classify", capture, tmp_path / "a\x1b[2J\nb.cu8", status=1)
    assert "\x1b" not in result.stdout + result.stderr
    assert result.stderr.endswith("a\\x1b[2J\\nb.cu8: No such file or directory\n")


def test_a_name_that_the_terminal_cannot_show_is_escaped(capture):
    table = sscsr("classify", capture, "--name", "tür", env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
    assert table.count("(t\\xfcr)") == 3


def test_the_table_the_picture_and_the_annotations(capture, tmp_path):
    table = sscsr("classify", capture, "--plot", tmp_path / "p.svg", "--annotate").stdout
    assert re.search(r"0\.3\d+ s .* 433\.97\d* MHz .* QPSK", table)
    assert "QPSK" in (tmp_path / "p.svg").read_text()
    assert "2FSK" in capture.with_suffix(".sigmf-meta").read_text()


def test_a_missing_model_is_one_line(capture):
    assert (
        sscsr("classify", capture, "--model", "no.onnx", status=1).stderr
        == "sscsr: no.onnx: No such file or directory\n"
    )


def test_classifying_imports_neither_torch_nor_gnu_radio(capture):
    code = f"import sys, sscsr.cli; sscsr.cli.main(['classify', {str(capture)!r}])\n"
    code += "assert not {'torch', 'gnuradio'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"), atomic_write(tmp_path / "a") as file:
        file.write(b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_every_command_in_the_docs_parses():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    pattern = rf"^(?:    |.*\| )?(?:\./run|sscsr) ((?:{'|'.join(COMMANDS)})\b[^#\n`|]*)(?:#.*)?$"
    lines = [line for page in pages for line in re.findall(pattern, page.read_text(), re.MULTILINE)]
    assert len(lines) > 15
    for line in lines:
        assert _parse(line.split()).run
