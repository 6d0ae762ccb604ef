"""Speed beside the alternatives, measured in one run: python -m tools.benchmarks --help"""
