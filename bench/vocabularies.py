"""Loads each vocabulary on disk once, and prints the seconds that fastokens took: the floor for a start."""

import time

from app.settings import Settings
from tokencount.encoders.fast import FastEncoder
from tokencount.models.catalogue import load_catalogue
from tokencount.models.files import is_on_disk, read_files

if __name__ == "__main__":
    entries = filter(is_on_disk, load_catalogue(Settings.from_environment()))
    vocabularies = {read_files(entry, entry.folder).vocabulary for entry in entries}
    started = time.perf_counter()
    loaded = [FastEncoder(vocabulary) for vocabulary in vocabularies]
    print(time.perf_counter() - started)
