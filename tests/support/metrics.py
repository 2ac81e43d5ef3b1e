"""Reads Prometheus' text format."""
import re


def series(page, name, by, **wanted):
    """{value of the label `by`: value} for the series that have the wanted labels."""
    found = {}
    for labels, value in re.findall(rf"^{name}{{(.*)}} (\S+)$", page, re.MULTILINE):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        if wanted.items() <= labels.items():
            assert labels[by] not in found, f"two series of {name} have {by}={labels[by]}"
            found[labels[by]] = float(value)
    return found
