"""Encoders turn segments into tokens: fastokens where it is exact, and the reference everywhere else."""

import os

# Workers are the parallelism. Thread pools inside the encoders only compete with them, and break on fork.
os.environ.setdefault("FASTOKENS_BPE_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # That PyTorch is missing.
