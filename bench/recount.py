"""Counts the soak's requests again in this process, with the reference encoder."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from unittest.mock import patch

from app.counter import Counter
from app.endpoints import ENDPOINTS
from bench.load import tokens_in
from bench.traffic import Request
from tokencount.encoders.encoder import Encoder
from tokencount.limits import MAX_PROMPT_CHARACTERS
from tokencount.models.cache import ModelCache
from tokencount.models.catalogue import Catalogue, Entry
from tokencount.models.files import read_files
from tokencount.pipeline import Pipeline


class _ReferenceModel(ModelCache):
    """Holds one model, since references are large."""

    def __init__(self, catalogue: Catalogue, name: str) -> None:
        super().__init__(catalogue)
        entry = catalogue.require(name)
        encoder = Encoder(read_files(entry, entry.folder).vocabulary, fast=None)
        self._reference = replace(super().get(entry), encoder=encoder)

    def get(self, entry: Entry) -> Pipeline:
        return self._reference


# A format can make a costly body into a longer prompt than a server would give its reference.
@patch("tokencount.encoders.encoder.MAX_REFERENCE_BYTES", 4 * MAX_PROMPT_CHARACTERS)
def wrong_counts(catalogue: Catalogue, counts: Iterable[tuple[Request, int]]) -> list[str]:
    """A body that was sent many times is counted once, and each of its answers is compared with that."""
    answers: dict[str, dict[Request, set[int]]] = defaultdict(lambda: defaultdict(set))
    for request, count in counts:
        plain = request._replace(suffix="") if request.suffix == "/explain" else request
        answers[request.model][plain].add(count)
    wrong = []
    for name, requests in answers.items():
        counter = Counter(_ReferenceModel(catalogue, name), request_options=False)
        for request, given in requests.items():
            if request.suffix == "/batch":
                answer = counter.count_batch(request.body)
            else:
                answer = counter.count(ENDPOINTS[request.dialect], request.body)
            if given != {expected := tokens_in(answer.reply)}:
                wrong.append(f"{sorted(given)} for {expected} at {request.path}: {request.body[:200]!r}")
    return wrong
