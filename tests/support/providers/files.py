"""Files to attach in tests."""

import struct
import zlib

GIF = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"


def png(width=1, height=1, padding=0):
    """A black image. `padding` adds that many bytes to the file."""

    def chunk(kind, data=b""):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">II5B", width, height, 8, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"paDd", bytes(padding)) + pixels + chunk(b"IEND")


def longest_side(data):
    """Of a PNG; 0 for anything else."""
    return max(struct.unpack(">II", data[16:24])) if data[12:16] == b"IHDR" else 0


def pdf(pages=1, padding=0, trailer=b""):
    """As much of a PDF as the stand-ins read."""
    objects = b"".join(b"%d 0 obj << /Type /Page >> endobj\n" % (n + 1) for n in range(pages))
    return b"%PDF-1.7\n" + objects + b" " * padding + b"trailer << " + trailer + b" >>\n%%EOF"


def page_count(data):
    return data.count(b"/Type /Page ")
