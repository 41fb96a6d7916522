"""One module for each scenario, named as on the command line.

A module has a docstring, whose first line is its title, and `def run(bench: Bench) -> None`. One that takes
long sets `ON_DEMAND = True`, and then runs only when named or with --all.
"""
