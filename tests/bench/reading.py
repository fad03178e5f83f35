"""`make` writes the inputs of the readers' benchmark. Any other job is a peer's, and prints its milliseconds and its answer."""

import random
import sys
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from pathlib import Path

NAMES = ["id", "day", "city", "customer", "units", "price", "score", "paid"]
MANUAL = "/usr/share/R/doc/manual/R-exts.pdf"


def rows(count: int) -> Iterator[list[object]]:
    for number in range(count):
        day = date(2020, 1, 1) + timedelta(random.randrange(1500))
        names = [f"City {random.randrange(300)}", f"customer-{random.randrange(count // 5)}"]
        figures = [random.randrange(100), round(random.lognormvariate(3, 1), 2), round(random.random(), 6)]
        yield [number, day, *names, *figures, random.random() < 0.8]


def make() -> None:
    import duckdb
    import pymupdf
    import torch
    import xlsxwriter

    random.seed(0)
    for times in [1, 10]:
        with open(f"{times}.csv", "w") as table:
            table.write(",".join(NAMES) + "\n")
            table.writelines(",".join(map(str, row)) + "\n" for row in rows(1_000_000 * times))
        # A sheet has a million rows at most, so the larger is also twice as wide.
        wide = 1 + (times > 1)
        with xlsxwriter.Workbook(f"{times}.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, NAMES * wide)
            for place, row in enumerate(rows(200_000 * times // wide), 1):
                sheet.write_row(place, 0, row * wide)
        with pymupdf.open() as joined:
            for _ in range(times):
                joined.insert_pdf(pymupdf.open(MANUAL))
            joined.save(f"{times}.pdf")
        torch.save({f"layer.{place}": torch.randn(1000, 1000) for place in range(100 * times)}, f"{times}.pt")
    duckdb.sql("COPY '1.csv' TO '1.parquet'")
    Path("made").touch()


def peer(job: str, path: str) -> Callable[[], int]:
    if job in ["stats", "query"]:
        import duckdb

        if job == "stats":
            return lambda: duckdb.sql(f"SUMMARIZE FROM '{path}'").fetchall()[0][-2]
        return lambda: duckdb.sql(f"SELECT city, sum(units) FROM '{path}' GROUP BY 1 ORDER BY 1").fetchall()[0][1]
    if job in ["page", "sheet"]:
        from python_calamine import load_workbook

        return lambda: len(load_workbook(path).get_sheet_by_index(0).to_python(nrows=51 if job == "page" else None)) - 1
    if job == "text":
        import pymupdf

        return lambda: sum("makevars" in page.get_text().lower() for page in pymupdf.open(path))
    # Whoever looks into a checkpoint with PyTorch waits for the import too.
    return lambda: len(__import__("torch").load(path))


if sys.argv[1] == "make":
    make()
else:
    work, started = peer(*sys.argv[1:]), time.perf_counter()
    answer = work()
    print((time.perf_counter() - started) * 1000, answer)
