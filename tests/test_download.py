import functools
import http.server
import io
import tarfile
import threading

import pytest

from stream_inv.corpus.folder import read_corpus

from .conftest import refusal, run
from .samples import mocha_files


@pytest.fixture
def mirror(tmp_path):
    """A loopback server, a way to put an archive on it, and the command that fetches it."""
    served = tmp_path / "served"
    served.mkdir()
    (served / "LICENCE.txt").write_text("For research only.")

    def publish(files, link=None):
        with tarfile.open(served / "fsew0_v1.1.tar.gz", "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                if link:
                    member.type, member.linkname = tarfile.SYMTYPE, link
                archive.addfile(member, io.BytesIO(content))
        return served / "fsew0_v1.1.tar.gz"

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield publish, ["download", "mocha", "fsew0", "--url", url, "-o", tmp_path / "out/fsew0"]
        server.shutdown()


def test_the_licence_is_shown_and_kept_with_readable_data(mirror, tmp_path):
    publish, command = mirror
    publish(mocha_files())
    assert "For research only." in run(*command).stdout
    assert (tmp_path / "out/fsew0/LICENCE.txt").read_text() == "For research only."
    assert len(read_corpus(tmp_path / "out/fsew0").utterances) == 2
    assert "already exists" in refusal(*command)


@pytest.mark.parametrize("fault", ["escape", "link", "cut short", "absent"])
def test_a_bad_archive_leaves_nothing(mirror, tmp_path, fault):
    publish, command = mirror
    if fault == "escape":
        publish({"../../escaped": b"x"})
    elif fault == "link":
        publish({"link": b""}, link=str(tmp_path))
    elif fault == "cut short":
        archive = publish(mocha_files())
        archive.write_bytes(archive.read_bytes()[:-5])
    assert ("unsafe" if fault in ("escape", "link") else "cannot download") in refusal(*command)
    assert not list((tmp_path / "out").iterdir())
