"""Writes the tables and PDFs in files/, and what DuckDB reads from one.

Needs duckdb, pandas, pyarrow, openpyxl, xlwt, odfpy, reportlab and pillow.
"""

import gzip
import json
import os
import random
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlwt
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

os.chdir(Path(__file__).parent / "files")

names = ["code", "city", "day", "units", "price", "paid"]
rows = [
    ["007", "Köln", date(2024, 1, 13), 1200, 1234.5, True],
    ["012", "São Paulo", date(2024, 2, 1), 2, None, False],
    ["113", "Köln", date(2024, 3, 2), 3, 0.25, True],
    ["020", "Genève, CH", date(2024, 12, 31), 5, -7.0, False],
]
sales = pd.DataFrame(rows, columns=names)
sales.to_parquet("sales.parquet", row_group_size=2, compression="zstd")
sales.to_excel("sales.ods", index=False)
Path("sales.csv.gz").write_bytes(gzip.compress(sales.to_csv(index=False).encode(), mtime=0))
Path("sales.jsonl").write_text("".join(json.dumps(dict(zip(names, row)), default=str) + "\n" for row in rows))
old = xlwt.Workbook()
old_sheet, day_style = old.add_sheet("Sales"), xlwt.easyxf(num_format_str="D-MMM-YY")
for down, row in enumerate([names, *rows]):
    for across, cell in enumerate(row):
        old_sheet.write(down, across, cell, day_style if isinstance(cell, date) else xlwt.Style.default_style)
old.save("sales.xls")

book = openpyxl.Workbook()
sheets = {
    "Sales": [[None, "Sales in 2024"], [], *([None, *row] for row in [names, *rows]), [None, "Total", None, None, 1210]],
    "Notes": [["n", "at", "twice"], [1, time(9, 30), "=A2*2"], [2, timedelta(hours=30), "#DIV/0!"]],
    "Groups": [["Region", "2023", None, "2024"], [None, "Q1", "Q2", "Q1", "Q2"], ["North", 1, 2, 3, 4]],
    "Merged": [["team", "n"], ["A", 1], [None, 2], ["Subtotal", 3], ["B", 4], ["All", 7]],
    "Stray": [["a", "b"], [1, 2], [3, 4]],
}
book.remove(book.active)
for title, cells in sheets.items():
    sheet = book.create_sheet(title)
    for row in cells:
        sheet.append(row)
for merged in ["A1:A2", "B1:C1", "D1:E1"]:
    book["Groups"].merge_cells(merged)
book["Merged"].merge_cells("A2:A3")
book["Stray"]["B1000000"] = 9
book.save("sales.xlsx")

moment = datetime(2024, 5, 6, 7, 8, 9)
kinds = {
    "nanos": pa.array([moment], pa.timestamp("ns")),
    "zoned": pa.array([moment.replace(tzinfo=timezone(timedelta(hours=2)))]),
    "time": pa.array([moment.time()]),
    "money": pa.array([Decimal("12.50")]),
    "single": pa.array([0.1], pa.float32()),
    "id": pa.array([2**64 - 1], pa.uint64()),
    "nested": pa.array([{"tags": ["a", "b"]}]),
}
pq.write_table(pa.table(kinds), "kinds.parquet")

random.seed(0)
draws = [(random.randrange(40), round(random.gauss(1e6, 3), 3) if place % 7 else None) for place in range(300)]
pd.DataFrame(draws, columns=["count", "level"]).to_csv("draws.csv", index=False)
figures = "min({0}), max({0}), avg({0}), stddev({0}), count(DISTINCT {0}), count(*) - count({0})"
query = f"SELECT {figures}, unnest(quantile_cont({{0}}, [0.25, 0.5, 0.75])) FROM 'draws.csv'"
found = {name: duckdb.sql(query.format(f'"{name}"')).fetchall() for name in ["count", "level"]}
expected = {name: [*lines[0][:-1], *(line[-1] for line in lines)] for name, lines in found.items()}
Path("draws.json").write_text(json.dumps(expected))

pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
paper = Canvas("paper.pdf", invariant=True)
paper.setTitle("Über columns")
left, right = ([(x, 700 - 14 * n, f"{side} line {n} of a column full of words") for n in range(5)]
               for x, side in [(60, "Left"), (310, "Right")])
heading, foot = [(200, 720, "A heading that runs across both of the columns")], [(290, 40, "Foot")]
pages = {
    "Columns": heading + left + right + foot,
    "Backwards": foot + right + left + heading,
    "In turn": heading + [line for pair in zip(left, right) for line in pair] + foot,
    "Chinese": [(60, 700, "数据分析是研究"), (60, 686, "工作的基础。")],
    "Table": [(60, 700, "A hyphen-"), (60, 686, "ated word")]
    + [(60 + 200 * x, 660 - 14 * y, f"cell {y}{x}") for y in range(4) for x in range(3) if (y, x) != (1, 1)],
    "Scan": [],
}
for title, lines in pages.items():
    paper.setFont("STSong-Light" if title == "Chinese" else "Helvetica", 12)
    paper.bookmarkPage(title)
    paper.addOutlineEntry(title, title, level=int(title == "Backwards"))
    for x, y, text in lines:
        paper.drawString(x, y, text)
    if not lines:
        paper.drawImage(ImageReader(Image.new("RGB", (8, 8), "red")), 0, 421, 595, 421)
    paper.showPage()
paper.save()
locked = Canvas("locked.pdf", encrypt="open-sesame", invariant=True)
locked.drawString(60, 700, "Behind the lock")
locked.save()
