"""The rows of `fair-share`, drawn as the cohort tree."""

from .cells import Part
from .grid import Grid

_DEEPEST = 4


def as_tree(grid: Grid, columns: list[str]) -> Grid:
    """Return the grid with each rank placed among its siblings and, in the table's own order, the names indented."""
    is_sorted = any(name == "sort" for name, _ in grid.answer.pairs)
    rows = []
    for row, cells in zip(grid.answer.rows, grid.rows, strict=True):
        by_name = dict(zip(dict.fromkeys(columns), cells, strict=True))
        if "name" in by_name and row["depth"] and not is_sorted:
            by_name["name"] = by_name["name"]._replace(style=f"below depth-{min(row['depth'], _DEEPEST)}")
        if "rank" in by_name and row["rank"]:
            by_name["rank"] = by_name["rank"]._replace(parts=[Part(f"{row['rank']} in {row['parent']}")])
        rows.append(list(by_name.values()))
    return grid._replace(rows=rows)
