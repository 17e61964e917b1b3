"""The playground's files, asked for with conditions and ranges."""

import pytest

HUGE = "9" * 20
DATES = [
    f"Mon, 01 Jan {HUGE} 00:00:00 GMT",
    f"Mon, {HUGE} Jan 2024 00:00:00 GMT",
    f"Mon, 01 Jan 2024 {HUGE}:00:00 GMT",
    f"Mon, 01 Jan 2024 00:00:00 +{HUGE}",
    "Mon, 01 Jan 10000 00:00:00 GMT",
]


@pytest.mark.parametrize("path", ["/", "/playground/main.js"])
@pytest.mark.parametrize("header", ["If-Modified-Since", "If-Unmodified-Since", "If-None-Match"])
@pytest.mark.parametrize("date", DATES)
def test_an_impossible_date_is_ignored(api, path, header, date):
    with api.get(path, {header: date}) as reply:
        assert reply.status_code == 200


@pytest.mark.parametrize("date", DATES)
def test_a_range_on_condition_of_an_impossible_date_gets_the_whole_file(api, date):
    with api.get("/", {"Range": "bytes=0-0", "If-Range": date}) as reply:
        assert reply.status_code == 200


@pytest.mark.parametrize(
    ("span", "status"),
    [("0-0", 206), (f"0-{HUGE}", 206), (f"{HUGE}-", 416), (f"{HUGE * 250}-", 416), ("²-", 416), ("-", 416)],
    ids=lambda value: str(value)[:24],
)
def test_a_range_is_served_or_refused(api, span, status):
    with api.get("/", {"Range": f"bytes={span}"}) as reply:
        assert reply.status_code == status


def test_a_copy_that_is_current_is_not_sent_again(api):
    with (
        api.get("/", {}) as first,
        api.get("/", {"If-Modified-Since": first.headers["Last-Modified"]}) as again,
    ):
        assert again.status_code == 304
