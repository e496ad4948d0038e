"""Builds in a fresh folder. All other settings are in pyproject.toml.

Setuptools never empties `build/lib`, so it would install the files that an earlier install left
there, even those that the source has since lost.
"""

from tempfile import TemporaryDirectory

from setuptools import setup

with TemporaryDirectory() as folder:
    setup(options={"build": {"build_base": folder}})
