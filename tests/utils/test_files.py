"""A file that is replaced stays where it is, and as private as it was."""

import stat
import sys

import pytest

from fastorder._utils.files import atomic_write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs modes and symbolic links")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_the_mode_is_kept_and_the_draft_is_private(tmp_path, mode):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    path.chmod(mode)
    with atomic_write(path) as stream:
        stream.write(b"new")
        (draft,) = set(tmp_path.iterdir()) - {path}
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", mode)


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tmp_path, exists):
    (tmp_path / "store").mkdir()
    target, link = tmp_path / "store" / "model", tmp_path / "latest"
    if exists:
        target.write_bytes(b"old")
    link.symlink_to("store/model")
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert (link.is_symlink(), target.read_bytes()) == (True, b"new")


def test_a_link_to_itself_is_refused(tmp_path):
    link = tmp_path / "loop"
    link.symlink_to(link)
    with pytest.raises(OSError, match="not a regular file"), atomic_write(link):
        pass
