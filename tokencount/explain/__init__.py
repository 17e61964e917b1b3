"""Where the tokens of a count go, and what each one spells."""
