"""The report as HTML, with no script and no inline style. Figures are inline SVG."""

from html import escape
from pathlib import Path

from analysis.report.charts.drawing import Link
from analysis.report.document import Block, Cell, Figure, Finding, Report, Section, Table

ASSETS = Path(__file__).parent / "assets"
STYLESHEET = ASSETS / "report.css"
MOST_ROWS = 400


def fragment(report: Report, link: Link | None = None) -> str:
    """For a page that has its own heading and loads `STYLESHEET`."""
    parts = [f'<p class="report-notice">{escape(text)}</p>' for text in report.notices]
    parts += [_section(report, one, link, folded=one.folded) for one in report.sections]
    if report.supplement:
        folds = "\n".join(_section(report, one, link, folded=True) for one in report.supplement)
        parts.append(f'<section id="supplement"><h2>Supplement</h2>\n{folds}</section>')
    if report.byline:
        parts.append(f'<p class="report-note">{escape(report.byline)}</p>')
    body = "\n".join(parts)
    return f'<div class="report">{_contents(report)}<div class="report-body">{body}</div></div>'


def page(report: Report) -> str:
    """One file that needs nothing else."""
    title = escape(report.title)
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{STYLESHEET.read_text(encoding='utf-8')}</style></head>\n"
        f'<body class="report-page"><main><h1>{title}</h1>\n'
        f"{fragment(report)}</main></body></html>\n"
    )


def _contents(report: Report) -> str:
    if len(report.sections) + len(report.supplement) < 2:
        return ""
    items = "".join(f"<li>{_link_to(section)}</li>" for section in report.sections)
    if report.supplement:
        folded = "".join(f"<li>{_link_to(section)}</li>" for section in report.supplement)
        items += f'<li><a href="#supplement">Supplement</a><ol>{folded}</ol></li>'
    return f'<nav class="report-nav" aria-label="Contents"><ol>{items}</ol></nav>'


def _link_to(section: Section) -> str:
    return f'<a href="#{escape(section.anchor)}">{escape(section.title)}</a>'


def _section(report: Report, section: Section, link: Link | None, *, folded: bool) -> str:
    parts = [_block(report, block, link) for block in section.blocks]
    if further := " · ".join(map(_link_to, report.further(section))):
        parts.append(f'<p class="report-note">In the supplement: {further}</p>')
    anchor, title, content = escape(section.anchor), escape(section.title), "\n".join(parts)
    if not folded:
        return f'<section id="{anchor}"><h2>{title}</h2>\n{content}</section>'
    # The id is inside the fold, so that a browser opens it when a link leads there.
    fold = f'<summary>{title}</summary><div id="{anchor}">{content}</div>'
    return f'<details class="report-fold">{fold}</details>'


def _block(report: Report, block: Block, link: Link | None) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    if isinstance(block, Finding):
        return f'<p class="report-finding"><b>{escape(block.lead)}</b> {escape(block.text)}</p>'
    caption = f"<b>{report.label(block)}.</b> {escape(block.caption)}"
    if isinstance(block, Figure):
        drawing = block.drawing.svg(block.caption, link)
        return f"<figure>{drawing}<figcaption>{caption}</figcaption></figure>"
    if block.detail:
        return f"<details><summary>{caption}</summary>{_table(block, link)}</details>"
    return f"<figure><figcaption>{caption}</figcaption>{_table(block, link)}</figure>"


def _table(table: Table, link: Link | None) -> str:
    classes = [' class="number"' if numeric else "" for numeric in table.numeric]
    head = "".join(
        f'<th scope="col"{kind}>{escape(column)}</th>'
        for column, kind in zip(table.columns, classes, strict=True)
    )
    body = "\n".join(
        "<tr>"
        + "".join(
            f"<td{kind}>{_cell(table, cell, link)}</td>"
            for cell, kind in zip(row, classes, strict=True)
        )
        + "</tr>"
        for row in table.rows[:MOST_ROWS]
    )
    notes = [f"<sup>{mark}</sup> {escape(note)}" for note, mark in table.footnotes.items()]
    if len(table.rows) > MOST_ROWS:
        notes.insert(0, f"The first {MOST_ROWS} of {len(table.rows):,} rows; the workbook has all.")
    foot = f'<p class="report-note">{" ".join(notes)}</p>' if notes else ""
    return (
        f'<div class="report-scroll" tabindex="0"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>{foot}"
    )


def _cell(table: Table, cell: Cell, link: Link | None) -> str:
    text = escape(cell.text)
    if cell.style and " (" in text:
        # Brackets may move to a second line, but stay in one piece.
        text = "{} <span>({}</span>".format(*text.split(" (", 1))
    if link and cell.selection:
        text = f'<a href="{escape(link(cell.selection))}">{text}</a>'
    return f"{text}<sup>{table.footnotes[cell.note]}</sup>" if cell.note else text
