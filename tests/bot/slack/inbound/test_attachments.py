import pytest

from askfirst.bot.slack.inbound.attachments import read_file
from askfirst.storage.attachments import AttachmentKind
from askfirst.tools.sheets.grid import UnreadableFile
from providers.files import GIF, pdf, png


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        (png(), "image/png"),
        (GIF, "image/gif"),
        (pdf(), "application/pdf"),
        (b"\n \t" + pdf(), "application/pdf"),
        (b"\xff\xd8\xff\xe1\x10\0Exif\0\0" + bytes(2_000), "image/jpeg"),
        (b"RIFF\x24\0\0\0WEBPVP8L" + bytes(32), "image/webp"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "image/heic"),
        (b"\0\0\0\x18ftypheix\0\0\0\0mif1heix", "image/heic"),
    ],
    ids=["png", "gif", "pdf", "pdf after whitespace", "jpeg", "webp", "heic", "heix"],
)
def test_an_image_or_a_pdf_is_recognised_whatever_its_name(data, media_type):
    (piece,) = read_file("notes.txt", "text/plain", data, "U1")
    assert piece.media_type == media_type


@pytest.mark.parametrize("slack_says", ["image/heic", "image/heif"])
def test_a_heic_image_with_the_generic_brand_is_recognised(slack_says):
    (piece,) = read_file("a.heic", slack_says, b"\0\0\0\x18ftypmif1\0\0\0\0mif1heic", "U1")
    assert piece.media_type == "image/heic"


@pytest.mark.parametrize("text", ["BMI,name\n21,Ada", "RIFF,key\n1,E", "id,type\nWEBP,image"])
def test_a_table_that_begins_like_a_binary_file_is_still_a_table(text):
    (piece,) = read_file("a.csv", "text/csv", text.encode(), "U1")
    assert piece.kind is AttachmentKind.SHEET


@pytest.mark.parametrize(
    ("name", "media_type", "data", "cause"),
    [
        ("a.png", "image/png", b"", "it is empty"),
        ("a.png", "image/png", b"not an image", "is of another type"),
        ("a.heic", "image/heic", b"<html><title>Slack</title>", "files:read"),
        ("a.docx", "", b"PK\3\4" + bytes(30), "is of another type"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(name, media_type, data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read_file(name, media_type, data, "U1")
