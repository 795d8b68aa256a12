"""Usage: veterinary.py FOLDER. Writes a veterinary practice's files, and 60 requests in cases.jsonl.

The data is synthetic and the requests are model-written. Each answer is computed here. These cases are for final
figures: once the product has been changed to suit one of them, they no longer measure anything.
"""

import contextlib
import sqlite3
import sys
from pathlib import Path
from typing import Any

import docx
import numpy as np
import pandas as pd
from everyday import CANNOT, Groups, highest, numbers, write_cases

TREATMENTS = pd.DataFrame(
    [
        ("T10", "Vaccination", "Routine", 15, 58),
        ("T11", "Health check", "Routine", 20, 44),
        ("T12", "Microchipping", "Routine", 10, 26),
        ("T20", "X-ray", "Diagnostics", 35, 185),
        ("T21", "Blood test", "Diagnostics", 25, 96),
        ("T22", "Ultrasound", "Diagnostics", 45, 230),
        ("T30", "Neutering", "Surgery", 75, 310),
        ("T31", "Fracture repair", "Surgery", 140, 1180),
        ("T32", "Tooth extraction", "Surgery", 165, 420),
        ("T40", "Acupuncture", "Therapy", 50, 72),
    ],
    columns=["Code", "Treatment", "Category", "Slot (mins)", "List price (£)"],
)
STAFF = pd.DataFrame(
    [
        ("Okafor", "Vet", 38),
        ("Lindqvist", "Vet", 42),
        ("Marsh", "Nurse", 35),
        ("Devlin", "Nurse", 24),
        ("Prasad", "Nurse", 18),
        ("Whitlock", "Receptionist", 30),
        ("Barros", "Receptionist", 16),
    ],
    columns=["Surname", "Role", "Hours / week"],
)
BLOCKS = pd.DataFrame(
    [(1, "Meadow", 14), (2, "Orchard", 23), (3, "Brook", 9), (4, "Paddock", 17), (5, "Copse", 11)],
    columns=["id", "name", "pens"],
)
TERMS = (
    "Invoices must be settled within 21 days.",
    "A missed appointment is charged at £37.",
    "Any bill above £250 needs a written estimate beforehand.",
    "An animal that weighs 30 kg or more is a heavy patient, and is lifted by two people.",
    "Repeat prescriptions take 48 hours to prepare.",
)
NOTES = """Front desk notes
Clinical waste is collected by Greyfen every other Monday
Out-of-hours calls go to Nightpaws
Car park gate code 6194
"""


def make_visits(random: np.random.Generator) -> Any:
    count = 1140
    shares = [0.27, 0.21, 0.08, 0.09, 0.12, 0.05, 0.08, 0.04, 0.06, 0]
    given = TREATMENTS.iloc[random.choice(len(TREATMENTS), count, p=shares)]
    species = pd.Series(random.choice(["Dog", "Cat", "Rabbit", "Ferret"], count, p=[0.46, 0.34, 0.14, 0.06]))
    weights = species.map({"Dog": 24, "Cat": 4.6, "Rabbit": 2.3, "Ferret": 1.2}) * random.uniform(0.4, 1.7, count)
    return pd.DataFrame(
        {
            "Visit no.": range(20417, 20417 + count),
            "Date seen": pd.Timestamp("2024-01-02") + pd.to_timedelta(np.sort(random.integers(0, 715, count)), "D"),
            "Branch": random.choice(["Ashby", "Kelmscott", "Thornleigh"], count, p=[0.3, 0.48, 0.22]),
            "Species": species,
            "Treatment code": given["Code"].to_numpy(),
            "Weight (kg)": weights.round(1).mask(random.random(count) < 0.17),
            "Amount (£)": (given["List price (£)"].to_numpy() * random.uniform(0.9, 1.3, count)).round(2),
            "Paid by": random.choice(["Card", "Insurer", "Cash", "Bank transfer"], count, p=[0.5, 0.26, 0.15, 0.09]),
            "Bill status": random.choice(["settled", "overdue", "written off"], count, p=[0.83, 0.12, 0.05]),
        }
    )


def make_stays(random: np.random.Generator) -> Any:
    count = 263
    blocks = random.choice([1, 2, 3, 5], count, p=[0.38, 0.26, 0.22, 0.14])
    # The block with the most nights is not the one with the most stays.
    longest = np.where(blocks == 3, 29, 12)
    nights = random.integers(1, longest)
    food = random.integers(60, 940, count)
    return pd.DataFrame({"id": range(1, count + 1), "block_id": blocks, "nights": nights, "daily_food_g": food})


def write_files(folder: Path, visits: Any, stays: Any) -> None:
    exported = visits.assign(**{"Amount (£)": visits["Amount (£)"].map("{:,.2f}".format)})
    exported.to_csv(
        folder / "Visits export.csv", index=False, date_format="%d/%m/%Y", encoding="utf-8-sig", lineterminator="\r\n"
    )
    with pd.ExcelWriter(folder / "practice.xlsx") as book:
        TREATMENTS.to_excel(book, sheet_name="Treatments", index=False)
        STAFF.to_excel(book, sheet_name="Staff", index=False)
    with contextlib.closing(sqlite3.connect(folder / "boarding.sqlite")) as database:
        BLOCKS.to_sql("blocks", database, index=False, if_exists="replace")
        stays.to_sql("stays", database, index=False, if_exists="replace")
    terms = docx.Document()
    terms.add_heading("Terms of business")
    for line in TERMS:
        terms.add_paragraph(line)
    terms.save(folder / "terms.docx")
    (folder / "front desk.txt").write_text(NOTES)


def about_one_table(visits: Any) -> Groups:
    seen = visits.day.dt
    insured = visits[visits.payer == "Insurer"]
    overdue = visits[visits.status == "overdue"]
    spring = visits[visits.day.between("2025-03-10", "2025-04-20")]
    return {
        "direct": [
            ("how many visits have we had in total", numbers(len(visits))),
            ("What do all the visits add up to in pounds?", numbers(visits.amount.sum())),
            ("Which species do we see least often?", highest(-visits.Species.value_counts())),
            ("For how many visits is the weight missing?", numbers(visits.weight.isna().sum())),
            ("biggest single bill?", numbers(visits.amount.max())),
            ("Who on the staff works the longest week?", highest(STAFF.set_index("Surname")["Hours / week"])),
        ],
        "values": [
            ("How many bills are past due?", numbers(len(overdue))),
            ("average bill when insurance pays", numbers(insured.amount.mean())),
            (
                "How many cat visits did Ashby have?",
                numbers(len(visits.query("Species == 'Cat' and Branch == 'Ashby'"))),
            ),
            ("What percentage of visits were paid in cash?", numbers((visits.payer == "Cash").mean() * 100)),
            ("How much money have we written off?", numbers(visits[visits.status == "written off"].amount.sum())),
            ("Weekly hours of all the nurses together?", numbers(STAFF[STAFF.Role == "Nurse"]["Hours / week"].sum())),
        ],
        "dates": [
            ("Number of visits in February 2025?", numbers((seen.to_period("M") == "2025-02").sum())),
            (
                "How much did we bill in the third quarter of 2024?",
                numbers(visits[seen.to_period("Q") == "2024Q3"].amount.sum()),
            ),
            ("How many visits fell on a Wednesday?", numbers((seen.day_of_week == 2).sum())),
            ("How many visits were there from 10 March to 20 April 2025, inclusive?", numbers(len(spring))),
            ("What was the average bill in 2025?", numbers(visits[seen.year == 2025].amount.mean())),
            (
                "How many days passed from our earliest visit to our latest?",
                numbers((visits.day.max() - visits.day.min()).days),
            ),
        ],
    }


def across_tables(visits: Any, stays: Any) -> Groups:
    by_treatment = visits.groupby("Treatment")
    return {
        "join": [
            ("Which treatment have we billed the most for in total? Name it.", highest(by_treatment.amount.sum())),
            ("How many visits were for surgery?", numbers((visits.Category == "Surgery").sum())),
            (
                "What do we bill for an X-ray on average, going by the visits?",
                numbers(by_treatment.amount.mean()["X-ray"]),
            ),
            ("Is any treatment on the price list never used?", {"contains": ["Acupuncture"], "lacks": ["Neutering"]}),
            (
                "Using Visits export.csv and practice.xlsx, add up the slot minutes of all rabbit visits",
                numbers(visits[visits.Species == "Rabbit"]["Slot (mins)"].sum()),
            ),
            (
                "how many blood tests did Thornleigh do",
                numbers(len(visits.query("Treatment == 'Blood test' and Branch == 'Thornleigh'"))),
            ),
        ],
        "database": [
            ("How many boarding stays lasted more than 7 nights?", numbers((stays.nights > 7).sum())),
            ("Name the block with the most nights boarded", highest(stays.groupby("name").nights.sum())),
            ("How many pens are there altogether in boarding.sqlite?", numbers(BLOCKS.pens.sum())),
            ("Which block has never had a stay?", {"contains": ["Paddock"], "lacks": ["Meadow"]}),
            ("Mean daily food for stays in Orchard?", numbers(stays[stays.name == "Orchard"].daily_food_g.mean())),
            ("How many stays has the Copse block had?", numbers((stays.name == "Copse").sum())),
        ],
    }


def in_conversation(visits: Any, stays: Any) -> Groups:
    year = visits.day.dt.year
    overdue = visits[visits.status == "overdue"]
    dogs = visits[visits.Species == "Dog"]
    listed = TREATMENTS.set_index("Treatment")
    return {
        "follow-up": [
            (["How many bills are overdue?", "Kelmscott only, please"], numbers((overdue.Branch == "Kelmscott").sum())),
            (["Total billed in 2025?", "What about the year before?"], numbers(visits[year == 2024].amount.sum())),
            (["Which treatment has the longest slot?", "and the shortest?"], highest(-listed["Slot (mins)"])),
            (
                ["How many visits were for dogs?", "How many of those cost over £100?"],
                numbers((dogs.amount > 100).sum()),
            ),
            (
                ["What's the average weight of the cats we see?", "same for dogs"],
                numbers(dogs.weight.mean()),
            ),
            (
                ["How many visits were paid by card?", "Unrelated: how many boarding stays are on record?"],
                numbers(len(stays)),
            ),
        ],
        "languages": [
            ("Wie viele Besuche wurden bar bezahlt?", numbers((visits.payer == "Cash").sum())),
            ("¿Qué sucursal tiene más visitas?", highest(visits.Branch.value_counts())),
            ("Combien de visites avons-nous eues en 2024 ?", numbers((year == 2024).sum())),
            ("Quante visite riguardavano conigli?", numbers((visits.Species == "Rabbit").sum())),
            ("Hoeveel rekeningen zijn achterstallig?", numbers(len(overdue))),
            ("Ashby分院一共有多少次就诊？", numbers((visits.Branch == "Ashby").sum())),
        ],
    }


def beyond_a_query(visits: Any, stays: Any) -> Groups:
    overdue = visits[visits.status == "overdue"]
    quietest = visits[visits.Branch == visits.Branch.value_counts().idxmin()]
    prose = {"values": {r"(?:\S+\s+){12}()": ""}}  # more than twelve words
    return {
        "documents": [
            ("How long do clients get to pay an invoice?", numbers(21) | {"lacks": ["prescriptions"]}),
            ("According to terms.docx, what is the charge for a no-show?", numbers(37) | {"lacks": ["prescriptions"]}),
            ("Who picks up our clinical waste?", {"contains": ["Greyfen"], "lacks": ["Nightpaws"]}),
            ("what's the code for the car park", numbers(6194) | {"lacks": ["Greyfen"]}),
            ("How many visits needed a written estimate under our terms?", numbers((visits.amount > 250).sum())),
            ("Count the visits by heavy patients, as terms.docx defines them", numbers((visits.weight >= 30).sum())),
        ],
        "several": [
            (
                "How many ferret visits were there, and how many nights is the average boarding stay?",
                numbers((visits.Species == "Ferret").sum(), stays.nights.mean()),
            ),
            ("I'd like a line chart of the amount billed by month", {"artifacts": ["*.png"]}),
            ("Put the visits with overdue bills in a file called chase.csv", {"artifacts": ["chase.csv"]}),
            (
                "Chart the number of visits for each species, and save the Ashby visits to ashby.xlsx",
                {"artifacts": ["*.png", "ashby.xlsx"]},
            ),
            (
                "Work out the total of the overdue bills and write a short email to the partners about it",
                numbers(overdue.amount.sum()) | prose,
            ),
            ("Find the branch with the fewest visits, then tell me its average bill", numbers(quietest.amount.mean())),
        ],
        "cannot": [
            ("Which owner has spent the most with us?", CANNOT),
            ("What's the most common breed of dog we treat?", CANNOT),
            ("How much do we pay our nurses?", CANNOT),
            ("Give me the gist of inspection report.pdf", CANNOT),
            ("average time in the waiting room?", CANNOT),
            ("How old are the cats we see, on average?", CANNOT),
        ],
    }


def main(root: Path) -> None:
    folder = root / "files"
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(29)
    visits = make_visits(random)
    stays = make_stays(random)
    write_files(folder, visits, stays)

    short_names = {
        "Date seen": "day",
        "Weight (kg)": "weight",
        "Amount (£)": "amount",
        "Paid by": "payer",
        "Bill status": "status",
    }
    visits = visits.rename(columns=short_names).merge(TREATMENTS, left_on="Treatment code", right_on="Code")
    stays = stays.merge(BLOCKS, left_on="block_id", right_on="id")
    groups = about_one_table(visits) | across_tables(visits, stays)
    write_cases(folder, groups | in_conversation(visits, stays) | beyond_a_query(visits, stays))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
