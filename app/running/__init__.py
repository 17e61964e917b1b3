"""Where a request's work runs, and the bounds on it. docs/architecture.md has the reasons."""
