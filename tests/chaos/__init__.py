"""The chaos suite that ops/chaos runs."""
