"""The benchmark that ops/bench runs."""
