"""Hand setuptools the requirements, extras and keywords that settings.ini lists."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

settings = ConfigParser(default_section="none")
settings.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")

setup(
    keywords=settings["DEFAULT"]["keywords"].split(),
    install_requires=settings["DEFAULT"]["requirements"].split(),
    extras_require={name: needs.split() for name, needs in settings["extras"].items()},
)
