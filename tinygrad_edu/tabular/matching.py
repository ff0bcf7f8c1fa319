"""Find the columns that a model needs among those of a new table."""

from ..data.tables import TableError
from ..data.tables.messages import listed, quoted
from ..data.tables.spelling import matching_name, nearest_name


def match_columns(
    needed: list[str], names: list[str], trained: list[str], target: str
) -> dict[str, str]:
    """For each of `needed`, the one of `names` that holds it. `trained` are training's names."""
    if _are_positions(names):
        return _by_position(needed, names, trained, target)
    # A column that has another's exact name is that other column, however alike they look.
    spare = [name for name in names if name not in trained]
    matched = {name: name if name in names else matching_name(name, spare) for name in needed}
    if absent := [name for name, found in matched.items() if found is None]:
        nearest = nearest_name(absent[0], spare)
        hint = f": is {quoted(nearest)} meant for {quoted(absent[0])}?" if nearest else ""
        raise TableError(f"the table lacks {listed(absent, 10)}, which the model needs{hint}")
    if len(set(matched.values())) < len(needed):
        raise TableError(f"spell the columns' names as in training: {listed(needed, 10)}")
    if twice := [found for found in matched.values() if f"{found} (2)" in spare]:
        raise TableError(f"the table has two columns named {listed(twice)}: rename one")
    return {name: str(found) for name, found in matched.items()}


def _by_position(
    needed: list[str], names: list[str], trained: list[str], target: str
) -> dict[str, str]:
    problem = f"the table has {len(names)} columns and no header, and the model needs"
    if not _are_positions(trained):
        raise TableError(f"{problem} the names {listed(needed, 10)}")
    # Any other column fewer would shift all those after it.
    for layout in (trained, [name for name in trained if name != target]):
        if len(layout) == len(names):
            return {name: names[layout.index(name)] for name in needed}
    raise TableError(f"{problem} the {len(trained)} that training had, or all but the target")


def _are_positions(names: list[str]) -> bool:
    return names == [str(position) for position in range(len(names))]
