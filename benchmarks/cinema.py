"""Usage: cinema.py FOLDER. Writes a small cinema chain's files, and 60 requests in cases.jsonl.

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

FILMS = pd.DataFrame(
    [
        ("F1", "Salt Road", "Drama", 128, 35),
        ("F2", "Paper Moons", "Comedy", 94, 40),
        ("F3", "The Ninth Lock", "Thriller", 117, 45),
        ("F4", "Otter Bay", "Family", 82, 50),
        ("F5", "Cold Harvest", "Drama", 161, 30),
        ("F6", "Two Left Shoes", "Comedy", 101, 42),
        ("F7", "Under the Ice", "Documentary", 76, 25),
    ],
    columns=["Film ID", "Title", "Genre", "Runtime (min)", "Distributor cut %"],
)
CREW = pd.DataFrame(
    [
        ("Abara", "Projectionist", 15.4),
        ("Kovac", "Usher", 11.9),
        ("Niemi", "Usher", 12.3),
        ("Rahal", "Manager", 21.5),
        ("Tennant", "Cashier", 12.8),
        ("Villar", "Usher", 11.6),
    ],
    columns=["Name", "Job", "Hourly pay"],
)
SNACKS = pd.DataFrame(
    [(1, "Popcorn", 5.5), (2, "Nachos", 6.2), (3, "Lemonade", 3.1), (4, "Ice cream", 4.0), (5, "Liquorice", 2.4)],
    columns=["id", "name", "price"],
)
HOUSE_RULES = (
    "Tickets can be refunded until 45 minutes before the start.",
    "A screening with more than 120 tickets is a full house, and needs a second usher.",
    "Hiring a screen for a private party costs €380.",
    "Lost property is kept for 28 days.",
    "A screening with takings under €300 counts as a loss-maker.",
)
NOTES = """Office notes
The projectors are serviced by Lumenfix
Cash is picked up on Wednesdays
Wifi for guests is called Foyer5
"""


def make_screenings(random: np.random.Generator) -> Any:
    count = 980
    tickets = random.integers(4, 160, count)
    days = np.sort(random.integers(0, 720, count))
    return pd.DataFrame(
        {
            "Show ref": range(7001, 7001 + count),
            "Shown on": pd.Timestamp("2024-01-03") + pd.to_timedelta(days, "D"),
            "Venue": random.choice(["Harbour", "Old Mill", "Plaza"], count, p=[0.27, 0.22, 0.51]),
            "Film": random.choice(FILMS["Film ID"][:6], count, p=[0.12, 0.17, 0.31, 0.2, 0.06, 0.14]),
            "Slot": random.choice(["matinee", "evening", "late night"], count, p=[0.3, 0.58, 0.12]),
            "Format": random.choice(["2D", "3D", "Subtitled"], count, p=[0.7, 0.2, 0.1]),
            "Tickets": tickets,
            "Takings (€)": (tickets * random.uniform(7, 12, count)).round(2),
            "Audience score": pd.Series(random.integers(3, 11, count)).mask(random.random(count) < 0.23),
        }
    )


def make_sales(random: np.random.Generator) -> Any:
    count = 410
    snacks = random.choice([1, 2, 3, 4], count, p=[0.4, 0.15, 0.3, 0.15])
    quantities = random.integers(1, np.where(snacks == 3, 12, 5))
    return pd.DataFrame({"id": range(1, count + 1), "snack_id": snacks, "quantity": quantities})


def write_files(folder: Path, shows: Any, sales: Any) -> None:
    shows.to_csv(folder / "box office.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    with pd.ExcelWriter(folder / "Programme.xlsx") as book:
        FILMS.to_excel(book, sheet_name="Films", index=False)
        CREW.to_excel(book, sheet_name="Crew", index=False)
    with contextlib.closing(sqlite3.connect(folder / "kiosk.db")) as database:
        SNACKS.to_sql("snacks", database, index=False, if_exists="replace")
        sales.to_sql("sales", database, index=False, if_exists="replace")
    rules = docx.Document()
    rules.add_heading("House rules")
    for line in HOUSE_RULES:
        rules.add_paragraph(line)
    rules.save(folder / "house rules.docx")
    (folder / "office.txt").write_text(NOTES)


def about_one_table(shows: Any) -> Groups:
    day = shows.day.dt
    late = shows[shows.Slot == "late night"]
    summer = shows[shows.day.between("2024-06-15", "2024-08-31")]
    return {
        "direct": [
            ("how many screenings did we run altogether", numbers(len(shows))),
            ("What are our total takings?", numbers(shows.takings.sum())),
            ("Which venue sold the most tickets?", highest(shows.groupby("Venue").Tickets.sum())),
            ("biggest audience at a single screening", numbers(shows.Tickets.max())),
            ("How many screenings have no audience score?", numbers(shows.score.isna().sum())),
            ("Who in the crew earns the least?", highest(-CREW.set_index("Name")["Hourly pay"])),
        ],
        "values": [
            ("How many late shows were there?", numbers(len(late))),
            ("average takings at the old mill", numbers(shows[shows.Venue == "Old Mill"].takings.mean())),
            ("What percentage of screenings is in 3D?", numbers((shows.Format == "3D").mean() * 100)),
            ("How many ushers do we employ?", numbers((CREW.Job == "Usher").sum())),
            ("Tickets sold for late night shows at Harbour", numbers(late[late.Venue == "Harbour"].Tickets.sum())),
            ("How many screenings were not at the Plaza?", numbers((shows.Venue != "Plaza").sum())),
        ],
        "dates": [
            ("Takings in February 2025?", numbers(shows[day.to_period("M") == "2025-02"].takings.sum())),
            ("How many screenings fell on a Sunday?", numbers((day.day_of_week == 6).sum())),
            ("How many tickets did we sell in 2024?", numbers(shows[day.year == 2024].Tickets.sum())),
            ("Number of screenings from 15 June to 31 August 2024", numbers(len(summer))),
            ("mean score in Q2 of 2025", numbers(shows[day.to_period("Q") == "2025Q2"].score.mean())),
            ("Which weekday brings in the most money?", highest(shows.groupby(day.day_name()).takings.sum())),
        ],
    }


def about_several_tables(shows: Any, sales: Any) -> Groups:
    comedies = shows[shows.Genre == "Comedy"]
    return {
        "join": [
            ("Which film took the most money?", highest(shows.groupby("Title").takings.sum())),
            ("How many tickets were sold for comedies?", numbers(comedies.Tickets.sum())),
            ("How did audiences rate Otter Bay on average?", numbers(shows[shows.Title == "Otter Bay"].score.mean())),
            ("Is there a film we have never shown?", {"contains": ["Under the Ice"], "lacks": ["Salt Road"]}),
            ("How many screenings were of films longer than two hours?", numbers((shows.runtime > 120).sum())),
            ("Which film was screened least often, of those shown?", highest(-shows.Title.value_counts())),
        ],
        "database": [
            ("What is the dearest snack?", highest(SNACKS.set_index("name").price)),
            ("How many portions of nachos have we sold?", numbers(sales[sales.name == "Nachos"].quantity.sum())),
            ("Total kiosk revenue", numbers((sales.quantity * sales.price).sum())),
            ("Which snack has nobody bought?", {"contains": ["Liquorice"], "lacks": ["Popcorn"]}),
            ("How many kiosk sales were for more than 3 items?", numbers((sales.quantity > 3).sum())),
            ("Which snack sells the most units?", highest(sales.groupby("name").quantity.sum())),
        ],
    }


def in_conversation(shows: Any) -> Groups:
    matinees = shows[shows.Slot == "matinee"]
    plaza = shows[shows.Venue == "Plaza"]
    harbour = shows[shows.Venue == "Harbour"]
    return {
        "follow-up": [
            (["How many matinees were there?", "just in 3D"], numbers((matinees.Format == "3D").sum())),
            (["Which film is the longest?", "and the shortest?"], highest(-FILMS.set_index("Title")["Runtime (min)"])),
            (["Total takings at Plaza", "what about Harbour?"], numbers(harbour.takings.sum())),
            (["Tickets sold at Plaza?", "in 2025 only"], numbers(plaza[plaza.day.dt.year == 2025].Tickets.sum())),
            (["How many screenings in 2025?", "Something else: how big is the crew?"], numbers(len(CREW))),
            (["Sum of takings for matinees", "give me the average instead"], numbers(matinees.takings.mean())),
        ],
        "languages": [
            ("Wie viele Vorstellungen gab es im Harbour?", numbers(len(harbour))),
            ("Welcher Film ist am längsten?", highest(FILMS.set_index("Title")["Runtime (min)"])),
            ("Combien de billets avons-nous vendus au total ?", numbers(shows.Tickets.sum())),
            ("¿Cuál es la recaudación media por función?", numbers(shows.takings.mean())),
            ("Quante proiezioni ci sono state nel 2024?", numbers((shows.day.dt.year == 2024).sum())),
            ("Qual é o preço da pipoca?", numbers(5.5)),
        ],
    }


def beyond_one_query(shows: Any) -> Groups:
    return {
        "documents": [
            ("Until when can a ticket be refunded?", numbers(45) | {"lacks": ["Lost property"]}),
            ("What do we charge for a private party?", numbers(380) | {"lacks": ["refunded"]}),
            ("Who repairs the projectors?", {"contains": ["Lumenfix"], "lacks": ["Foyer5"]}),
            ("How long do we hold on to lost property?", numbers(28) | {"lacks": ["party"]}),
            ("How many screenings were a full house under the house rules?", numbers((shows.Tickets > 120).sum())),
            ("How many loss-makers have we had?", numbers((shows.takings < 300).sum())),
        ],
        "several": [
            ("How many films are in the programme, and how many tickets did we sell?", numbers(7, shows.Tickets.sum())),
            ("Show takings per month as a line chart", {"artifacts": ["*.png"]}),
            ("bar chart of tickets by genre please", {"artifacts": ["*.png"]}),
            ("Export the subtitled screenings to subtitled.xlsx", {"artifacts": ["subtitled.xlsx"]}),
            ("Who services the projectors, and how many screenings were there?", numbers(len(shows))),
            ("Find the venue with the highest takings and write its team a short thank-you", {"contains": ["Plaza"]}),
        ],
        "cannot": [
            ("Who directed Salt Road?", CANNOT),
            ("What is our electricity bill?", CANNOT),
            ("How old is our average visitor?", CANNOT),
            ("How many tickets were bought online?", CANNOT),
            ("Summarise insurance.pdf", CANNOT),
            ("Which usher was off sick the most?", CANNOT),
        ],
    }


def main(root: Path) -> None:
    folder = root / "files"
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(29)
    shows, sales = make_screenings(random), make_sales(random)
    write_files(folder, shows, sales)

    short = {"Shown on": "day", "Takings (€)": "takings", "Audience score": "score", "Runtime (min)": "runtime"}
    shows = shows.merge(FILMS, left_on="Film", right_on="Film ID").rename(columns=short)
    sales = sales.merge(SNACKS, left_on="snack_id", right_on="id")
    groups = about_one_table(shows) | about_several_tables(shows, sales)
    write_cases(folder, groups | in_conversation(shows) | beyond_one_query(shows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
