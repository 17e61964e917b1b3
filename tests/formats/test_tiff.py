import struct

import pytest

from tests.support.api import CHAT, image_part, user

SHORT, WIDTH, HEIGHT, PRIVATE = 3, 256, 257, 65_000


def tiff(tags_before_the_size, is_big):
    tags = [(PRIVATE, 0)] * tags_before_the_size + [(WIDTH, 57), (HEIGHT, 29)]
    if is_big:
        head, entry = struct.pack("<2sHHHQQ", b"II", 43, 8, 0, 16, len(tags)), "<HHQQ"
    else:
        head, entry = struct.pack("<2sHIH", b"II", 42, 8, len(tags)), "<HHII"
    return head + b"".join(struct.pack(entry, tag, SHORT, 1, value) for tag, value in tags)


@pytest.mark.parametrize("is_big", [False, True], ids=["TIFF", "BigTIFF"])
def test_a_header_of_too_many_tags_is_refused(api, is_big):
    within, past = ([user([image_part(tiff(tags, is_big))])] for tags in (1000, 1100))
    assert api.parts(CHAT, messages=within)["messages[0].content[0]"] == 3 * 2
    assert api.refusal(CHAT, messages=past)[0] == 400
