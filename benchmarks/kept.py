"""Usage: kept.py FOLDER. Measures what ten kept questions add to questions that are near them.

It writes the bicycle workshop twice, each with its cases.jsonl: FOLDER/without, and FOLDER/with, which also has
ORCHESTRATOR.yaml. No case is itself a kept question. Run `orchestrator eval` on each, and compare.
The questions and the kept queries are model-written. Each answer is computed here.
"""

import sys
from pathlib import Path
from typing import Any

from everyday import Groups, highest, numbers, write_cases
from workshop import write_files

from orchestrator.data.folder_file import keep_question

PRICED = "repairs JOIN price_list ON repairs.service_code = price_list.Code"
SUPPLIED = "parts JOIN suppliers ON parts.supplier_id = suppliers.id"
# Words that only the owner can explain, which no model could know without them.
MEANINGS = {
    "What were our takings in 2024?": (
        f"""SELECT SUM("Fee (GBP)") FROM {PRICED} WHERE outcome = 'collected' AND YEAR(booked_on) = 2024"""
    ),
    "How many long jobs did Canal Street have?": (
        "SELECT COUNT(*) FROM repairs WHERE minutes >= 180 AND shop = 'Canal Street'"
    ),
    "How many unhappy customers did we have in 2025?": (
        "SELECT COUNT(*) FROM repairs WHERE rating <= 2 AND YEAR(booked_on) = 2025"
    ),
    "How many parts need reordering?": "SELECT COUNT(*) FROM parts WHERE in_stock < 8",
    "What is the backlog at the Station shop?": (
        "SELECT COUNT(*) FROM repairs WHERE outcome = 'waiting for parts' AND shop = 'Station'"
    ),
}
# Queries that the question settles, and that are hard to write.
SHAPES = {
    "What percentage of Market Hall's jobs is cancelled?": (
        "SELECT 100.0 * COUNT(*) FILTER (WHERE outcome = 'cancelled') / COUNT(*) FROM repairs "
        "WHERE shop = 'Market Hall'"
    ),
    "How many hours did we spend on punctures?": f"SELECT SUM(minutes) / 60 FROM {PRICED} WHERE Service = 'Puncture'",
    "How many kilograms of stock do we hold from Spokeworks?": (
        f"SELECT SUM(in_stock * weight_g) / 1000 FROM {SUPPLIED} WHERE company = 'Spokeworks'"
    ),
    "How many jobs were booked at weekends in 2024?": (
        "SELECT COUNT(*) FROM repairs WHERE DAYNAME(booked_on) IN ('Saturday', 'Sunday') AND YEAR(booked_on) = 2024"
    ),
    "Which service is booked second most often?": (
        f"SELECT Service FROM {PRICED} GROUP BY Service ORDER BY COUNT(*) DESC LIMIT 1 OFFSET 1"
    ),
}


def about_meanings(jobs: Any, supplied: Any) -> list[tuple[str, Any]]:
    collected, long = jobs[jobs.outcome == "collected"], jobs[jobs.minutes >= 180]
    unhappy, backlog = jobs[jobs.rating <= 2], jobs[jobs.outcome == "waiting for parts"]
    fees, short = collected["Fee (GBP)"], supplied[supplied.in_stock < 8]
    return [
        ("How much were the takings in 2025?", numbers(fees[collected.booked_on.dt.year == 2025].sum())),
        ("Takings at Market Hall, over all time?", numbers(fees[collected.shop == "Market Hall"].sum())),
        ("How many long jobs were there in 2025?", numbers((long.booked_on.dt.year == 2025).sum())),
        ("What is the mean rating of long jobs?", numbers(long.rating.mean())),
        ("How many unhappy customers has the Station shop had?", numbers((unhappy.shop == "Station").sum())),
        ("How many unhappy customers came for a puncture?", numbers((unhappy.Service == "Puncture").sum())),
        ("How many of Chainline's parts need reordering?", numbers((short.company == "Chainline").sum())),
        ("How heavy is the heaviest part that needs reordering, in grams?", numbers(short.weight_g.max())),
        ("How big is the whole backlog?", numbers(len(backlog))),
        ("How many minutes of work are in the backlog?", numbers(backlog.minutes.sum())),
    ]


def about_shapes(jobs: Any, supplied: Any) -> list[tuple[str, Any]]:
    canal, station = jobs[jobs.shop == "Canal Street"], jobs[jobs.shop == "Station"]
    weekends = jobs[jobs.booked_on.dt.day_of_week >= 5]
    kilograms = supplied.in_stock * supplied.weight_g / 1000
    shops, services = jobs.shop.value_counts(), jobs.Service.value_counts()
    return [
        ("What percentage of Canal Street's jobs is collected?", numbers((canal.outcome == "collected").mean() * 100)),
        ("What percentage of the Station's jobs has a rating of 5?", numbers((station.rating == 5).mean() * 100)),
        ("How many hours went into wheel builds?", numbers(jobs[jobs.Service == "Wheel build"].minutes.sum() / 60)),
        ("How many hours has Canal Street worked?", numbers(canal.minutes.sum() / 60)),
        ("How many kilograms of stock do we hold in all?", numbers(kilograms.sum())),
        ("What does our Chainline stock weigh, in kg?", numbers(kilograms[supplied.company == "Chainline"].sum())),
        ("How many jobs did the Station shop book at weekends?", numbers((weekends.shop == "Station").sum())),
        ("How many weekend bookings were cancelled?", numbers((weekends.outcome == "cancelled").sum())),
        ("Which shop is the second busiest?", highest(shops.iloc[1:]) | {"lacks": [shops.index[0]]}),
        ("Which service is booked third most often?", highest(services.iloc[2:]) | {"lacks": [services.index[0]]}),
    ]


def main(root: Path) -> None:
    for name, kept in (("without", {}), ("with", MEANINGS | SHAPES)):
        folder = root / name / "files"
        folder.mkdir(parents=True, exist_ok=True)
        jobs, _, supplied, _ = write_files(folder)
        for ask, query in kept.items():
            keep_question(folder, ask, query)
        groups: Groups = {"meanings": about_meanings(jobs, supplied), "shapes": about_shapes(jobs, supplied)}
        write_cases(folder, groups)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
