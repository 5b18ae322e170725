"""The scorecard as a document."""

FILE_NAMES = (
    *("scorecard.pdf", "scorecard.xlsx", "scorecard.html", "scorecard.json"),
    *("scorecard-cases.csv", "scorecard-summary.csv"),
)
