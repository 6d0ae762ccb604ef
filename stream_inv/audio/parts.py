"""Splits an input into the files that were joined to make it, so that each is decoded whole."""

import itertools
import os
import re
from collections.abc import Iterator

from stream_inv.audio.pcm_stream import CUT_SHORT, WAV, Wav, is_unknown_length
from stream_inv.audio.reader import Excerpt, Forward, Mark, Reader
from stream_inv.errors import InputError

_TAG = Mark(rb"ID3[\x02-\x04]\0[\0\x10\x20\x40\x80\xc0][\0-\x7f]{4}|APETAGEX", b"ID3", b"APETAGEX")
# MP3 and AAC have no mark of their own, but a tag or an encoder's first frame begins the next.
_MPEG = Mark(
    _TAG.pattern.pattern + rb"|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]..\0{9,34}(?:Xing|Info)\0\0\0",
    *(b"ID3", b"APETAGEX", b"\xff"),
)
_OGG = Mark(rb"OggS\0\x02", b"OggS")
_MARKS = (
    WAV,
    _OGG,
    Mark(rb"fLaC[\0\x80]\0\0\x22", b"fLaC"),
    Mark(rb"\x1aE\xdf\xa3.{1,5}B\x86|\x1aE\xdf\xa3\x01\0{6}", b"\x1aE\xdf\xa3"),
    Mark(rb"FORM....AIF[FC]", b"FORM"),
    Mark(rb"NIST_1A\n", b"NIST_1A"),
    Mark(rb"caff\0\x01\0\0", b"caff"),
    Mark(rb"RF64....WAVE", b"RF64"),
    Mark(rb"\.snd\0\0\0", b".snd"),
    Mark(rb"riff\.\x91\xcf\x11", b"riff"),
    Mark(rb"0&\xb2u\x8ef\xcf\x11", b"0&\xb2u"),
    Mark(rb"RIFF....AVI ", b"RIFF"),
    Mark(rb"FLV\x01.\0\0\0\t", b"FLV"),
    Mark(rb"#!AMR(\n|-WB)", b"#!AMR"),
)
_MP4 = re.compile(rb"....(ftyp|moov|mdat|wide|free)", re.DOTALL)
_OUT_OF_ORDER = re.compile(rb"caff|wvpk|RIFF....AVI ", re.DOTALL)
# Where Wave64, AVI and WMA state their size in bytes.
_SIZE = re.compile(
    rb"riff.{12}(.{8})|RIFF(....)AVI |0&\xb2u.*?\xa1\xdc\xab\x8c.{36}(.{8})", re.DOTALL
)
_HEAD = 256  # an Ogg with several streams repeats its mark this early; MP3 states its length here
_LONGEST_OGG_PAGE = 65_307


def has_header(reader: Reader) -> bool:
    """Is this certainly not raw PCM?"""
    start = reader.peek(12)
    return any(mark.pattern.match(start) for mark in (*_MARKS, _TAG)) or start[4:8] == b"ftyp"


def parts(reader: Reader) -> Iterator[Wav | tuple[Forward | Excerpt, bytes]]:
    """Each WAV, and each other file with its first bytes. Use one up before taking the next."""
    while start := _skip_tags(reader):
        if WAV.pattern.match(start):
            yield Wav(reader)
            continue
        head, is_mp4 = reader.peek(_HEAD), _MP4.match(start)
        if _OUT_OF_ORDER.match(start) or is_mp4 and b"mvex" not in reader.peek(2048):
            reader.spool()
        mark = _MPEG if start[0] == 0xFF else None
        mark = next((each for each in _MARKS if each.pattern.match(start)), mark)
        pieces: Iterator[bytes] = itertools.chain(reader.until(None, _HEAD), reader.until(mark))
        pieces = _whole_pages(pieces) if mark is _OGG else pieces
        if size := _SIZE.match(head):
            pieces = _at_least(int.from_bytes(size[size.lastindex or 0], "little"), pieces)
        if (mended := _with_length(head)) != head:
            reader.take(len(head))
            yield Forward(itertools.chain([mended], reader.until(mark))), mended
            reader.skip(mark)
        elif reader.on_disk:
            first = reader.tell()
            if mark:
                end = first + sum(map(len, pieces))
            else:
                end = _end_of_mp4(reader, first) if is_mp4 else reader.seek(0, os.SEEK_END)
            yield Excerpt(reader, first, end), head
            reader.seek(end)
        else:
            yield Forward(pieces), head
            sum(map(len, pieces))


def _skip_tags(reader: Reader) -> bytes:
    """The first bytes after them. A tag's cover picture could be mistaken for audio."""
    while True:
        start = reader.peek(12)
        if start.startswith(b"APETAGEX"):
            fields = reader.take(32).ljust(32, b"\0")
            leads = fields[23] & 0x20  # it heads its items, and is not their footer
            size = int.from_bytes(fields[12:16], "little") if leads else 0
        elif _TAG.pattern.match(start):
            size = sum(byte << 7 * place for place, byte in enumerate(start[9:5:-1]))
            size += 20 if start[5] & 0x10 else 10
        elif start.startswith(b"TAG"):
            size = 128
        else:
            return start
        if sum(map(len, reader.until(None, size))) < size:
            raise InputError(CUT_SHORT)


def _with_length(head: bytes) -> bytes:
    """FFmpeg cannot read the AIFF and Wave64 that it writes to a pipe, unless they seem long."""
    if head.startswith(b"FORM\0\0\0\0"):
        return b"FORM\x7f\xff\0\0" + head[8:].replace(b"SSND\0\0\0\0", b"SSND\x7f\0\0\0", 1)
    if head.startswith(b"riff"):
        return head.replace(b"\xff" * 7 + b"\x7f", (2**40).to_bytes(8, "little"), 1)
    return head


def _whole_pages(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """FFmpeg drops a torn last page without a word."""
    tail = b""
    for piece in pieces:
        tail = (tail + piece)[-_LONGEST_OGG_PAGE:]
        yield piece
    if (start := tail.rfind(b"OggS\0")) >= 0:
        page = tail[start:]
        if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
            raise InputError(CUT_SHORT)


def _at_least(stated: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    count = 0
    for piece in pieces:
        count += len(piece)
        yield piece
    if count + _HEAD < stated < 2**48 and not is_unknown_length(stated):
        raise InputError(CUT_SHORT)


def _end_of_mp4(reader: Reader, position: int) -> int:
    """Where another file begins among its outermost boxes, or else the end."""
    end, indexed = reader.seek(0, os.SEEK_END), False
    while position < end:
        reader.seek(position)
        box = reader.peek(16)
        if indexed and box[4:8] == b"ftyp":
            return position
        size = int.from_bytes(box[8:] if box.startswith(b"\0\0\0\1") else box[:4])
        position, indexed = position + size if size >= 8 else end, indexed or box[4:8] == b"moov"
    return end
