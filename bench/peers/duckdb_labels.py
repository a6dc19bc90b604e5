"""Times DuckDB's query from a long table to labelled Parquet, and checks its rows against eshop's."""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import duckdb

# With more cells than this, a column for each would be slower than a list.
FEW_CELLS = 8


def query(every_beam: bool, cells: list[int | str], settings: str) -> str:
    timer, events = "40", "feed"
    if settings:
        timer = "time_to_trigger_ms::int"
        timers = f"select cell as serving, time_to_trigger_ms from '{settings}' where neighbour is null"
        events = f"feed join ({timers}) using (serving)"
    if every_beam:
        kept = ", list(beam) as beams, list(rsrp) as beam_rsrp"
        columns = "list({'cell': cell, 'rsrp': best, 'best_beam': best_beam, 'beams': beams, 'beam_rsrp': beam_rsrp}) cells"
    elif len(cells) > FEW_CELLS:
        kept, columns = "", "list({'cell': cell, 'rsrp': best, 'best_beam': best_beam}) cells"
    else:
        kept = ""
        columns = ", ".join(
            f"any_value({column}) filter (cell = {cell!r}) as {column}_{index}"
            for index, cell in enumerate(cells)
            for column in ("best", "best_beam")
        )
    return f"""
        with per_cell as (
            select ue, time, serving, cell, max(rsrp) as best, arg_max(beam, rsrp) as best_beam {kept}
            from feed where event is null or event = '' group by ue, time, serving, cell
        ), per_report as (
            select ue, time, serving, {columns} from per_cell group by ue, time, serving
        ), handovers as (
            select ue, cell, time - to_milliseconds({timer}) as t0 from {events} where event = 'A3'
        )
        select per_report.*, epoch(t0 - time) as tef, cell as target
        from per_report asof left join handovers on per_report.ue = handovers.ue and time <= t0"""


def check(theirs: str, ours: str) -> None:
    """Only eshop's labels are compared: from a T0 to its cell change it gives none, while the query gives the next."""
    duckdb.read_parquet(theirs).create_view("theirs")
    duckdb.read_parquet(f"{ours}/**/*.parquet").create_view("ours")
    [(wrong,)] = duckdb.sql("""
        select count(*) from ours full join theirs using (ue, time)
        where ours.ue is null or theirs.ue is null or ours.tef is not null
            and (theirs.tef is null or abs(ours.tef - theirs.tef) > 1e-5 or ours.target != theirs.target::text)
    """).fetchall()
    if wrong:
        sys.exit(f"{wrong} of DuckDB's rows differ from eshop's")


def main(job: dict[str, Any]) -> None:
    duckdb.execute(f"set threads = {job['threads']}; set preserve_insertion_order = false; set enable_progress_bar = false")
    duckdb.read_parquet(job["feed"]).create_view("feed")
    cells = [cell for (cell,) in duckdb.sql("select distinct cell from feed order by cell").fetchall()]
    times = []
    for _ in range(job["repeats"]):
        started = time.perf_counter()
        duckdb.execute(f"copy ({query(job['every_beam'], cells, job['settings'])}) to '{job['out']}' (compression zstd)")
        times.append(time.perf_counter() - started)
    check(job["out"], job["ours"])
    name = f"DuckDB {duckdb.__version__}, {'every beam' if job['every_beam'] else 'best beams'}"
    print(json.dumps({"name": name, "seconds": statistics.median(times)}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
