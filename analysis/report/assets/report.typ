// Everything arrives as JSON, so nothing that a user wrote is ever read as markup.
#let report = json(bytes(sys.inputs.report))
#let muted = rgb("#525d6b")

#set document(title: report.title, date: none)
#set text(font: "Libertinus Serif", size: 10.5pt, lang: "en")
#set par(leading: 0.55em, spacing: 0.95em)
#set page(paper: "a4", margin: (x: 18mm, top: 15mm, bottom: 18mm), footer: context {
  set text(size: 8.5pt, fill: muted)
  grid(
    columns: (1fr, auto),
    [#strong(report.stamp) #report.byline],
    counter(page).display("1 of 1", both: true),
  )
})
#let (line-width, page-height) = (174mm, 264mm)
#show "95% CI": box
#show heading: set text(size: 13pt)
#show heading: set block(above: 1.5em, below: 0.8em)

#let caption(part) = text(size: 9pt)[#strong(part.label + ".") #part.caption]

#let show-figure(part, zoom) = block(breakable: false, above: 1.2em, below: 1.2em)[
  #image(bytes(part.svg), format: "svg", width: zoom * part.share * 100%, alt: part.caption)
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
  block(breakable: measure(body, width: line-width).height > 125mm, body)
})

#let show-table(part) = together({
  set table.cell(breakable: false)
  // Long names, such as a model's, would otherwise run into the next column.
  show regex("[^\\s]{18,}"): word => word.text.split("_").map(
    piece => piece.clusters().chunks(12).map(array.join).join(sym.zws)
  ).join("_" + sym.zws)
  block(sticky: part.rows.len() > 0, below: 0.6em, caption(part))
  set text(size: if part.columns.len() > 7 { 8pt } else if part.columns.len() > 6 { 8.5pt } else { 9pt }, number-width: "tabular")
  let crowded = part.columns.len() in range(7, 10) and part.rows.any(row => row.first().text.len() > 28)
  if part.rows.len() > 0 {
    table(
      columns: (if crowded { 33mm } else { auto },) + (auto,) * (part.columns.len() - 1),
      align: (x, y) => (if part.numeric.at(x) { right } else { left }) + (if y == 0 { bottom } else { top }),
      inset: (x: if part.columns.len() > 7 { 3pt } else if part.columns.len() > 5 { 5pt } else { 7pt }, y: 2.8pt),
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

#let show-blocks(section, zoom: 1) = {
  for (index, part) in section.blocks.enumerate() {
    // An opening sentence stays with the heading above it and the figure below.
    let opens = index == 0 and type(part) == str and section.blocks.len() > 1
    let closes = index == section.blocks.len() - 1 and section.further.len() > 0
    let text-block = block.with(sticky: opens or closes)
    if type(part) == str { text-block(par(part)) } else if "lead" in part {
      text-block(par[#strong(part.lead) #part.text])
    } else {
      text-block(spacing: 1.2em, if "svg" in part { show-figure(part, zoom) } else { show-table(part) })
    }
  }
  if section.further.len() > 0 {
    block(text(size: 9pt, fill: muted, "In the supplement: " + section.further.join(" · ")))
  }
}

#let top-matter = {
  block(below: 1.2em, text(size: 18pt, weight: "bold", report.title))
  for notice in report.notices {
    let edge = (left: 2.5pt + rgb("#d55e00"))
    block(width: 100%, inset: 5pt, spacing: 0.7em, fill: rgb("#fff3e8"), stroke: edge, strong(notice))
  }
}

// The findings keep to page 1 if a little less size will do it.
#let first-page(section) = context {
  let sizes = ((11pt, 1), (10pt, 1), (9.5pt, 0.95), (9pt, 0.9), (9pt, 0.82), (8.5pt, 0.75))
  let pages = sizes.map(((size, zoom)) => {
    top-matter
    set text(size: size)
    show-blocks(section, zoom: zoom)
  })
  let fitting = pages.find(body => measure(body, width: line-width).height < page-height)
  if fitting == none { pages.at(1) } else { fitting }
}

#if report.opening {
  first-page(report.sections.first())
  pagebreak(weak: true)
} else {
  top-matter
  outline(title: none)
}

#for section in report.sections.slice(int(report.opening)) {
  heading(section.title)
  show-blocks(section)
}
