"""Dose-volume curves that can be laid over one another."""

from dataclasses import dataclass

import numpy as np

from analysis.scorecard.grid import Grid


@dataclass(frozen=True)
class Curves:
    """For each source, the median dose that 0%, 1% and so on to 100% of the structure reaches."""

    structure: str
    cases: list[str]
    doses_gy: dict[str, list[float]]  # the reference first


def dose_volume_curves(grid: Grid) -> list[Curves]:
    """All of a structure's curves rest on the same cases, or a missing outline would shift one."""
    found = []
    for structure, rows in grid.structures.items():
        by_case = {
            row.case.name: {
                one.source: one.curve_gy
                for one in (row.reference, *row.outlines)
                if one and one.curve_gy
            }
            for row in (grid.rows[n] for n in rows)
            if row.reference.curve_gy
        }
        if sources := list(max(by_case.values(), key=len) if by_case else ()):
            cases = [case for case, curves in by_case.items() if list(curves) == sources]
            medians = {
                source: np.median([by_case[case][source] for case in cases], axis=0).round(4)
                for source in sources
            }
            found.append(Curves(structure, cases, {s: m.tolist() for s, m in medians.items()}))
    return found
