"""The pictures that students paste into a text cell, as small `data:` addresses in its text."""

import base64
import binascii
import io
import re
import warnings
from collections.abc import Mapping
from urllib.parse import unquote

from PIL import Image, ImageOps

PICTURE_BYTES = 80_000
NOTEBOOK_BYTES = 900_000  # as text
MAX_PIXELS = 64_000_000
MAX_PICTURES = 50
UNSHOWN = "attachment:"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_DATA = r"data:image/[\w.+-]+;base64,([A-Za-z0-9+/=]*)"
_PICTURE = re.compile(rf"(?<=\]\()(?:{_DATA}|attachment:((?:[^()\n\"]|\(\d+\))*?)(?=\)| \"))")
_TAG = re.compile(r"<img\b[^<>]*?\bsrc=[\"']((?:attachment|data):[^\"'<>]*)[\"'][^<>]*>")


class Album:
    """The pictures of one notebook, which together stay within `NOTEBOOK_BYTES`."""

    def __init__(self) -> None:
        self._room, self._count = NOTEBOOK_BYTES, 0

    def inlined(self, markdown: str, attachments: Mapping[str, str]) -> str:
        """The text with each picture in it. `attachments` holds base64, by name."""

        def address(found: re.Match[str]) -> str:
            name = found[2] or ""
            encoded = found[1] or attachments.get(name) or attachments.get(unquote(name), "")
            self._count += 1
            small = _address(encoded) if self._count <= MAX_PICTURES else ""
            if not 0 < len(small) <= self._room:
                return UNSHOWN
            self._room -= len(small)
            return small

        return _PICTURE.sub(address, _TAG.sub(r"![](\1)", markdown))


def attached(cell: dict) -> dict[str, str]:
    """A cell's attachments as base64, by name. Whatever is not a picture is left out."""
    try:
        return {
            name: "".join(data)
            for name, kinds in cell["attachments"].items()
            for kind, data in kinds.items()
            if kind.removeprefix("image/").upper() in _FORMATS
        }
    except (KeyError, TypeError, AttributeError):
        return {}


def _address(encoded: str) -> str:
    """The picture within `PICTURE_BYTES`, or nothing if it cannot be read."""
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(io.BytesIO(data), formats=_FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                return ""
            kind = picture.format if picture.format in _FORMATS else "JPEG"  # a camera's MPO
            if len(data) > PICTURE_BYTES:
                kind, data = "WEBP", _shrunk(picture)
    except Exception:  # each decoder has errors of its own
        return ""
    return f"data:image/{str(kind).lower()};base64,{base64.b64encode(data).decode()}"


def _shrunk(picture: Image.Image) -> bytes:
    side = 1200
    picture.draft("RGB", (side, side))
    picture = (ImageOps.exif_transpose(picture) or picture).convert("RGBA")
    while True:
        picture.thumbnail((side, side))
        picture.save(packed := io.BytesIO(), "WEBP", quality=60, method=2)
        if packed.tell() <= PICTURE_BYTES:
            return packed.getvalue()
        side = max(picture.size) * 3 // 4
