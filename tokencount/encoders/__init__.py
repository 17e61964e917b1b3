"""Encoders turn segments into tokens: fastokens where it is exact, and the reference everywhere else."""

# A text that is encoded on its own, and whether markers in it become special tokens. Kimi K3 makes
# thousands a request, so it is a plain tuple.
Segment = tuple[str, bool]
