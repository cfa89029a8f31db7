from pathlib import Path

import pytest

from gozero import manifest
from gozero.errors import GozeroError
from gozero.pipelines import output as outputs
from gozero.pipelines.output import JOB, claim
from tests.pipelines.harness import files


def write(folder, *names, job=1, kind="store", overwrite=False, finish=True):
    """Whether the job resumed."""
    try:
        with claim(folder, kind, {"job": job}, overwrite) as output:
            output.begin()
            for name in names:
                Path(folder, f"{name}.parquet").write_text(str(job))
            if not finish:
                raise KeyboardInterrupt
            manifest.write_manifest(output.folder, kind, {})
    except KeyboardInterrupt:
        pass
    return output.resumed


def names(folder):
    return files(folder).keys() - {JOB, manifest.NAME}


@pytest.mark.parametrize("overwrite", [False, True])
def test_the_same_job_resumes(tmp_path, overwrite):
    assert not write(tmp_path, "a", finish=False)
    with pytest.raises(GozeroError, match="not a finished store"):
        manifest.read_manifest(str(tmp_path), "store")
    (tmp_path / ".b.12345678.partial").touch()
    assert write(tmp_path, "b", overwrite=overwrite)
    assert names(tmp_path) == {"a.parquet", "b.parquet"}


@pytest.mark.parametrize("finish", [False, True])
def test_another_job_is_refused_and_never_mixed(tmp_path, finish):
    write(tmp_path, "a", finish=finish)
    before = files(tmp_path)
    with pytest.raises(GozeroError, match="differs in job"):
        write(tmp_path, "b", job=2)
    assert files(tmp_path) == before
    assert not write(tmp_path, "b", job=2, overwrite=True)
    assert names(tmp_path) == {"b.parquet"}


def test_another_version_never_resumes(tmp_path, monkeypatch):
    write(tmp_path, "a", finish=False)
    monkeypatch.setattr(outputs, "__version__", "99")
    with pytest.raises(GozeroError, match="differs in gozero_version"):
        write(tmp_path, "b")
    assert not write(tmp_path, "b", overwrite=True)
    assert names(tmp_path) == {"b.parquet"}


def test_a_setting_that_was_dropped_is_named(tmp_path):
    write(tmp_path, "a")
    with pytest.raises(GozeroError, match="differs in job"), claim(tmp_path, "store", {}, False):
        pass


def test_the_users_files_outlive_overwrite(tmp_path):
    (tmp_path / "before.txt").touch()
    with pytest.raises(GozeroError, match="not empty"):
        write(tmp_path, "a")
    write(tmp_path, "a", overwrite=True)
    (tmp_path / "after.txt").touch()
    write(tmp_path, "b", job=2, overwrite=True, finish=False)
    (tmp_path / "during.log").touch()
    write(tmp_path, "c", job=3, overwrite=True)
    assert names(tmp_path) == {"before.txt", "after.txt", "during.log", "c.parquet"}


def test_overwrite_does_not_replace_a_file_or_another_kind_of_output(tmp_path):
    write(tmp_path / "dataset", "a", kind="dataset")
    (tmp_path / "work/proteins").mkdir(parents=True)
    (tmp_path / "work/proteins/mine.faa").touch()
    for path, message in (
        ("dataset", "is a dataset"),
        ("dataset/a.parquet", "is a file"),
        ("work", "taken"),
    ):
        with pytest.raises(GozeroError, match=message):
            write(tmp_path / path, overwrite=True)


def test_a_second_writer_is_refused(tmp_path):
    with claim(tmp_path, "store", {"job": 1}, False):
        for _ in range(2):
            with pytest.raises(GozeroError, match="another run is writing here"):
                write(tmp_path, overwrite=True)
    write(tmp_path)
