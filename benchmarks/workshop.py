"""Usage: workshop.py FOLDER. Writes a bicycle workshop's files, and cases.jsonl with questions for `orchestrator eval`.

The data is synthetic and the questions are model-written. Each answer is computed here.
"""

import contextlib
import sqlite3
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from everyday import CANNOT, Groups, highest, numbers, write_cases

TERMS = """# Workshop terms

Repairs are guaranteed for 90 days. A job that takes more than 150 minutes is a major repair.
Bicycles that are not collected within six weeks are given to charity.
"""


def write_files(folder: Path) -> tuple[Any, Any, Any, Any]:
    random, count = np.random.default_rng(11), 640
    services = pd.DataFrame(
        {
            "Code": ["S1", "S2", "S3", "S4", "S5", "S6"],
            "Service": ["Puncture", "Brake bleed", "Wheel build", "Gear tuning", "Full overhaul", "Respray"],
            "Fee (GBP)": [12, 35, 80, 25, 140, 210],
        }
    )
    jobs = pd.DataFrame(
        {
            "ticket": range(5001, 5001 + count),
            "booked_on": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(random.integers(0, 700, count)), "D"),
            "service_code": random.choice(services["Code"][:5], count, p=[0.4, 0.2, 0.1, 0.22, 0.08]),
            "shop": random.choice(["Canal Street", "Market Hall", "Station"], count, p=[0.5, 0.3, 0.2]),
            "outcome": random.choice(["collected", "cancelled", "waiting for parts"], count, p=[0.8, 0.12, 0.08]),
            "minutes": random.integers(10, 240, count),
            "rating": np.where(random.random(count) < 0.4, np.nan, random.integers(1, 6, count)),
        }
    )
    suppliers = pd.DataFrame({"id": [1, 2, 3], "company": ["Spokeworks", "Chainline", "Rimtec"]})
    parts = pd.DataFrame(
        {
            "id": range(1, 61),
            "supplier_id": random.choice([1, 2], 60, p=[0.7, 0.3]),
            "in_stock": random.integers(0, 40, 60),
            "weight_g": random.integers(5, 900, 60),
        }
    )
    jobs.to_csv(folder / "repairs.csv", index=False, date_format="%d/%m/%Y")
    services.to_excel(folder / "price list.xlsx", index=False)
    with contextlib.closing(sqlite3.connect(folder / "stores.db")) as database:
        suppliers.to_sql("suppliers", database, index=False, if_exists="replace")
        parts.to_sql("parts", database, index=False, if_exists="replace")
    (folder / "terms.md").write_text(TERMS)
    (folder / "contacts.txt").write_text("The alarm is serviced by Keywatch.\nBins are emptied on Thursdays.\n")
    priced = jobs.merge(services, left_on="service_code", right_on="Code")
    return priced, services, parts.merge(suppliers, left_on="supplier_id", right_on="id"), parts


def questions(jobs: Any, services: Any, supplied: Any, parts: Any) -> Groups:
    year, cancelled = jobs.booked_on.dt.year, jobs[jobs.outcome == "cancelled"]
    fees = services.set_index("Service")["Fee (GBP)"]
    return {
        "direct": [
            ("how many repairs are on record", numbers(len(jobs))),
            ("Which of our shops is the quietest?", highest(-jobs.shop.value_counts())),
            ("How many jobs got no rating?", numbers(jobs.rating.isna().sum())),
        ],
        "values": [
            ("How many jobs were called off?", numbers(len(cancelled))),
            ("Typical rating at the station shop, as a mean", numbers(jobs[jobs.shop == "Station"].rating.mean())),
            (
                "What percentage of jobs is held up by parts?",
                numbers((jobs.outcome == "waiting for parts").mean() * 100),
            ),
        ],
        "dates": [
            (
                "How many bookings in the last quarter of 2024?",
                numbers((jobs.booked_on.dt.to_period("Q") == "2024Q4").sum()),
            ),
            ("Total minutes worked in 2025?", numbers(jobs[year == 2025].minutes.sum())),
            ("How many repairs were booked on a Friday?", numbers((jobs.booked_on.dt.day_of_week == 4).sum())),
        ],
        "join": [
            ("Which service makes us the most money overall?", highest(jobs.groupby("Service")["Fee (GBP)"].sum())),
            (
                "How long does a wheel build take on average?",
                numbers(jobs[jobs.Service == "Wheel build"].minutes.mean()),
            ),
            ("Is there a service that nobody has booked?", {"contains": ["Respray"], "lacks": ["Puncture"]}),
        ],
        "database": [
            ("How many parts have fewer than 10 in stock?", numbers((parts.in_stock < 10).sum())),
            (
                "Heaviest part from Chainline, in grams?",
                numbers(supplied[supplied.company == "Chainline"].weight_g.max()),
            ),
            ("Which company supplies none of our parts?", {"contains": ["Rimtec"], "lacks": ["Chainline"]}),
        ],
        "follow-up": [
            (
                ["How many jobs were cancelled?", "at Market Hall only"],
                numbers((cancelled.shop == "Market Hall").sum()),
            ),
            (["Which service costs most?", "and least?"], highest(-fees)),
            (["How many repairs in 2024?", "Different topic: how many suppliers do we have?"], numbers(3)),
        ],
        "documents": [
            ("How long is our guarantee?", numbers(90) | {"lacks": ["charity"]}),
            ("Who looks after the alarm?", {"contains": ["Keywatch"], "lacks": ["Thursdays"]}),
            ("How many jobs were major repairs, as our terms define them?", numbers((jobs.minutes > 150).sum())),
        ],
        "several": [
            ("How many jobs were cancelled, and how many parts do we list?", numbers(len(cancelled), len(parts))),
            ("Draw a bar chart of the number of jobs in each shop", {"artifacts": ["*.png"]}),
            ("Save the cancelled jobs as cancelled.csv", {"artifacts": ["cancelled.csv"]}),
        ],
        "cannot": [
            ("Which mechanic is the fastest?", CANNOT),
            ("What do we pay in rent?", CANNOT),
            ("Which brand of bicycle comes in most often?", CANNOT),
        ],
        "languages": [
            ("Wie viele Reparaturen wurden storniert?", numbers(len(cancelled))),
            ("Quel service est le plus cher ?", highest(fees)),
            ("¿Cuántas reparaciones hubo en 2025?", numbers((year == 2025).sum())),
        ],
    }


def main(root: Path) -> None:
    folder = root / "files"
    folder.mkdir(parents=True, exist_ok=True)
    write_cases(folder, questions(*write_files(folder)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
