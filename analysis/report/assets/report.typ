// Everything arrives as JSON, so nothing that a user wrote is ever read as markup.
#let report = json(bytes(sys.inputs.report))
#let muted = rgb("#525d6b")

#set document(title: report.title, date: none)
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en")
#set par(leading: 0.6em, spacing: 1.1em)
#set page(paper: "a4", margin: (x: 18mm, top: 18mm, bottom: 20mm), footer: context {
  set text(size: 8.5pt, fill: muted)
  grid(columns: (1fr, auto), strong(report.stamp), counter(page).display("1 of 1", both: true))
})
#show "95% CI": box
#show heading: set text(size: 13pt)
#show heading: set block(above: 1.5em, below: 0.8em)

#let caption(part) = text(size: 9.5pt)[#strong(part.label + ".") #part.caption]

#let show-figure(part) = block(breakable: false, above: 1.2em, below: 1.2em)[
  #image(bytes(part.svg), format: "svg", width: part.share * 100%, alt: part.caption)
  #caption(part)
]

// An interval may move to a second line, but stays in one piece.
#let show-cell(cell) = {
  cell.text
  if cell.interval != "" [ #box(cell.interval)]
  if cell.mark != "" { super(cell.mark) }
}

// A short table stays on one page.
#let together(body) = block(above: 1.2em, below: 1.2em, context {
  block(breakable: measure(body, width: 174mm).height > 90mm, body)
})

#let show-table(part) = together({
  set table.cell(breakable: false)
  // Long names, such as a model's, would otherwise run into the next column.
  show regex("[^\\s]{18,}"): word => word.text.clusters().chunks(6).map(array.join).join(sym.zws)
  block(sticky: part.rows.len() > 0, below: 0.6em, caption(part))
  set text(size: if part.columns.len() > 6 { 8.5pt } else { 9.5pt }, number-width: "tabular")
  if part.rows.len() > 0 {
    table(
      columns: part.columns.len(),
      align: (x, y) => (if part.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
      inset: (x: if part.columns.len() > 5 { 5pt } else { 7pt }, y: 3pt),
      stroke: none,
      fill: (x, y) => if y > 0 and calc.even(y) { luma(246) },
      table.header(table.hline(stroke: 0.8pt), ..part.columns.map(strong), table.hline(stroke: 0.4pt)),
      ..part.rows.flatten().map(show-cell),
      table.hline(stroke: 0.8pt),
    )
  }
  if part.notes.len() > 0 {
    block(above: 0.6em, text(size: 8.5pt, fill: muted, part.notes.map(
      ((note, mark)) => [#super(mark) #note]
    ).join(" ")))
  }
})

#text(size: 19pt, weight: "bold", report.title)

#text(size: 9.5pt, fill: muted, report.byline)

#for notice in report.notices {
  block(width: 100%, inset: 6pt, fill: rgb("#fff3e8"), stroke: (left: 2.5pt + rgb("#d55e00")), strong(notice))
}

#for section in report.sections {
  heading(section.title)
  for (index, part) in section.blocks.enumerate() {
    if type(part) == str {
      // An opening sentence stays with the heading above it and the figure below.
      block(sticky: index == 0 and section.blocks.len() > 1, par(part))
    } else if "svg" in part { show-figure(part) } else { show-table(part) }
  }
}

#if report.supplement.len() > 0 {
  heading("Supplementary tables")
  report.supplement.map(show-table).join()
}
