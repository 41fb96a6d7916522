"""Compressed files, as their own tools make them, in `spooldir` and `tail`."""

import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile

import lz4.frame
import pytest
import zstandard

from testbed.lines import read_lines
from testbed.topologies import file_sink, pipeline, tail


def zipped(*texts, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for number, text in enumerate(texts):
            archive.writestr(f"{number}.log", text)
    return buffer.getvalue()


def tarred(text):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        entry = tarfile.TarInfo("a.log")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    return buffer.getvalue()


STREAMS = {
    "gz": gzip.compress,
    "xz": lambda text: lzma.compress(text, preset=0),
    "zst": zstandard.ZstdCompressor(write_content_size=False, write_checksum=True).compress,
    "bz2": bz2.compress,
    "lz4": lambda text: lz4.frame.compress(text, content_checksum=True),
}
FORMATS = {**STREAMS, "zip": zipped, "lzma": lambda text: lzma.compress(text, lzma.FORMAT_ALONE, preset=0)}


def lines(first, last):
    return [f"line {number} {number * 7919 % 100_003:x}" for number in range(first, last)]


def text(first, last):
    return "".join(f"{line}\n" for line in lines(first, last)).encode()


def spool(nodes, folder, out):
    source = {"type": "spooldir", "directory": str(folder), "on_complete": "delete", "settle": "0s"}
    return nodes.run(pipeline(source, file_sink(out)))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def test_spooldir_expands_every_format_whatever_its_name(nodes, folder, tmp_path):
    count = 0
    for suffix, compress in FORMATS.items():
        (folder / f"a.log.{suffix}").write_bytes(compress(text(count, count + 20_000)))
        (folder / f"empty.{suffix}").write_bytes(compress(b""))
        count += 20_000
    for suffix, compress in STREAMS.items():
        # Parallel compressors write several streams.
        parts = compress(text(count, count + 10)) + compress(text(count + 10, count + 20))
        (folder / f"unnamed-{suffix}").write_bytes(parts)
        count += 20
    node = spool(nodes, folder, tmp_path / "out")
    node.wait_for(lambda: not list(folder.iterdir()), "all files to be completed")
    assert sorted(read_lines(tmp_path / "out")) == sorted(lines(0, count))


def test_spooldir_leaves_what_it_cannot_expand_and_says_why(nodes, folder, tmp_path):
    noise = random.Random(1).randbytes(5000)
    unreadable = {
        "a.tar": (tarred(text(0, 99)), "cannot be expanded (tar)"),
        "a.tgz": (gzip.compress(tarred(text(0, 99))), "cannot be expanded (tar inside gzip)"),
        "a.gz.gz": (gzip.compress(gzip.compress(text(0, 99))), "cannot be expanded (gzip inside gzip)"),
        "a.Z": (b"\x1f\x9d\x90" + noise, "cannot be expanded (compress)"),
        "a.7z": (b"7z\xbc\xaf\x27\x1c" + noise, "cannot be expanded (7z)"),
        "a.br": (noise[:50], "cannot be expanded (brotli)"),
        "a.log.gpg": (noise, "looks compressed or encrypted"),
        "two.zip": (zipped(text(0, 99), text(0, 99)), "zip of several files"),
        "stored.zip": (zipped(text(0, 99), method=zipfile.ZIP_STORED), "not deflated"),
        "junk.xz": (b"not what its name says\n", "named as xz"),
        "bad.xz": (b"\xfd7zXZ\0" + noise, "damaged xz"),
        "bad.zst": (b"\x28\xb5\x2f\xfd" + b"\xff" * 99, "damaged zstd"),
        "bad.bz2": (b"BZh91AY&SY" + noise, "damaged bzip2"),
        "short.bz2": (bz2.compress(text(0, 999))[:-200], "incomplete bzip2 archive"),
    }
    for name, (content, _) in unreadable.items():
        (folder / name).write_bytes(content)
    (folder / "good").write_bytes(b"BZh is text too\n")
    node = spool(nodes, folder, tmp_path / "out")

    def troubles():
        files = node.topology()["sources"]["in"]["files"]
        return {file["path"].rpartition("/")[2]: file["trouble"] for file in files if "trouble" in file}

    node.wait_for(
        lambda: troubles().keys() == unreadable.keys() and not (folder / "good").exists(), "reports"
    )
    for name, (content, reason) in unreadable.items():
        assert reason in troubles()[name]
        assert (folder / name).read_bytes() == content
    assert read_lines(tmp_path / "out") == ["BZh is text too"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_archive_that_arrives_in_pieces_is_completed_only_when_whole(nodes, folder, tmp_path, suffix):
    archive = FORMATS[suffix](text(0, 100_000))
    path = folder / f"a.{suffix}"
    node = spool(nodes, folder, tmp_path / "out")
    with path.open("wb", buffering=0) as file:
        for end in (2, 40, len(archive) // 2, len(archive) - 1):
            file.write(archive[file.tell() : end])
            node.wait_topology(lambda status: "trouble" in status["sources"]["in"], "it to wait")
    assert node.stop() == 0
    with path.open("ab") as file:
        file.write(archive[-1:])
    node.start()
    node.wait_for(lambda: not path.exists(), "it to be completed")
    assert read_lines(tmp_path / "out") == lines(0, 100_000)


def test_start_at_end_skips_whole_archives_but_not_what_is_appended(nodes, folder, tmp_path):
    for suffix, compress in STREAMS.items():
        (folder / f"{suffix}.{suffix}").write_bytes(compress(text(0, 5000)) + compress(text(5000, 5010)))
    node = nodes.run(pipeline(tail(folder / "*", start="end"), file_sink(tmp_path / "out")))
    node.wait_topology(lambda status: status["sources"]["in"]["file_count"] == len(STREAMS), "a scan")
    assert node.stop() == 0
    for suffix, compress in STREAMS.items():
        with (folder / f"{suffix}.{suffix}").open("ab") as file:
            file.write(compress(b"new\n"))
    node.start().wait_events(out=len(STREAMS))
    assert read_lines(tmp_path / "out") == ["new"] * len(STREAMS)


def test_a_large_file_goes_on_in_its_archive_far_from_its_start(nodes, folder, tmp_path):
    path = folder / "app.log"
    filler = b"x" * 999 + b"\n"
    path.write_bytes(b"first\n" + filler * 20_000)
    source = tail(path, interceptors=[{"type": "regex_filter", "regex": "^x", "exclude": True}])
    node = nodes.run(pipeline(source, file_sink(tmp_path / "out")))
    node.wait_events(filtered=20_000)
    assert node.stop() == 0
    (folder / "app.log.1.zst").write_bytes(STREAMS["zst"](path.read_bytes() + text(0, 10)))
    path.write_bytes(text(10, 20))
    node.start().wait_events(out=20)
    assert read_lines(tmp_path / "out") == ["first", *lines(0, 20)]


def test_many_archives_are_expanded_one_at_a_time(nodes, folder):
    filler = b"x" * 999 + b"\n"
    archive = zstandard.ZstdCompressor(level=9, write_content_size=False).compress(filler * 6000)
    for number in range(40):
        (folder / f"{chr(97 + number % 20)}{chr(97 + number // 20)}.zst").write_bytes(archive)
    node = nodes.run(pipeline(tail(folder / "*"), {"type": "null"}))
    node.wait_events(out=40 * 6000)
    assert node.peak_rss() < 40 << 20
