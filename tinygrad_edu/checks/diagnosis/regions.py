"""Which part of a gradient is wrong, in words."""

import numpy as np

from ...reading.text import entry, listed
from ..evidence import Evidence


def region(evidence: Evidence, name: str) -> str:
    """The wrong entries of one gradient, in words."""
    wrong, known = evidence.wrong_entries(name), evidence.known(name)
    # Where the gradient is 0, a wrong factor leaves it right.
    telling = known & (wrong | (abs(evidence.truth[name]) > evidence.entry_tolerance(name)))
    if (wrong == telling).all():
        return name
    if wrong.ndim == 2:
        for axis, line in enumerate(("row", "column")):
            hit = wrong.any(1 - axis)
            if (wrong == telling & np.expand_dims(hit, 1 - axis)).all():
                if hit.sum() == 1:
                    return f"{line} {hit.argmax()} of {name}"
                if (~hit).sum() == 1:
                    return f"{name} outside {line} {hit.argmin()}"
    places = np.argwhere(wrong)
    if wrong.ndim == 1 and len(places) > 2 and known.all():
        first, last = places[0, 0], places[-1, 0]
        if (wrong == telling)[first : last + 1].all():
            return f"{name}[{first}:{last + 1}]"
    return f"{name} at {listed(map(entry, places))}" if places[1:].size else name + entry(places[0])


def wrong_regions(evidence: Evidence) -> list[str]:
    """For the gradients that are wrong only in part, which part."""
    names = (n for n in evidence.wrong if evidence.by_hand[n].shape == evidence.truth[n].shape)
    regions = {name: region(evidence, name) for name in names if evidence.known(name).all()}
    # A long list of scattered entries would point at nothing.
    return [words for name, words in regions.items() if words != name and words[-4:] != "more"]
