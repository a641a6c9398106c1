"""Draws and reads the dock photos: PNGs of 4 bits a pixel, with a palette and no row filter."""

import struct
import zlib

WIDTH, HEIGHT, SIDE = 128, 64, 20
PALETTE = {
    "white": "ffffff",
    "brown": "c08a54",
    "black": "000000",
    "green": "00a830",
    "yellow": "ffe600",
    "red": "e00000",
}
COLOURS = tuple(PALETTE)
CARTONS = tuple((3 + 24 * column, 8 + 28 * row) for row in range(2) for column in range(4))
INDICATOR = (112, 32)


def draw(indicator: str, marked: list[int]) -> bytes:
    """A photo with this indicator colour and an X on the cartons at these places."""
    digits = (
        "00" + "".join(str(COLOURS.index(_colour(x, y, indicator, marked))) for x in range(WIDTH))
        for y in range(HEIGHT)
    )
    pixels = bytes.fromhex("".join(digits))
    # One stored block, written by hand: compressed bytes differ between zlib versions.
    block = struct.pack("<BHH", 1, len(pixels), len(pixels) ^ 0xFFFF) + pixels
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 4, 3, 0, 0, 0),
        b"PLTE" + bytes.fromhex("".join(PALETTE.values())),
        b"IDAT\x78\x01" + block + zlib.adler32(pixels).to_bytes(4),
        b"IEND",
    )
    framed = ((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def read(png: bytes) -> tuple[str, int]:
    """The indicator's colour and the number of marked cartons."""
    start = png.index(b"IDAT") + 4
    digits = zlib.decompress(png[start : start + int.from_bytes(png[start - 8 : start - 4])]).hex()

    def at(x: int, y: int) -> str:
        return COLOURS[int(digits[y * (WIDTH + 2) + 2 + x])]

    return at(*INDICATOR), sum(at(x + SIDE // 2, y + SIDE // 2) == "black" for x, y in CARTONS)


def _colour(x: int, y: int, indicator: str, marked: list[int]) -> str:
    if (x - INDICATOR[0]) ** 2 + (y - INDICATOR[1]) ** 2 < 13**2:
        return indicator
    for place, (left, top) in enumerate(CARTONS):
        across, down = x - left, y - top
        if 0 <= across < SIDE and 0 <= down < SIDE:
            on_a_diagonal = min(abs(across - down), abs(across + down - SIDE + 1)) < 2
            return "black" if place in marked and on_a_diagonal else "brown"
    return "white"
